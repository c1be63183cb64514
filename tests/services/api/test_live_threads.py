import asyncio

import pytest

from tests.support.client import campaign, eventually, texts, types
from tests.support.provider import Call, Say


def send(subject="Spring sale"):
    return Call(("send_campaign_email", campaign("a@example.com", subject=subject)))


def seen(request):
    """What the model was shown after its instructions, less the lines that layers put first."""
    return [(each["role"], (each["content"] or "").split("\n")[-1]) for each in request.body["messages"][1:]]


def say(tenant, run, input, **fields):
    return tenant.post(f"/v1/threads/{run['thread_id']}/messages", {"input": input, **fields})


@pytest.fixture
async def working(tenant, provider, hook):
    """A run that is in the middle of a tool call."""
    hook.open.clear()
    provider.script(Call(("visit", {"url": hook.url})))
    run = await tenant.run("boss", "One", background=True)
    await hook.visited.wait()
    return run


async def test_messages_join_a_running_loop_in_order(tenant, provider, hook, working):
    joined = [await say(tenant, working, text, background=True) for text in ("Two", "Three")]
    hook.open.set()
    run = await tenant.wait(working)

    assert [(each["id"], each["joined"]) for each in joined] == [(run["id"], True)] * 2
    assert (run["status"], run["joined"], len(provider.requests)) == ("completed", False, 2)
    assert [role for role, _ in seen(provider.requests[1])] == ["user", "assistant", "tool", "user", "user"]
    assert [text for _, text in seen(provider.requests[1])[-2:]] == ["Two", "Three"]


async def test_a_message_during_the_last_answer_gets_its_own_and_its_stream_starts_there(tenant, provider):
    hold = asyncio.Event()
    provider.script(Call(("echo", {"text": "old"})), Say("First answer.", hold=hold), Say("Second answer."))
    async with tenant.stream_run("boss") as first:
        run = {"thread_id": (await first.until("tool.finished"))["thread_id"]}
        await first.until("text.delta")
        async with tenant.stream_run("boss", "More", headers={"X-Request-ID": "joiner"}, **run) as second:
            await second.until("text.snapshot")
            hold.set()
            await asyncio.gather(first.until(), second.until())

    assert texts(first.seen) == texts(second.seen) == ["First answer.", "Second answer."]
    assert "tool.called" not in types(second.seen)
    assert second.seen[0]["run"]["joined"] and second.seen[-1]["run"]["joined"]
    [added] = [event for event in first.seen if event.type == "message.added"]
    assert (added["request_id"], added["message"]["content"][0]["text"]) == ("joiner", "More")


async def test_racing_messages_and_their_repeats_are_each_answered_once(tenant, provider):
    run = await tenant.run("boss", "Start")
    provider.respond = lambda _: Say("Noted, thanks.", pace=0.005)

    async def write(n):
        await asyncio.sleep(n * 0.01)
        headers = {"Idempotency-Key": f"m{n}"}
        twins = [tenant.run("boss", f"m{n}", thread_id=run["thread_id"], headers=headers) for _ in range(2)]
        first, second = await asyncio.gather(*twins)
        assert (first["id"], first["joined"], first["status"]) == (
            second["id"],
            second["joined"],
            "completed",
        )

    await asyncio.gather(*map(write, range(20)))

    said = [text for role, text in await tenant.messages(run) if role == "user"]
    assert sorted(said) == sorted(["Start", *(f"m{n}" for n in range(20))])
    assert [text for role, text in seen(provider.requests[-1]) if role == "user"] == said


async def test_interrupt_cancels_the_run_and_keeps_what_had_joined_it(tenant, provider, working):
    await say(tenant, working, "Joined", background=True)

    run = await say(tenant, working, "Stop that", if_busy="interrupt")

    assert (run["status"], run["joined"], (await tenant.wait(working))["status"]) == (
        "completed",
        False,
        "cancelled",
    )
    assert [text for role, text in seen(provider.requests[-1]) if role == "user"] == [
        "One",
        "Joined",
        "Stop that",
    ]


async def test_a_refused_message_does_not_stop_the_work_that_it_joined(tenant, provider, hook, working):
    await say(tenant, working, "Something confidential", background=True)
    hook.open.set()

    assert (await tenant.wait(working))["finish_reason"] == "answered"
    assert "message.refused" in types(await tenant.events(working))
    assert ("assistant", "I cannot discuss that.") in await tenant.messages(working)
    assert not any(word in provider.requests[-1].raw for word in (b"confidential", b"cannot discuss"))


