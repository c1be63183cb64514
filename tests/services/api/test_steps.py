"""A run's steps, checked against what the provider really got."""

import asyncio
import json
from decimal import Decimal

from tests.support.client import MODEL_KEY, campaign, eventually
from tests.support.provider import Call, Fail, Say


async def steps_of(client, run, **params):
    steps, cursor = [], ""
    while cursor is not None:
        reply = await client.get(f"/v1/runs/{run['id']}/steps", params={**params, "cursor": cursor})
        steps, cursor = steps + reply["data"], reply["next_cursor"]
    return steps


async def last_shown(client, run):
    return (await steps_of(client, run))[-1]["shown"][-1]


def assert_is_what_was_sent(shown, request):
    system, *sent = request.body["messages"]
    assert shown["instructions"] == system["content"]
    assert shown["tools"] == [each["function"] for each in request.body.get("tools", [])]
    words = "".join(word for each in shown["messages"] for word in (*each["notes"], each["text"]))
    assert words.replace("\n", "") == "".join(each["content"] or "" for each in sent).replace("\n", "")
    arguments = [
        json.loads(call["function"]["arguments"]) for each in sent for call in each.get("tool_calls", ())
    ]
    assert [call["arguments"] for each in shown["messages"] for call in each["tool_calls"]] == arguments


def changes(step):
    return {(each["layer"], each["what"]): (each["before"], each["after"]) for each in step["changes"]}


async def small_window(tenant, provider):
    model = {"small": {"context_window": 16_000}}
    await tenant.put(
        "/v1/providers/main",
        {"kind": "openai", "api_key": MODEL_KEY, "base_url": provider.url, "models": model},
    )
    await tenant.put("/v1/routing", {"default": ["main/small"]})


async def test_a_timeline_has_each_step_and_wait_and_adds_up_to_the_run(tenant, provider):
    provider.script(
        Fail(503), Call(("send_campaign_email", campaign("a@example.com"))), Say("It went.", pace=0.05)
    )
    paused = await tenant.run("email", "Mail a@example.com")
    assert (await steps_of(tenant, paused))[-1]["outcome"] == "pending"
    await tenant.decide(paused["approvals"][0])
    run = await tenant.reaches(paused, "completed")

    steps = await steps_of(tenant, run, limit=2)

    assert [(step["type"], step["outcome"], step["ended_by"]) for step in steps] == [
        ("input", "done", None),
        ("model", "done", None),
        ("tool", "waiting", "Approval"),
        ("wait", "approved", None),
        ("tool", "done", None),
        ("model", "done", None),
    ]
    assert [call["error_code"] for call in steps[1]["model_calls"]] == ["provider_unavailable", None]
    assert sum(Decimal(step["usage"]["cost"]) for step in steps) == Decimal(run["usage"]["cost"])
    assert steps[-1]["duration_ms"] > 100 and steps[3]["id"] == paused["approvals"][0]["id"]
    assert changes(steps[0]) == {("Timestamp", "message.notes"): (0, 1)}
    assert changes(steps[1])["PickModel", "request.model"] == (None, "main/gpt-4o-mini")
    assert changes(steps[4])["Timestamp", "result.notes"] == (1, 2)
    [first], [last] = steps[1]["shown"], steps[-1]["shown"]
    assert_is_what_was_sent(first, provider.requests[-2])
    assert_is_what_was_sent(last, provider.requests[-1])
    assert await tenant.get(f"/v1/runs/{run['id']}/steps/{steps[1]['id']}") == steps[1]
    assert {step["shown"] for step in await steps_of(tenant, run, shown=False)} == {None}


async def test_it_stays_as_it_was_when_settings_change(tenant, provider):
    await tenant.put(
        "/v1/agents/seo/settings", {"instructions": "Write in Welsh.", "disabled_tools": ["audit_page"]}
    )
    first = await tenant.run("seo", "I am ana@example.com")
    before = await steps_of(tenant, first)
    await tenant.put("/v1/agents/seo/settings", {"instructions": "Write in Basque."})
    await tenant.put("/v1/policy", {"personal_data": {"email": "mask"}})
    second = await tenant.run("seo", thread_id=first["thread_id"])

    assert await steps_of(tenant, first) == before
    assert_is_what_was_sent(before[-1]["shown"][0], provider.requests[0])
    assert_is_what_was_sent(await last_shown(tenant, second), provider.requests[1])
    offered, kept = changes(before[-1])["Customize", "request.tools"]
    assert offered - kept == 1


