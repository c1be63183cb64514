"""Each test moves a tenant to the other kind of database, under another secret key."""

import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import asyncpg
import pytest

from bridle.ids import id_from
from tests.support import exports, servers
from tests.support.campaigns import everything, propose, send
from tests.support.client import MODEL_KEY, admin_of, eventually, onboard
from tests.support.knowledge import Embeddings, search, settled, upload
from tests.support.operating import database
from tests.support.process import Server
from tests.support.provider import Call
from tests.support.stored import is_sqlite

drill = pytest.mark.drill
on_sqlite = pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)
ANN, BOB, CY = (f"{name}@example.com" for name in ("ann", "bob", "cy"))
AUDIT = {"agent": "seo", "input": "Audit", "cron": "0 9 29 2 *", "time_zone": "UTC"}
LISTS = [
    *("keys", "providers", "connections", "threads", "runs", "approvals", "effects", "audit", "artifacts"),
    *("datasets", "knowledge/documents", "suppressions", "audiences", "schedules"),
]


@pytest.fixture(scope="session")
def elsewhere(tmp_path_factory, started, new_database_url, postgres):
    if (name := f"away from {new_database_url.kind}") not in started:
        url = servers.new_database(postgres) if new_database_url.kind == "sqlite" else None
        other = Server(tmp_path_factory.mktemp("elsewhere"), database_url=url, secret_key="another" * 5)
        other.settings["public_url"] = other.url
        started[name] = other.start()
        other.destination = asyncio.run(database(other, "id"))
    return started[name]


@pytest.fixture
def export(server, elsewhere, tenant, tmp_path):
    async def export(name="acme.bridle", *options):
        how = options or ("--to", elsewhere.destination)
        await database(server, "export", tenant.id, tmp_path / name, *how)
        return tmp_path / name

    return export


async def shown(tenant):
    return {path: await everything(tenant, f"/v1/{path}") for path in LISTS}


def at(server, link):
    return urlsplit(link)._replace(scheme="http", netloc=urlsplit(server.url).netloc).geturl()


async def chat(tenant, *texts):
    messages = [{"id": text, "role": "user", "content": text} for text in texts]
    body = {"threadId": "chat", "runId": "r", "messages": messages}
    assert (await tenant.request("POST", "/v1/agents/lab/ag-ui", body)).status_code == 200


@pytest.mark.parametrize("new_database_url", ["sqlite", pytest.param("postgres", marks=drill)], indirect=True)
async def test_everything_goes_on_at_the_other_server_and_nothing_at_the_first(
    http, server, elsewhere, export, tenant, provider, mailbox
):
    await send(tenant, provider, to=[ANN, BOB, CY], subject="Winter")
    links = {mail.recipients[0]: mail.unsubscribe_url for mail in mailbox.mails}
    reports = at(server, (await tenant.post("/v1/suppressions/webhook"))["url"])
    await tenant.post("/v1/suppressions", {"addresses": ["dee@example.com"], "reason": "manual"})
    await tenant.post("/v1/audiences", files={"file": ("list.csv", "Email\neve@example.com\n")})
    await tenant.post("/v1/datasets", files={"file": ("ads.csv", exports.GOOGLE_CAMPAIGNS)})
    await tenant.put("/v1/schedules/audit", AUDIT)
    provider.script(Call(("save_artifact", {"name": "plan.md", "content": "Café"})), "Saved.", "Hello.")
    [artifact] = (await tenant.run("lab"))["artifacts"]
    await chat(tenant, "Remember planted-words")
    once = {"body": {"role": "viewer"}, "headers": {"Idempotency-Key": "once"}}
    issued = await tenant.post("/v1/keys", **once)
    async with Embeddings(100, {"refund": "reimbursed"}) as embeddings:
        await embeddings.route_to(tenant)
        await upload(tenant, "help.md", "# A\nYou are reimbursed.\n# B\nWax leather boots.")
        await settled(tenant)
        run = await propose(tenant, provider, to=["fay@example.com"])
        before, embedded = await shown(tenant), len(embeddings.texts)

        file = await export()

        assert file.stat().st_mode & 0o77 == 0
        assert not any(secret.encode() in file.read_bytes() for secret in (MODEL_KEY, "planted-words", ANN))
        assert (await tenant.decide(run["approvals"][0], expect=409))["code"] == "tenant_moved"
        complaint = {"RecordType": "SpamComplaint", "Type": "SpamComplaint"}
        assert (await http.post(reports, json=complaint | {"Email": ANN})).status_code == 503
        assert "Imported Acme" in await database(elsewhere, "import", file)

        moved = tenant.at(elsewhere)
        assert await shown(moved) == before and all(before.values())
        assert [(await search(moved, word))[0]["heading"] for word in ("refund", "leather")] == ["A", "B"]
        assert embeddings.texts[embedded:] == ["refund", "leather"]
    assert await moved.post("/v1/keys", **once) == issued
    assert (await moved.request("GET", f"/v1/artifacts/{artifact['id']}/content")).text == "Café"
    assert "1300" in str(await moved.post("/v1/tools/query_dataset", {"sql": "SELECT sum(clicks) FROM ads"}))

    await moved.decide(run["approvals"][0])
    await moved.reaches(run, "completed")
    assert mailbox.recipients[3:] == ["fay@example.com"]
    provider.script("Again.")
    await chat(moved, "Remember planted-words", "What was it?")
    assert MODEL_KEY in provider.requests[-1].headers["Authorization"]
    assert len(await moved.list("/v1/threads")) == len(before["threads"])

    assert (await http.post(at(server, links[BOB]))).status_code == 200
    assert (await http.post(reports, json=complaint | {"Email": CY})).status_code == 200
    after = await shown(moved)
    assert {each["address"] for each in after["suppressions"]} == {BOB, CY, "dee@example.com"}
    assert "imported before. Opt-outs added: 0" in await database(elsewhere, "import", file)
    assert await shown(moved) == after

    due = "UPDATE schedules SET next_at = $1 WHERE tenant_id = $2"
    for each in (server, elsewhere):
        await each.sql(due, datetime.now(UTC), tenant.id)
    await eventually(lambda: moved.list("/v1/runs", agent="seo"))
    assert "Opt-outs added: 1" in await database(elsewhere, "import", await export("later.bridle"))
    assert await moved.list("/v1/suppressions", address=ANN)
    assert await server.sql("SELECT last_run_id FROM schedules WHERE tenant_id = $1", tenant.id) == [(None,)]


