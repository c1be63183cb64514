"""A marker is planted through the API and erased, and then every column of every table is searched for it."""

import asyncio
import base64
import secrets
from json import loads
from types import SimpleNamespace

import asyncpg
import pytest

from tests.services.api.test_teams import by_agent, start, until
from tests.services.api.test_waiting_campaigns import in_an_hour, time_passes, waiting
from tests.support.campaigns import propose, send, told, upload
from tests.support.client import Client, admin_of, campaign, eventually, onboard
from tests.support.provider import Call, Say
from tests.support.site import Site
from tests.support.stored import holding, in_files, is_sqlite, rows_of

BOB = "bob@example.com"


@pytest.fixture
def who():
    """Each way to name them holds `mark`, which nothing else on the server does."""
    mark = "zq" + "".join(secrets.choice("bcdfghkmnp") for _ in range(8))
    return SimpleNamespace(
        mark=mark, user=f"u{mark}", address=f"{mark}@example.com", name=f"Zoë {mark.title()}"
    )


async def reaches(client, erasure, status="done", path=None):
    async def look():
        found = await client.get(path or f"/v1/erasures/{erasure['id']}")
        return found["status"] == status and found

    return await eventually(look)


async def erase(tenant, status="done", **subject):
    return await reaches(tenant, await tenant.post("/v1/erasures", subject, expect=202), status)


async def erase_tenant(admin, tenant):
    path = f"/v1/tenants/{tenant.id}/erasure"
    return await reaches(admin, await admin.post(path, {"name": "Acme"}, expect=202), path=path)


def attached(content):
    url = "data:text/csv;base64," + base64.b64encode(content.encode()).decode()
    return {"type": "file", "name": "people.csv", "url": url}


async def as_recipient(tenant, provider, mailbox, who):
    """The run that mailed them."""
    contacts = f"Email,First Name\n{who.address},{who.mark}\n{BOB},Bob\n"
    audience = await upload(tenant, contacts)
    orders = "Order ID,Email,Date,Total,Currency,Note\n"
    orders += (
        f"1,{who.address.upper()},2026-01-05,10,EUR,{who.mark}\n2,{BOB},2026-01-06,25,EUR,From {who.name}\n"
    )
    await upload(tenant, orders, "/v1/datasets", "orders.csv")
    notes = f"# {who.name}\n\nWrite to {who.address}.\n\n# Returns\n\nRefunds take a fortnight.\n"
    await upload(tenant, notes, "/v1/knowledge/documents", "team.md")
    provider.script(
        Call(
            ("query_dataset", {"sql": "FROM orders"}),
            ("export_query", {"sql": "FROM orders", "name": "all"}),
            ("save_artifact", {"name": "call.md", "content": f"Ask {who.name} (mailto:{who.address})."}),
        ),
        Say(f"{who.name} has one order."),
    )
    analysis = await tenant.run(
        "analytics", f"{'What ' * 6}do we know about {who.address}?", metadata={"a": who.address}
    )
    await tenant.put(f"/v1/runs/{analysis['id']}/feedback", {"rating": "up", "comment": f"Thank {who.name}"})
    mailbox.script(who.address, f"550 5.1.1 <{who.address}> is unknown")
    run = await propose(tenant, provider, audience_id=audience["id"])
    await tenant.decide(run["approvals"][0], reason=f"{who.name} asked", headers={"Idempotency-Key": "yes"})
    await tenant.reaches(run, "completed")
    await tenant.patch(f"/v1/threads/{run['thread_id']}", {"title": f"For {who.name}"})
    assert len(await tenant.list("/v1/threads", q=who.mark)) == 2
    return run


async def as_user(tenant, provider, who):
    """Their client, their own paused run, and a colleague's on a thread where they wrote and decided."""
    them, cy = await tenant.with_role("owner", user=who.user, name=who.name), await tenant.token("cy")
    sending = Call(("send_campaign_email", campaign("dee@example.com", subject=who.mark)))
    by_agent(provider, boss=[Call(start(task=who.mark))], lab=[sending])
    own = await them.run("boss", [{"type": "text", "text": who.mark}, attached(f"a,b\n{who.mark},1\n")])
    await until(them, own, lambda now: now["approvals"] and now["status"] == "paused")
    provider.respond = None
    daily = {"agent": "lab", "input": who.mark, "cron": "0 0 1 6 *", "time_zone": "UTC"}
    await them.put("/v1/schedules/daily", daily)
    shared = await propose(cy, provider, to=["eve@example.com"])
    await cy.post(f"/v1/threads/{shared['thread_id']}/shares", {"user": who.user})
    await them.decide(shared["approvals"][0])
    await tenant.reaches(shared, "completed")
    await them.run("email", f"I am fond of {who.mark}", thread_id=shared["thread_id"])
    await cy.run("email", "And I am not", thread_id=shared["thread_id"], metadata={"reviewer": who.user})
    await them.put(f"/v1/runs/{shared['id']}/feedback", {"rating": "up", "comment": who.mark})
    await them.list("/v1/threads", q=who.mark)
    return them, own, shared


