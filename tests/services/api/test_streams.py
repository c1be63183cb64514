import asyncio

from tests.support.client import eventually, texts, types
from tests.support.provider import Call, Fail, Say


async def test_text_arrives_while_the_model_is_still_writing(tenant, provider):
    hold = asyncio.Event()
    provider.script(Call(("echo", {"text": "ping"})), Say("One two three", hold=hold))

    async with tenant.stream_run("lab", headers={"X-Request-ID": "mine"}) as stream:
        assert (await stream.until("text.delta"))["text"] == "One "
        hold.set()
        events = await stream.until()

    assert types(events) == ["run.started", "tool.called", "tool.finished", "text.delta", "run.completed"]
    assert texts(events) == ["One two three"]
    assert (events[1]["arguments"], events[2]["result"]) == ({"text": "ping"}, "ping")
    assert {
        (each["request_id"], each["origin_request_id"]) for each in events if "text" not in each.type
    } == {("mine", "mine")}
    assert events[-1]["run"] == await tenant.get(f"/v1/runs/{events[0]['run_id']}")


async def test_a_cut_stream_is_withdrawn_and_tried_again_from_the_same_messages(tenant, provider):
    provider.script(Say("Half of an answer", cut_after=2), Say("A whole answer."))

    async with tenant.stream_run("lab") as stream:
        events = await stream.until()

    assert types(events) == ["run.started", "text.delta", "text.reset", "text.delta", "run.completed"]
    assert texts(events) == ["A whole answer."]
    assert provider.requests[0].body == provider.requests[1].body
    assert await tenant.messages(events[0]["run"]) == [("user", "Hello"), ("assistant", "A whole answer.")]


async def test_a_fallback_takes_over_in_mid_stream(tenant, provider):
    await tenant.put("/v1/routing", {"default": ["main/flaky", "main/steady"]})
    provider.respond = lambda body: Say("From the start.", cut_after=1 if body["model"] == "flaky" else None)

    async with tenant.stream_run("lab") as stream:
        events = await stream.until()

    assert texts(events) == ["From the start."]
    assert [request.body["model"] for request in provider.requests] == ["flaky"] * 3 + ["steady"]


async def test_a_failed_run_ends_its_stream_with_the_cause(tenant, provider):
    provider.script(Fail(429, body={"error": {"code": "insufficient_quota", "message": "No credit."}}))

    async with tenant.stream_run("lab") as stream:
        events = await stream.until()

    assert types(events) == ["run.started", "run.failed"]
    assert (events[-1]["run"]["error"]["code"], len(provider.requests)) == ("provider_out_of_credit", 1)


async def test_leaving_does_not_end_the_run_and_a_reconnection_misses_nothing(tenant, provider):
    hold = asyncio.Event()
    provider.script(Say("One two three four", hold=hold, hold_after=2))
    async with tenant.stream_run("lab") as first:
        run = (await first.until("run.started"))["run"]
        while texts(first.seen) != ["One two "]:
            await first.until("text.delta")

    async with tenant.follow(run, first.last_id) as second:
        assert (await second.until("text.snapshot"))["text"] == "One two "
        hold.set()
        await second.until()

    assert types(second.seen) == ["text.snapshot", "text.delta", "run.completed"]
    assert texts(first.seen + second.seen) == ["One two three four"]


async def test_a_reconnection_learns_that_the_text_it_holds_was_withdrawn(tenant, provider):
    hold = asyncio.Event()
    provider.script(Say("Doomed words here", hold=hold, cut_after=2), Say("Good."))
    async with tenant.stream_run("lab") as first:
        await first.until("text.delta")
    hold.set()
    run = await tenant.wait(first.seen[0]["run"])

    rest = await tenant.events(run, first.last_id)

    assert types(rest) == ["text.reset", "text.snapshot", "run.completed"]
    assert texts(first.seen + rest) == ["Good."]


async def test_a_replay_goes_on_from_any_event(tenant, provider, hook):
    calls = Call(("echo", {"text": "a"}), ("buy", {"url": hook.url, "amount": 1}), text="Let me see.")
    provider.script(Say("An earlier turn."), calls, Say("Done now."))
    run = await tenant.run("lab", thread_id=(await tenant.run("lab"))["thread_id"])
    await tenant.decide(run["approvals"][0])
    await tenant.wait(run)

    events = await tenant.events(run)

    assert len(events) == 12 and texts(events) == ["Let me see.", "Done now."]
    statuses = [event["run"]["status"] for event in events if event.type.startswith("run.")]
    assert statuses == ["running", "paused", "running", "completed"]
    for at, event in enumerate(events):
        assert await tenant.events(run, event.id) == events[at + 1 :]
    await tenant.get(f"/v1/runs/{run['id']}/events", headers={"Last-Event-ID": "nonsense"}, expect=422)


async def test_a_follower_stays_through_a_pause(tenant, provider, hook):
    provider.script(Call(("buy", {"url": hook.url, "amount": 1})), Say("Bought it."))
    run = await tenant.run("lab")

    async with tenant.follow(run) as stream:
        await stream.until("run.paused")
        await tenant.decide(run["approvals"][0])
        events = await stream.until()

    assert types(events)[4:] == [
        "run.resumed",
        "approval.decided",
        "tool.finished",
        "text.delta",
        "run.completed",
    ]


async def test_cancelling_closes_the_providers_stream_keeps_the_text_and_bills_it(tenant, provider):
    provider.script(Say("Partial text that never ends", hold=asyncio.Event()))

    async with tenant.stream_run("lab") as stream:
        await stream.until("text.delta")
        run = await tenant.post(
            f"/v1/runs/{stream.seen[0]['run_id']}/cancel", headers={"X-Request-ID": "stop"}
        )
        events = await stream.until()

    assert (run["status"], run["output"], texts(events)) == ("cancelled", "Partial ", ["Partial "])
    assert (events[-1].type, events[-1]["request_id"]) == ("run.cancelled", "stop")
    assert run["usage"]["input_tokens"] > 0 and run["usage"]["output_tokens"] > 0
    await eventually(provider.requests[0].closed_early.is_set)
    assert await tenant.post(f"/v1/runs/{run['id']}/cancel") == run
    assert (await tenant.run("lab", thread_id=run["thread_id"]))["status"] == "completed"
    assert provider.requests[1].body["messages"][2]["content"] == "Partial "


async def test_cancelling_during_tools_gives_each_call_one_result(tenant, provider, hook):
    hook.open.clear()
    provider.script(Call(("visit", {"url": hook.url}), ("echo", {"text": "quick"})))

    async with tenant.stream_run("lab") as stream:
        run_id = (await stream.until("tool.finished"))["run_id"]
        run = await tenant.post(f"/v1/runs/{run_id}/cancel")

    results = [text for role, text in await tenant.messages(run) if role == "tool"]
    assert run["status"] == "cancelled" and results[0] == "quick" and "cancelled" in results[1]
    assert (await tenant.run("lab", thread_id=run["thread_id"]))["status"] == "completed"