async def test_a_summary_explains_what_the_agent_forgot(tenant, provider):
    await small_window(tenant, provider)
    provider.script_side(*[Say("They talked about boots.")] * 9)
    run = await tenant.run("lab", "Our code word is heron. " + "Boots. " * 2000)
    while not (steps := await steps_of(tenant, run))[-1]["summary_id"]:
        run = await tenant.run("lab", "Sandals. " * 1500, thread_id=run["thread_id"])
    first = (await tenant.list(f"/v1/threads/{run['thread_id']}/messages"))[0]
    assert_is_what_was_sent(steps[-1]["shown"][0], provider.requests[-1])

    shown = await last_shown(tenant, await tenant.run("lab", "The word?", thread_id=run["thread_id"]))

    assert_is_what_was_sent(shown, provider.requests[-1])
    assert (shown["messages"][0]["form"], "heron" in repr(shown)) == ("summary", False)
    assert [(each["reason"], each["first_message_id"]) for each in shown["left_out"]] == [
        ("summarized", first["id"])
    ]
    assert ("Summarize", "request.messages") in changes(steps[-1])
    assert {call["purpose"] for call in steps[-1]["model_calls"]} == {"summary", "answer"}


async def test_a_trimmed_result_is_shown_trimmed_and_stored_once(server, tenant, provider):
    await small_window(tenant, provider)
    provider.script(Call(("echo", {"text": "Many words. ", "repeat": 900})))
    run = await tenant.run("lab")
    stored = "SELECT count(*), sum(length(body)) FROM shown WHERE tenant_id = $1"
    run = await tenant.run("seo", thread_id=run["thread_id"])
    once = await server.sql(stored, tenant.id)

    run = await tenant.run("seo", thread_id=run["thread_id"])

    step = (await steps_of(tenant, run))[-1]
    assert_is_what_was_sent(step["shown"][0], provider.requests[-1])
    assert [each["role"] for each in step["shown"][0]["messages"] if each["form"] == "rewritten"] == ["tool"]
    before, after = changes(step)["TrimResults", "request.message_tokens"]
    assert before > after and await server.sql(stored, tenant.id) == once
    [(_, size)] = await server.sql(f"{stored} AND thread_id <> ''", tenant.id)
    assert size < 500


async def test_masked_and_redacted_values_do_not_reappear(tenant, provider):
    await tenant.put("/v1/policy", {"personal_data": {"email": "mask"}})

    def reply(body):
        placeholder = body["messages"][1]["content"].split()[-1]
        return Call(("send_campaign_email", campaign(placeholder)), text=f"Mailing {placeholder}")

    provider.respond = reply
    run = await tenant.run("email", "With 4111 1111 1111 1111 mail ana@example.com")
    assert run["approvals"][0]["arguments"]["to"] == ["ana@example.com"]
    provider.respond = None
    await tenant.decide(run["approvals"][0])

    steps = await steps_of(tenant, await tenant.reaches(run, "completed"))

    assert_is_what_was_sent(steps[-1]["shown"][0], provider.requests[-1])
    assert "ana@" not in repr(steps) and "4111 1" not in repr(steps)
    assert ("PersonalData", "message.content") in changes(steps[0])


async def test_refused_input_does_not_reappear(server, tenant, provider):
    await tenant.put("/v1/policy", {"blocked_terms": ["falcon"]})
    at_once = await tenant.run("seo", "The falcon zeppelin")
    provider.script(Say("It is the falcon."))
    too_late = await tenant.run("seo", "Name the zeppelin", thread_id=at_once["thread_id"])
    after = await tenant.run("seo", thread_id=at_once["thread_id"])

    [refused], steps = await steps_of(tenant, at_once), await steps_of(tenant, too_late)

    assert (refused["outcome"], refused["ended_by"], steps[-1]["outcome"]) == (
        "stopped",
        "Guardrails",
        "stopped",
    )
    assert [each["form"] for each in steps[-1]["shown"][0]["messages"]] == ["withheld"]
    assert not any(word in repr([refused, steps]) for word in ("falcon", "zeppelin"))
    assert not await server.sql("SELECT 1 FROM shown WHERE body LIKE '%zeppelin%'")
    left_out = (await last_shown(tenant, after))["left_out"]
    assert [(each["reason"], each["message_count"]) for each in left_out] == [("set_aside", 3)]


async def test_a_fallback_and_a_failure_show_each_request(tenant, provider):
    await tenant.put("/v1/routing", {"default": ["main/gpt-4o-mini", "main/gpt-4o"]})
    provider.script(Fail(401), Fail(401))

    _, step = await steps_of(tenant, await tenant.run("lab"))

    assert (step["outcome"], step["error_code"], step["ended_by"]) == ("failed", "provider_auth", None)
    assert [each["model"] for each in step["shown"]] == ["main/gpt-4o-mini", "main/gpt-4o"]