async def test_a_recipient_is_erased_everywhere_and_stays_suppressed(
    server, admin, tenant, provider, mailbox, who
):
    run = await as_recipient(tenant, provider, mailbox, who)
    assert await holding(server, tenant.id, who.mark) >= {
        *("artifacts", "audience_members", "dataset_parts", "effects", "feedback", "journal", "waits"),
        *("knowledge_passages", "runs", "suppressions", "thread_words", "threads"),
    }
    assert not is_sqlite(server) or in_files(server, who.mark)

    erasure = await erase(tenant, person={"addresses": [f"Them <{who.address}>"], "names": [who.name]})

    assert await holding(server, tenant.id, who.mark) == set()
    assert not is_sqlite(server) or not in_files(server, who.mark)
    assert (erasure["remaining"], erasure["waiting_for"], len(erasure["rewritten_threads"])) == ([], [], 2)
    again = await tenant.decide(
        run["approvals"][0], reason=f"{who.name} asked", headers={"Idempotency-Key": "yes"}
    )
    assert (again["status"], who.mark in str(again).lower()) == ("approved", False)
    assert await tenant.list("/v1/threads", q=who.mark) == []
    assert len(await tenant.list("/v1/threads", q="order")) == 1
    [dataset], [audience] = await tenant.list("/v1/datasets"), await tenant.list("/v1/audiences")
    assert (dataset["rows"], dataset["totals"], audience["size"]) == (1, {"orders": 1, "revenue": "25.00"}, 1)
    for query, found in ((who.mark, 0), ("refunds", 1)):
        assert len((await tenant.post("/v1/knowledge/search", {"query": query}))["data"]) == found
    for each in await tenant.list("/v1/runs"):
        for step in await tenant.list(f"/v1/runs/{each['id']}/steps"):
            await tenant.get(f"/v1/runs/{each['id']}/steps/{step['id']}")

    await tenant.post("/v1/suppressions", {"addresses": [who.address], "reason": "complained"})
    assert [each["address"] for each in await tenant.list("/v1/suppressions", address=who.address)] == [None]
    provider.script(Call(("send_campaign_email", campaign(who.address, "cy@example.com"))), Say("Sent."))
    later = await tenant.run("email", "Once more", thread_id=run["thread_id"])
    await tenant.decide(later["approvals"][0])
    await tenant.reaches(later, "completed")
    assert mailbox.recipients == [BOB, "cy@example.com"]


async def test_a_user_loses_their_threads_and_their_name_in_others(
    server, admin, tenant, provider, mailbox, who
):
    neighbour = await onboard(admin, provider, mailbox)
    await (await neighbour.token(who.user)).run("lab", f"Write to {who.address}")
    theirs = await rows_of(server, neighbour.id)
    them, own, shared = await as_user(tenant, provider, who)
    await them.post("/v1/erasures", {"person": {"user": who.user}}, expect=409)
    usage = await server.sql("SELECT count(*) FROM model_calls WHERE tenant_id = $1", tenant.id)

    erasure = await erase(tenant, person={"user": who.user, "addresses": [who.address]})

    assert await holding(server, tenant.id, who.mark) == set()
    assert await rows_of(server, neighbour.id) == theirs
    assert (own["id"] in erasure["cancelled_runs"], erasure["remaining"]) == (True, [])
    assert erasure["rewritten_threads"] == [shared["thread_id"]]
    assert await server.sql("SELECT count(*) FROM model_calls WHERE tenant_id = $1", tenant.id) == usage
    await them.get("/v1/me", expect=401)
    await tenant.get(f"/v1/threads/{own['thread_id']}", expect=404)
    [entry] = await tenant.list("/v1/audit", run_id=shared["id"])
    assert (entry["proposed_by"], entry["decided_by"]) == ("cy", erasure["id"].replace("ers", "erased"))
    said = [text for role, text in await tenant.messages(shared) if role == "user"]
    assert said == ["Hello", "[erased]", "And I am not"]
    assert (await tenant.run("email", thread_id=shared["thread_id"]))["status"] == "completed"