@pytest.mark.parametrize("new_database_url", ["sqlite", pytest.param("postgres", marks=drill)], indirect=True)
async def test_whoever_unsubscribes_between_the_export_and_the_import_gets_no_more_mail(
    http, server, elsewhere, export, tenant, provider, mailbox
):
    await send(tenant, provider, to=[ANN], subject="Winter")
    run = await propose(tenant, provider, to=[ANN, BOB])
    file = await export()

    assert (await http.post(at(server, mailbox.mails[0].unsubscribe_url))).status_code == 503
    await database(elsewhere, "import", file)

    moved = tenant.at(elsewhere)
    await eventually(lambda: moved.list("/v1/suppressions", address=ANN))
    await moved.decide(run["approvals"][0])
    await moved.reaches(run, "completed")
    assert mailbox.recipients == [ANN, BOB]


@drill
async def test_an_opt_out_reaches_a_new_server_that_tenants_may_not(http, provider, mailbox, hook, tmp_path):
    allowed = f"127.0.0.1:{urlsplit(provider.url).port},127.0.0.1:{mailbox.connection['port']}"
    with Server(tmp_path, allowed_private_hosts=allowed) as old:
        tenant = await onboard(admin_of(http, old), provider, mailbox)
        await send(tenant, provider, to=[ANN])
        await database(old, "export", tenant.id, tmp_path / "acme", "--to", f"ins_{'0' * 17}@{hook.url}")
        hook.statuses = [404]

        replies = [await http.post(at(old, mailbox.mails[0].unsubscribe_url)) for _ in range(2)]

        assert replies[-1].status_code == 200 and hook.posts[0].path == f"/unsubscribe/{tenant.id}"
        [line] = await eventually(lambda: old.logs("new_server.unavailable"))
        assert line["cause"] == "HTTP 404"


@asynccontextmanager
async def import_held_up(server, tenant, file):
    blocker = await asyncpg.connect(server.settings["database_url"])
    await blocker.execute(f"BEGIN; SELECT FROM meters WHERE tenant_id = '{tenant.id}' FOR UPDATE")
    importing = asyncio.create_task(database(server, "import", file))
    blocked = "SELECT 1 FROM pg_stat_activity WHERE $1 = ANY(pg_blocking_pids(pid))"
    try:
        await eventually(lambda: server.sql(blocked, blocker.get_server_pid()))
        yield
    finally:
        await blocker.close()
        await importing