async def test_a_message_withdraws_a_pending_approval_and_the_model_may_propose_again(
    tenant, provider, mailbox
):
    provider.script(send("A rather long subject"), send("Short"), send("A rather long subject"))
    first = await tenant.run("email")

    second = await say(tenant, first, "Shorten the subject")
    third = await say(tenant, first, "No, as it was", background=True)

    assert (second["id"], second["joined"], second["status"]) == (first["id"], True, "paused")
    assert [each["arguments"]["subject"] for each in second["approvals"]] == ["Short"]
    for stale in (first, second):
        assert (await tenant.decide(stale["approvals"][0], expect=409))["approval"]["status"] == "cancelled"
    assert "did not run" in provider.requests[1].body["messages"][-2]["content"]
    await tenant.decide((await tenant.wait(third))["approvals"][0])
    await tenant.wait(third)
    assert [mail.message["Subject"] for mail in mailbox.mails] == ["A rather long subject"]


async def test_nobody_is_asked_about_a_call_that_a_message_has_overtaken(tenant, provider):
    writing, arrived = asyncio.Event(), asyncio.Event()

    async def respond(body):
        if writing.is_set():
            return "I will wait."
        writing.set()
        await arrived.wait()
        return send()

    provider.respond = respond
    run = await tenant.run("email", background=True)
    await writing.wait()
    await say(tenant, run, "Wait!", background=True)
    arrived.set()

    assert ((await tenant.wait(run))["output"], await tenant.list("/v1/approvals")) == ("I will wait.", [])


async def test_a_decision_and_a_message_that_race_leave_one_true_story(tenant, provider, mailbox):
    provider.respond = lambda body: send() if len(body["messages"]) == 2 else "Done."
    approved = 0
    for _ in range(10):
        run = await tenant.run("email")
        path = f"/v1/approvals/{run['approvals'][0]['id']}/decision"
        _, decision = await asyncio.gather(
            say(tenant, run, "Hold on"), tenant.request("POST", path, {"decision": "approve"})
        )
        await tenant.wait(run)
        [result] = [text for role, text in await tenant.messages(run) if role == "tool"]
        assert ("did not run" in result) == (decision.status_code == 409)
        approved += decision.status_code == 200

    assert len(mailbox.mails) == approved


async def test_people_are_named_once_there_are_several_and_share_one_stream(tenant, provider):
    one, two = await tenant.with_role("member", user="u1"), await tenant.with_role("member", user="u2")
    run = await one.run("boss", "Alone")
    await one.post(f"/v1/threads/{run['thread_id']}/shares", {"user": "u2"})
    assert b"u1" not in provider.requests[0].raw

    async with one.follow_thread(run) as stream:
        provider.script(Say("Hello both."), Say("Again."))
        await say(two, run, "Me too")
        await stream.until("run.completed")
    await say(one, run, "Back")
    async with two.follow_thread(run, stream.last_id) as rest:
        await rest.until("run.completed")

    assert texts(stream.seen + rest.seen) == ["Hello both.", "Again."]
    added = [event["message"] for event in stream.seen + rest.seen if event.type == "message.added"]
    assert [(each["author"], each["content"][0]["text"]) for each in added] == [
        ("u2", "Me too"),
        ("u1", "Back"),
    ]
    shown = [each["content"] for each in provider.requests[-1].body["messages"] if each["role"] == "user"]
    assert "[From 'u2'. Earlier messages were from 'u1']" in shown[1] and "[From 'u1']" in shown[2]
    await tenant.get(
        f"/v1/threads/{run['thread_id']}/events", headers={"Last-Event-ID": f"run_{'0' * 17}:1.1"}, expect=422
    )