async def test_sibling_calls_each_have_their_own_ending(tenant, provider):
    provider.script(Call(("echo", {"text": "a"}), ("echo", {"text": "rival.example"}), ("echo", {})))

    steps = await steps_of(tenant, await tenant.run("lab"))

    assert [(step["outcome"], step["ended_by"]) for step in steps if step["tool"] == "echo"] == [
        ("done", None),
        ("failed", "no_rivals"),
        ("failed", None),
    ]


async def test_a_cancelled_step_keeps_its_cost(tenant, provider):
    provider.script(Say("Half an answer", hold=asyncio.Event()))
    async with tenant.stream_run("lab") as stream:
        await stream.until("text.delta")
    run = await tenant.post(f"/v1/runs/{stream.seen[0]['run_id']}/cancel")

    _, step = await steps_of(tenant, await tenant.reaches(run, "cancelled"))

    assert (step["outcome"], step["usage"]) == ("cancelled", run["usage"])


async def test_calls_of_an_unfinished_step_are_listed_too(tenant, provider):
    await tenant.put("/v1/limits", {"cost_per_day": "5"})
    provider.script(Fail(503), Say("Soon", hold=(go := asyncio.Event())))
    run = await tenant.run("lab", background=True)
    await eventually(lambda: len(provider.requests) == 2)

    _, under_way = await steps_of(tenant, run)
    go.set()
    _, done = await steps_of(tenant, await tenant.wait(run))

    assert [(step["type"], len(step["model_calls"])) for step in (under_way, done)] == [
        ("other", 1),
        ("model", 2),
    ]
    assert under_way["id"] == done["id"]


async def test_only_those_who_see_a_run_see_its_steps(tenant, provider):
    ana, bo = await tenant.token("ana"), await tenant.token("bo")
    await tenant.run("seo")  # So that some of the tools are stored already.
    run = await ana.run("ads")

    assert_is_what_was_sent(await last_shown(ana, run), provider.requests[-1])
    await bo.get(f"/v1/runs/{run['id']}/steps", expect=404)
    missing = await ana.get(f"/v1/runs/{run['id']}/steps/step_0", expect=404)
    assert f"GET /v1/runs/{run['id']}/steps lists them" in missing["detail"]
    await ana.get(f"/v1/runs/{run['id']}/steps?cursor=step_0", expect=422)


async def test_an_answer_given_again_leaves_the_first_runs_steps_as_they_were(tenant, provider):
    first = await tenant.run("lab", "One")
    second = await tenant.run("lab", "Two", thread_id=first["thread_id"])
    before = await steps_of(tenant, second)

    shown = await last_shown(tenant, await tenant.post(f"/v1/threads/{first['thread_id']}/regenerate", {}))

    assert_is_what_was_sent(shown, provider.requests[-1])
    assert [(each["reason"], each["message_count"]) for each in shown["left_out"]] == [("replaced", 2)]
    assert await steps_of(tenant, second) == before


async def test_deleting_a_thread_deletes_what_it_was_shown_and_keeps_its_bill(server, tenant):
    await tenant.put("/v1/policy", {"personal_data": {"email": "mask"}})
    ana = await tenant.token("ana")
    run = await ana.run("seo", "I am ana@example.com")
    kept = "SELECT 1 FROM shown WHERE thread_id = $1"
    bill = await ana.list("/v1/usage", group_by="user,agent")
    assert await server.sql(kept, run["thread_id"]) and bill[0]["cost"] == run["usage"]["cost"]

    await ana.delete(f"/v1/threads/{run['thread_id']}")

    await tenant.get(f"/v1/runs/{run['id']}/steps", expect=404)
    assert not await server.sql(kept, run["thread_id"])
    assert await ana.list("/v1/usage", group_by="user,agent") == bill


async def test_a_repair_is_shown_and_its_schema_goes_with_the_thread(server, tenant, provider):
    provider.script("Not JSON", '"kestrel"')
    run = await tenant.run("seo", output_schema={"type": "string", "enum": ["kestrel"]})

    first, repair = (await steps_of(tenant, run))[-1]["shown"]
    await tenant.delete(f"/v1/threads/{run['thread_id']}")

    assert_is_what_was_sent(first, provider.requests[0])
    assert_is_what_was_sent(repair, provider.requests[1])
    assert [each["form"] for each in repair["messages"]] == ["stored", "added", "added"]
    assert not await server.sql("SELECT 1 FROM shown WHERE body LIKE '%kestrel%'")