@pytest.mark.parametrize("new_database_url", ["sqlite", pytest.param("postgres", marks=drill)], indirect=True)
async def test_an_opt_out_outlasts_the_import_that_brings_its_tenant_back(
    http, server, elsewhere, export, tenant, provider, mailbox, tmp_path
):
    await send(tenant, provider, to=[ANN, BOB, CY], subject="Winter")
    links = {mail.recipients[0]: at(server, mail.unsubscribe_url) for mail in mailbox.mails}
    await tenant.post("/v1/suppressions", {"addresses": [BOB, "dee@example.com"], "reason": "complained"})
    await database(elsewhere, "import", await export())
    moved, back = tenant.at(elsewhere), tmp_path / "back.bridle"
    for lifted in await moved.list("/v1/suppressions"):
        await moved.delete(f"/v1/suppressions/{lifted['id']}")
    await moved.post("/v1/erasures", {"person": {"addresses": [CY]}})
    await database(elsewhere, "export", tenant.id, back, "--to", (await database(server, "id")).split("@")[0])
    await http.post(links[BOB])
    await http.post(links[CY])
    if is_sqlite(server):  # Nothing else can write there while an import does.
        await http.post(links[ANN])
        await database(server, "import", back)
    else:
        async with import_held_up(server, tenant, back):
            await http.post(links[ANN])

    assert {each["address"]: each["reason"] for each in await tenant.list("/v1/suppressions")} == {
        ANN: "unsubscribed",
        BOB: "unsubscribed",
        None: "unsubscribed",
    }


@drill
@on_sqlite
async def test_an_unsubscribe_that_was_passed_on_can_be_lifted_for_good(
    http, server, elsewhere, export, tenant, provider, mailbox
):
    await send(tenant, provider, to=[ANN], subject="Winter")
    await database(elsewhere, "import", await export())
    assert (await http.post(at(server, mailbox.mails[0].unsubscribe_url))).status_code == 200
    await asyncio.sleep(17)  # The old server repeats what is under ten seconds old, every three.

    moved = tenant.at(elsewhere)
    [entry] = await moved.list("/v1/suppressions")
    await moved.delete(f"/v1/suppressions/{entry['id']}")
    await asyncio.sleep(5)

    assert await moved.list("/v1/suppressions") == []


@pytest.mark.parametrize(
    ("new_database_url", "answers"),
    [("sqlite", True), pytest.param("postgres", False, marks=drill)],
    indirect=["new_database_url"],
)
async def test_a_campaign_that_is_being_sent_reaches_nobody_twice(
    admin, elsewhere, export, tenant, provider, mailbox, answers
):
    everyone = [f"u{number}@example.com" for number in range(30)]
    run = await propose(tenant, provider, to=everyone)
    mailbox.hold = asyncio.Event()
    await tenant.decide(run["approvals"][0])
    await mailbox.holding.wait()

    wait = "60" if answers else "0"
    exporting = asyncio.create_task(export("acme.bridle", "--to", elsewhere.destination, "--wait", wait))
    if answers:
        await eventually(lambda: has_moved(admin, tenant))
    else:
        await exporting
    mailbox.hold.set()
    file = await exporting
    begun = len(mailbox.mails)
    await database(elsewhere, "import", file)

    run = await tenant.at(elsewhere).reaches(run, "completed")
    assert 0 < begun < 30 and sorted(mailbox.recipients) == sorted(everyone)
    assert run["effect_counts"] == (
        {"done": 30} if answers else {"done": 30 - begun, "outcome_unknown": begun}
    )


async def has_moved(admin, tenant):
    return (await admin.get(f"/v1/tenants/{tenant.id}"))["moved_at"]


@on_sqlite
@drill
async def test_requests_that_an_export_overtakes_are_told_so(admin, export, tenant, provider):
    async def slowly():
        yield b'{"reason": "manual", "addresses": '
        await exported.wait()
        yield b'["ann@example.com"]}'

    exported, answer = asyncio.Event(), asyncio.Event()

    async def slow_model():
        await answer.wait()
        return Call(("echo", {"text": "Hi"}))

    provider.script(slow_model())
    waiting = asyncio.create_task(tenant.run("lab", expect=409))
    changing = asyncio.create_task(tenant.post("/v1/suppressions", content=slowly(), expect=409))
    await eventually(lambda: provider.requests)
    exporting = asyncio.create_task(export())
    await eventually(lambda: has_moved(admin, tenant))
    answer.set()
    await exporting
    exported.set()

    assert (await waiting)["code"] == (await changing)["code"] == "tenant_moved"
    assert len(provider.requests) == 1