async def test_a_users_tokens_stop_at_once_and_a_repeat_spares_later_ones(tenant, who):
    them, colleague = await tenant.token(who.user), await tenant.token("cy")
    await them.get("/v1/me")
    request = {"body": {"person": {"user": who.user}}, "headers": {"Idempotency-Key": "once"}}

    await tenant.post("/v1/erasures", expect=202, **request)

    await them.run("lab", expect=401)
    await colleague.get("/v1/me")
    returned = await tenant.token(who.user)
    await tenant.post("/v1/erasures", expect=202, **request)
    await returned.get("/v1/me")


async def test_what_waits_runs_as_approved_without_them_and_is_rewritten_afterwards(
    server, tenant, provider, mailbox, who
):
    to = [who.address, BOB]
    later = await send(tenant, provider, to=to, subject=f"For {who.name}", send_at=in_an_hour().isoformat())
    heir, paused = await waiting(tenant, later), await propose(tenant, provider, to=to, subject="Second")

    erasure = await erase(tenant, "waiting", person={"addresses": [who.address], "names": [who.name]})

    assert {each["id"] for each in erasure["waiting_for"]} == {heir["id"], paused["id"]}
    assert (await tenant.get(f"/v1/runs/{paused['id']}"))["approvals"] == paused["approvals"]
    # Even if they ask for mail again, they were not among those that are left.
    [suppression] = await tenant.list("/v1/suppressions")
    await tenant.delete(f"/v1/suppressions/{suppression['id']}")
    await time_passes(server, heir)
    assert loads((await tenant.reaches(heir, "completed"))["output"])["sent"] == 1
    await tenant.decide(paused["approvals"][0])
    await reaches(tenant, erasure)
    assert mailbox.recipients == [BOB, BOB]
    assert [mail.message["subject"] for mail in mailbox.mails] == [f"For {who.name}", "Second"]
    assert await holding(server, tenant.id, who.mark) == set()


async def test_a_run_under_way_cannot_bring_them_back(server, tenant, provider, who):
    provider.script(Say(f"Her address is {who.address}", hold=(answer := asyncio.Event())))
    async with tenant.stream_run("lab") as stream:
        await stream.until("text.delta")
        erasure = await tenant.post("/v1/erasures", {"person": {"addresses": [who.address]}})

        async def waits():
            return (await tenant.get(f"/v1/erasures/{erasure['id']}"))["waiting_for"]

        await eventually(waits)
        answer.set()
        await stream.until("run.completed")
    assert (await tenant.get(f"/v1/erasures/{erasure['id']}?wait=30"))["status"] == "done"
    assert await holding(server, tenant.id, who.mark) == set()


async def test_copies_of_pages_and_what_a_model_was_shown_are_rewritten(server, tenant, who):
    await tenant.put("/v1/policy", {"personal_data": {"email": "mask"}})
    run = await tenant.run("email", f"{who.name} has the address {who.address}")
    async with Site() as site:
        url = site.page("/", f"<title>Team</title><h1>Team</h1><p>{who.name} answers all our mail.</p>")
        await tenant.post("/v1/tools/check_page_changes", {"url": url})
        document = await tenant.post("/v1/knowledge/documents", {"url": url})
        assert await holding(server, tenant.id, who.mark) >= {"shown", "snapshots", "knowledge_passages"}

        erasure = await erase(tenant, person={"addresses": [who.address], "names": [who.name]})

        assert await holding(server, tenant.id, who.mark) == set()
        assert [each["id"] for each in erasure["remaining"]] == [document["id"]]
        assert "[erased]" in str(await tenant.post("/v1/tools/check_page_changes", {"url": url}))
    for step in await tenant.list(f"/v1/runs/{run['id']}/steps"):
        await tenant.get(f"/v1/runs/{run['id']}/steps/{step['id']}")


async def test_no_piece_of_a_mention_stays_where_a_result_was_cut_for_the_model(
    server, tenant, provider, who
):
    name = f"{who.mark} {who.mark}"
    models = {"gpt-4o-mini": {"context_window": 16000}}
    await tenant.put("/v1/providers/main", {"kind": "openai", "base_url": provider.url, "models": models})
    notes = {"name": "notes.txt", "content": f"{name}. " * 500}
    saved = (await tenant.post("/v1/tools/save_artifact", notes))["result"]
    provider.script(Call(("read_artifact", {"artifact_id": saved["artifact_id"]})), "Done.")
    run = await tenant.run("creative")
    assert "shown" in await holding(server, tenant.id, who.mark)

    await erase(tenant, person={"names": [name]})

    assert await holding(server, tenant.id, who.mark) == set()
    *_, step = await tenant.list(f"/v1/runs/{run['id']}/steps")
    assert "[erased]" in str(await tenant.get(f"/v1/runs/{run['id']}/steps/{step['id']}"))