async def test_a_paused_agent_lets_people_talk_and_reads_it_on_resume(tenant, provider, hook, working):
    path = f"/v1/threads/{working['thread_id']}"
    pausing = asyncio.create_task(tenant.post(f"{path}/pause"))
    await asyncio.sleep(0.3)
    hook.open.set()
    assert (await pausing)["waiting_for"] == [{"type": "resume", "id": working["thread_id"]}]

    said = [await say(tenant, working, text) for text in ("Should we?", "Yes")]
    assert ({run["status"] for run in said}, len(provider.requests)) == ({"paused"}, 1)
    assert (await tenant.messages(working))[-2:] == [("user", "Should we?"), ("user", "Yes")]
    await tenant.post(f"{path}/resume")

    assert (await tenant.wait(working))["status"] == "completed"
    assert seen(provider.requests[1])[-2:] == [("user", "Should we?"), ("user", "Yes")]
    assert (await tenant.post(f"{path}/resume", expect=409))["code"] == "thread_not_paused"


@pytest.mark.parametrize("talk", [[], ["A thought"]])
async def test_an_idle_thread_can_be_paused(tenant, provider, talk):
    run = await tenant.run("boss")
    paused = await tenant.post(f"/v1/threads/{run['thread_id']}/pause")
    for text in talk:
        await say(tenant, run, text)
    assert (paused["status"], len(provider.requests)) == ("paused", 1)

    await tenant.post(f"/v1/threads/{run['thread_id']}/resume")

    assert ((await tenant.wait(paused))["status"], len(provider.requests)) == ("completed", 1 + len(talk))


async def test_talk_during_a_pause_leaves_an_approval_open_and_it_runs_on_resume(tenant, provider, mailbox):
    provider.script(send())
    run = await tenant.run("email")
    await tenant.post(f"/v1/threads/{run['thread_id']}/pause")

    [approval] = (await say(tenant, run, "Looks fine to me"))["approvals"]
    await tenant.decide(approval, "edit", arguments=campaign("b@example.com"))
    assert ((await tenant.wait(run))["status"], mailbox.mails) == ("paused", [])
    await tenant.post(f"/v1/threads/{run['thread_id']}/resume")

    assert ((await tenant.wait(run))["status"], mailbox.recipients) == ("completed", ["b@example.com"])
    assert [role for role, _ in seen(provider.requests[-1])] == ["user", "assistant", "tool", "user"]


async def test_whoever_wrote_to_a_run_is_not_its_second_person(tenant, provider):
    await tenant.put("/v1/approval-rules", {"second_person": True})
    joiner, third = [await tenant.with_role("approver", user=name) for name in ("u2", "u3")]
    provider.script(send(), send("Mine"))
    run = await tenant.run("email")

    [approval] = (await say(joiner, run, "Call it Mine"))["approvals"]

    assert (await joiner.decide(approval, expect=403))["code"] == "second_person_required"
    await third.decide(approval)


async def test_a_question_pauses_the_run_until_it_is_answered(tenant, provider):
    provider.script(
        Call(("ask_user", {"question": "Which tone?", "choices": ["Warm", "Dry"]})), Say("Warm it is.")
    )
    async with tenant.stream_run("boss") as stream:
        run = (await stream.until("run.paused"))["run"]
    [question] = run["questions"]
    assert (question["text"], question["choices"]) == ("Which tone?", ["Warm", "Dry"])
    assert (run["waiting_for"], run["approvals"]) == ([{"type": "question", "id": question["id"]}], [])
    assert await tenant.list("/v1/questions", status="pending") == [question] == [stream.seen[-2]["question"]]
    await tenant.decide(question, expect=404)
    path = f"/v1/questions/{question['id']}/answer"

    await (await tenant.with_role("viewer")).post(path, {"answer": "Dry"}, expect=403)
    await tenant.post(path, {"answer": "Warm"})

    assert (await tenant.wait(run))["output"] == "Warm it is."
    assert ("tool", "Warm") in await tenant.messages(run)
    assert (await tenant.post(path, {"answer": "Dry"}, expect=409))["question"]["answer"] == "Warm"


async def test_a_question_also_ends_with_a_message_or_its_time(tenant, provider):
    ask = Call(("ask_user", {"question": "Which tone?"}))
    provider.script(ask, Say("Fine."), ask, Say("Gave up."))
    run = await tenant.run("boss")
    assert (await say(tenant, run, "Warm, please"))["output"] == "Fine."

    await tenant.put("/v1/approval-rules", {"lifetime_seconds": 1})
    run = await say(tenant, run, "Again")

    async def gave_up():
        return (await tenant.wait(run))["output"] == "Gave up."

    await eventually(gave_up)
    assert [each["status"] for each in await tenant.list("/v1/questions")] == ["expired", "cancelled"]