@on_sqlite
@pytest.mark.parametrize("left_behind", ["kept", "erased"])
@drill
async def test_a_tenant_comes_back_and_no_file_is_taken_over_twice(
    admin, server, elsewhere, export, tenant, provider, mailbox, tmp_path, left_behind
):
    run = await propose(tenant, provider, to=[ANN])
    there, back = await export(), tmp_path / "back.bridle"
    home = (await database(server, "id")).partition("@")[0]
    assert "exported for the server" in await database(server, "import", there, expect=1)
    another = ("export", tenant.id, back, "--to", id_from("ins", 0))
    assert "another server already" in await database(server, *another, expect=1)
    await database(elsewhere, "import", there)
    await tenant.at(elsewhere).decide(run["approvals"][0])
    await tenant.at(elsewhere).reaches(run, "completed")

    if left_behind == "erased":
        await admin.post(f"/v1/tenants/{tenant.id}/erasure", {"name": "Acme"})
        assert (await admin.get(f"/v1/tenants/{tenant.id}/erasure?wait=30"))["status"] == "done"
    await database(elsewhere, "export", tenant.id, back, "--to", home)
    await database(server, "import", back)

    assert (await tenant.decide(run["approvals"][0], expect=409))["code"] == "approval_not_pending"
    assert "imported here before" in await database(elsewhere, "import", there, expect=1)
    assert mailbox.recipients == [ANN]


@on_sqlite
@pytest.mark.parametrize("how", ["copy", "reclaim"])
@drill
async def test_whoever_may_not_be_the_only_holder_asks_again(
    server, elsewhere, export, tenant, provider, mailbox, how
):
    later = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    [heir] = (await send(tenant, provider, to=[ANN], send_at=later))["continued_in"]
    await tenant.reaches({"id": heir}, "paused")
    await tenant.put("/v1/schedules/audit", AUDIT)
    await database(elsewhere, "import", await export(*(["copy.bridle", "--copy"] if how == "copy" else [])))
    if how == "reclaim":
        await database(server, "reclaim", tenant.id)
    holder, other = (tenant.at(each) for each in (server, elsewhere)[:: 1 if how == "copy" else -1])

    for each in (server, elsewhere):
        await each.sql("UPDATE waits SET due_at = $1 WHERE run_id = $2", datetime.now(UTC), heir)

    await holder.reaches({"id": heir}, "completed")
    [again] = await eventually(lambda: other.list("/v1/approvals", status="pending"))
    assert "may have been carried out already" in " ".join(again["preview"]["warnings"])
    assert mailbox.recipients == [ANN]
    assert (await other.get("/v1/schedules/audit"))["enabled"] == (how == "reclaim")
    await other.decide(again)
    await other.reaches({"id": heir}, "completed")


@drill
async def test_a_refused_import_leaves_nothing(http, server, elsewhere, export, tenant, tmp_path):
    await server.sql("UPDATE tenants SET external_id = id WHERE id = $1", tenant.id)
    file = await export("acme.bridle", "--copy")
    (cut := tmp_path / "cut.bridle").write_bytes(file.read_bytes()[:-1])
    assert "cut short" in await database(elsewhere, "import", cut, expect=1)
    assert "another BRIDLE_EXPORT_KEY" in await database(
        elsewhere, "import", file, export_key="x" * 32, expect=1
    )
    rival = await admin_of(http, elsewhere).post("/v1/tenants", {"name": "Rival", "external_id": tenant.id})
    assert "same external_id" in await database(elsewhere, "import", file, expect=1)

    # This clash is met only after the tenant's own row is in.
    await elsewhere.sql("UPDATE tenants SET external_id = NULL WHERE id = $1", rival["id"])
    [[hash]] = await server.sql("SELECT hash FROM api_keys WHERE tenant_id = $1", tenant.id)
    await elsewhere.sql("UPDATE api_keys SET hash = $1 WHERE tenant_id = $2", hash, rival["id"])
    assert "did not take it" in await database(elsewhere, "import", file, expect=1)
    await admin_of(http, elsewhere).get(f"/v1/tenants/{tenant.id}", expect=404)
    assert "exists already" in await database(server, "export", tenant.id, file, "--copy", expect=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["acme.bridle", "cut.bridle"]