async def test_what_could_change_a_run_is_left_and_named(server, tenant, provider, who):
    audience = await upload(tenant, f"Email,Friend\n{BOB},{who.name}\n")
    weekly = {"agent": "lab", "input": f"Mail {who.address}", "cron": "0 0 1 6 *", "time_zone": "UTC"}
    await tenant.put("/v1/schedules/weekly", weekly)
    await tenant.put("/v1/brand", {"name": who.name})
    await tenant.post("/v1/keys", {"role": "viewer"}, headers={"Idempotency-Key": f"for {who.address}"})
    run = await tenant.run("lab", f"Is {who.user} in today?")

    erasure = await erase(tenant, person={"user": who.user, "addresses": [who.address], "names": [who.name]})

    left = {each["place"]: each["id"] for each in erasure["remaining"]}
    assert left.pop("idempotency").endswith("/for [erased]")
    assert left == {
        "audiences": audience["id"],
        "schedules": "weekly",
        "settings": "brand/",
        "threads": run["thread_id"],
    }
    found = await holding(server, tenant.id, who.mark)
    assert found == {"audience_members", "idempotency", "journal", "schedules", "settings", "threads"}


async def test_an_erased_thread_keeps_only_what_stops_a_repeat(server, tenant, provider, mailbox, who):
    reached, doubtful = (f"{each}.{who.address}" for each in ("reached", "doubtful"))
    mailbox.drop_after_data(doubtful)
    run = await propose(tenant, provider, to=[reached, doubtful], subject=who.mark)
    decision = {"reason": who.mark, "headers": {"Idempotency-Key": "yes"}}
    await tenant.decide(run["approvals"][0], **decision)
    await tenant.reaches(run, "completed")
    [first, *_] = await tenant.list(f"/v1/threads/{run['thread_id']}/messages")
    branch = await tenant.post(f"/v1/threads/{run['thread_id']}/messages/{first['id']}/edit", {"input": "Or"})
    await tenant.delete(f"/v1/threads/{branch['thread_id']}")
    await erase(tenant, thread_id=branch["thread_id"])
    branch = await tenant.post(f"/v1/threads/{run['thread_id']}/messages/{first['id']}/edit", {"input": "Or"})

    erasure = await erase(tenant, "waiting", thread_id=run["thread_id"])

    [effect] = await tenant.list("/v1/effects", status="outcome_unknown")
    assert (effect["key"], [each["id"] for each in erasure["waiting_for"]]) == (doubtful, [effect["id"]])
    await tenant.post(f"/v1/effects/{effect['id']}/resolution", {"status": "done", "note": who.mark})
    assert [each["id"] for each in (await reaches(tenant, erasure))["remaining"]] == [branch["thread_id"]]
    await erase(tenant, thread_id=branch["thread_id"])
    assert await holding(server, tenant.id, who.mark) == set()
    assert not is_sqlite(server) or not in_files(server, who.mark)
    assert (await tenant.decide(run["approvals"][0], expect=410, **decision))["code"] == "erased"
    [entry] = await tenant.list("/v1/audit")
    assert (entry["status"], entry["proposed_arguments"], entry["effect_counts"]) == (
        "approved",
        {},
        {"done": 2},
    )
    rest = await send(tenant, provider, to=[reached, doubtful, BOB], subject=who.mark, skip_already_sent=True)
    assert (loads(await told(tenant, rest))["sent"], mailbox.recipients) == (1, [reached, doubtful, BOB])


async def test_a_late_retry_does_not_bring_a_deleted_thread_back(tenant):
    ana, key = await tenant.token("ana"), {"Idempotency-Key": "once"}
    await ana.delete(f"/v1/threads/{(await ana.run('lab', headers=key))['thread_id']}")
    assert (await ana.run("lab", headers=key, expect=410))["code"] == "erased"


async def test_a_tenant_is_erased_from_every_table_while_it_runs(server, admin, provider, mailbox, hook, who):
    creation = {"name": "Acme", "external_id": who.mark}, {"Idempotency-Key": secrets.token_hex()}
    created = await admin.post("/v1/tenants", creation[0], headers=creation[1])
    tenant = Client(admin.http, admin.url, created["api_key"], id=created["id"])
    await tenant.put("/v1/providers/main", {"kind": "openai", "api_key": "k", "base_url": provider.url})
    await tenant.put("/v1/routing", {"default": ["main/gpt-4o-mini"]})
    await tenant.put("/v1/connections/mail", mailbox.connection)
    await tenant.put("/v1/webhooks/all", {"url": hook.url})
    await as_recipient(tenant, provider, mailbox, who)
    await as_user(tenant, provider, who)
    neighbour = await onboard(admin, provider, mailbox)
    await send(neighbour, provider, to=[BOB])
    theirs = await rows_of(server, neighbour.id)
    await admin.post(f"/v1/tenants/{tenant.id}/erasure", {"name": "Acne"}, expect=422)
    await tenant.post(f"/v1/tenants/{tenant.id}/erasure", {"name": "Acme"}, expect=403)

    provider.script(Say(f"{who.mark} goes on", hold=asyncio.Event()))
    async with tenant.stream_run("lab") as stream:
        await stream.until("text.delta")
        erasure = await erase_tenant(admin, tenant)
        assert "run.completed" not in [each.type for each in await stream.until()]

    assert {table for table, rows in (await rows_of(server, tenant.id)).items() if rows} == {
        "tenants",
        "erasures",
    }
    assert await holding(server, tenant.id, who.mark) == set()
    assert not is_sqlite(server) or not in_files(server, who.mark)
    assert await rows_of(server, neighbour.id) == theirs
    await tenant.get("/v1/me", expect=401)
    await admin.patch(f"/v1/tenants/{tenant.id}", {"suspended": False}, expect=404)
    await admin.get("/v1/threads", headers={"Bridle-Tenant": tenant.id}, expect=404)
    await admin.post("/v1/tenants", creation[0], headers=creation[1], expect=410)
    assert await erase_tenant(admin, tenant) == erasure
    assert (await admin.post("/v1/tenants", creation[0]))["id"] != tenant.id
    await server.sql("INSERT INTO shown VALUES ($1, '', 'late', $2)", tenant.id, who.mark)
    await server.sql("UPDATE erasures SET due_at = created_at WHERE tenant_id = $1", tenant.id)
    await eventually(
        lambda: server.sql("SELECT 1 FROM erasures WHERE id = $1 AND due_at IS NULL", erasure["id"])
    )
    assert await holding(server, tenant.id, who.mark) == set()
    assert [line for line in server.logs(tenant.id) if line["level"] == "error"] == []


@pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)
async def test_bad_requests_erase_nothing(tenant):
    people = [{}, {"addresses": ["nobody"]}, {"user": "admin"}]
    people += [{"names": [vague]} for vague in ("Mark", "approved", "12345", "outcome_unknown", tenant.id)]
    for body in ({}, {"thread_id": "x", "person": {"user": "ana"}}, *({"person": each} for each in people)):
        await tenant.post("/v1/erasures", body, expect=422)
    await tenant.post("/v1/erasures", {"thread_id": "thr_1"}, expect=404)
    await (await tenant.with_role("approver")).post("/v1/erasures", {"person": {"user": "ana"}}, expect=403)
    assert await tenant.list("/v1/erasures") == []


@pytest.mark.parametrize("new_database_url", ["postgres"], indirect=True)
async def test_it_goes_on_after_a_crash(own_server, own_tenant, who):
    runs = [await own_tenant.run("lab", f"Ask {who.address}") for _ in range(2)]
    blocker = await asyncpg.connect(own_server.settings["database_url"])
    await blocker.execute(f"BEGIN; SELECT FROM journal WHERE run_id = '{runs[1]['id']}' FOR UPDATE")
    erasure = await own_tenant.post("/v1/erasures", {"person": {"addresses": [who.address]}})
    await eventually(lambda: own_server.sql("SELECT 1 FROM journal WHERE body LIKE '%[erased]%'"))
    own_server.kill()
    assert "journal" in await holding(own_server, own_tenant.id, who.mark)
    await blocker.close()

    own_server.start()

    await reaches(own_tenant, erasure)
    assert await holding(own_server, own_tenant.id, who.mark) == set()


async def test_a_tenant_is_stopped_on_every_node(cluster, http, clients, provider):
    provider.script(Say("It goes on", hold=asyncio.Event()))
    async with clients[0].stream_run("lab") as stream:
        await stream.until("text.delta")
        await erase_tenant(admin_of(http, cluster[1]), clients[0])
        assert "run.completed" not in [each.type for each in await stream.until()]
    for client in clients:
        await client.get("/v1/me", expect=401)
    assert sum(map(len, (await rows_of(cluster[0], clients[0].id)).values())) == 2
