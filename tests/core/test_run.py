import itertools
from decimal import Decimal

import pytest

from bridle import (
    Agent,
    Conversation,
    Effect,
    Fault,
    Middleware,
    ModelError,
    ModelRequest,
    Plan,
    Proposal,
    Question,
    Routing,
    Run,
    State,
    ToolError,
    UserMessage,
    after_model,
    before_model,
    before_tool,
    on_input,
    tool,
)
from bridle.entries import Asked, Summary
from bridle.history import History
from bridle.team import Children
from bridle.testing import ScriptedModel, call
from bridle_middleware import Approval, Retry, Summarize
from tests.core.kit import TOOLS, Chat, Server, World, mail, stored


class Tally(State, frozen=True):
    kind = "tally"
    count: int
    spent: Decimal = Decimal(0)


@on_input
async def tally(run, message):
    run.record(Tally((run.latest(Tally) or Tally(0)).count + 1, Decimal("1.10")))


def latest(entries, state):
    return state.unpack(History(stored(entries)).state[state.kind])


async def test_state_is_typed_and_lasts_from_run_to_run():
    chat = Chat("a", "b", layers=[tally])
    await chat.say("1")
    await chat.say("2")
    assert latest(chat.host.entries, Tally) == Tally(2, Decimal("1.10"))


async def test_older_state_is_upgraded_when_read():
    class Turns(State, frozen=True):
        kind, version = "tally", 2
        turns: int

        @classmethod
        def upgrade(cls, version, data):
            return {"turns": data["count"] * version}

    read = []

    @on_input
    async def reader(run, message):
        read.append(run.latest(Turns))

    chat = Chat("a", "b", layers=[tally])
    await chat.say("1")
    chat.agent = Agent("test", middleware=[reader])
    await chat.say("2")
    assert read == [Turns(1)]


async def test_a_summary_carries_state_for_a_host_that_loads_nothing_before_it():
    chat = Chat("word " * 400, "b", layers=[tally, Summarize(max_tokens=500)])
    await chat.say("1")
    await chat.say("2")
    assert latest(chat.entries(Summary), Tally).count == 2


async def test_a_memo_is_replayed_after_a_pause_and_belongs_to_its_step():
    counter, got = itertools.count(), []

    async def fresh():
        return (next(counter), Decimal("1.5"))

    @before_tool
    async def remember(run, use):
        got.append(await run.memo("n", fresh))

    chat = Chat(
        call("mail", to=["a"]), call("echo"), "Done.", tools=[mail, *TOOLS], layers=[remember, Approval()]
    )
    await chat.approve((await chat.say("Go.")).approvals[0])
    assert got == [[0, "1.5"], [0, "1.5"], [1, "1.5"]]


def changer(repeatable=False):
    @tool(effect=Effect.WRITE)
    async def change() -> Plan:
        """Change something."""
        return Plan("Change", "a")

    @change.executes(own_effects=True)
    async def _change(run: Run, key: str):
        def send():
            return run.use(World).send(key, "")

        return [await run.effect(key, send, repeatable=repeatable) for _ in range(2)]

    return change


@pytest.mark.parametrize(
    ("trouble", "repeatable", "status", "told"),
    [
        (None, False, "done", '["sent to a","sent to a"]'),
        (ToolError("Busy.", transient=True), False, "done", "sent to a"),
        (ToolError("No such box."), False, "failed", "No such box."),
        (ConnectionResetError(), False, "outcome_unknown", "It may have happened"),
        (ConnectionResetError(), True, "done", "sent to a"),
    ],
)
async def test_an_effect_is_tried_again_only_after_a_refusal_or_if_harmless(
    trouble, repeatable, status, told
):
    chat = Chat(call("change"), "Done.", tools=[changer(repeatable)], layers=[Retry(first_delay=0)])
    chat.world.troubles["a"] = [trouble] if trouble else []
    await chat.say("Go.")
    assert [outcome.status for outcome in chat.host.effects.values()] == [status]
    assert len(chat.world.sent) == (status == "done")
    assert told in chat.results[0].text


async def test_an_effect_is_done_even_if_its_result_cannot_be_stored():
    @tool(effect=Effect.WRITE)
    async def write():
        """Write."""
        return object()

    chat = Chat(call("write"), "Done.", tools=[write])
    await chat.say("Go.")
    assert [outcome.status for outcome in chat.host.effects.values()] == ["done"]
    assert chat.logged("effect.result_dropped")


async def test_a_crash_at_any_moment_repeats_no_effect_and_claims_none_falsely():
    told = set()
    for moment in range(12):
        server = Server(Agent("test", tools=TOOLS), ScriptedModel(side=""))
        server.model.script += [
            lambda request: "Done." if len(request.messages) > 1 else call("save", name="a")
        ] * 4
        server.begin()
        assert (await server.work(crash_at=moment) or await server.work()).status == "completed"
        told.add((server.messages[2].text.split(":")[0], len(server.world.sent)))
    assert told == {("sent to a", 1), ("outcome_unknown", 0), ("outcome_unknown", 1)}


async def test_a_run_that_is_handed_over_stops_between_effects_and_goes_on_elsewhere():
    @before_tool
    async def leave_after_one(run, use):
        world = run.use(World)
        if not world.sent:
            await run.effect("first", lambda: world.send("first", ""))
            run.leaving = True

    agent = Agent("test", tools=TOOLS, middleware=[leave_after_one])
    server = Server(agent, ScriptedModel(call("save", name="second"), "Done."))
    server.begin()
    assert (await server.work(), len(server.host.effects)) == (None, 1)
    assert (await server.work()).status == "completed"
    assert server.world.sent == [("first", ""), ("second", "")]


QUESTION = Proposal("", "review", {}, Plan("Go on?", None), ("approve", "reject"))


@pytest.mark.parametrize("sugar", [on_input, before_model, after_model, before_tool])
async def test_any_hook_can_ask_a_person(sugar):
    answers = []

    @sugar
    async def asker(run, value):
        if not answers:
            answers.append(await run.ask(QUESTION))

    def line(request):
        return "Done." if len(request.messages) > 1 else call("echo")

    chat = Chat(line, line, line, layers=[asker])
    [approval] = (await chat.say("Go.")).approvals
    assert (await chat.reject(approval, "Not now.")).output == "Done."
    assert [(answer.status, answer.reason) for answer in answers] == [("rejected", "Not now.")]


@pytest.mark.parametrize("second", ["When?", "Who?"])
@pytest.mark.parametrize("named", [True, False])
async def test_a_second_question_in_a_step_never_gets_the_first_ones_answer(named, second):
    @tool
    async def interview(run: Run) -> list[str]:
        """Ask twice."""
        questions = {"first": Question("Who?"), "second": Question(second)}
        return [(await run.ask(each, name if named else "")).text for name, each in questions.items()]

    chat = Chat(call("interview"), "Done.", tools=[interview])
    turn = await chat.answer((await chat.say("Go.")).questions[0], "Us.")
    if named:
        await chat.answer(turn.questions[0], "Now.")
        assert chat.results[0].text == '["Us.","Now."]'
    else:
        assert (turn.status, turn.error.code) == ("failed", "tool_error")
        assert "Give each its own `name`" in turn.error.message


async def test_a_tool_that_is_tried_again_gets_the_answer_that_it_had():
    class Twice(Middleware):
        async def on_tool(self, run, use, call):
            await call(use)
            return await call(use)

    @tool
    async def interview(run: Run) -> str:
        """Ask once."""
        return (await run.ask(Question("Who?"))).text

    chat = Chat(call("interview"), "Done.", tools=[interview], layers=[Twice()])
    turn = await chat.answer((await chat.say("Go.")).questions[0], "Us.")
    assert (turn.status, chat.results[0].text) == ("completed", "Us.")


@pytest.mark.parametrize("second", ["seo", "ads"])
async def test_a_second_subagent_in_a_step_is_never_taken_for_the_first(second):
    class Nursery:
        async def send(self, token, *_):
            return token

    @tool
    async def delegate(run: Run) -> list[str]:
        """Start two."""
        return [await run.start_child(agent, "Help.") for agent in ("ads", second)]

    chat = Conversation(
        Agent("test", tools=[delegate]), ScriptedModel(call("delegate")), {Children: Nursery()}
    )
    assert "two `run.child` calls with no name" in (await chat.say("Go.")).error.message


async def test_text_of_a_model_step_that_pauses_is_withdrawn():
    @after_model
    async def review(run, reply):
        await run.ask(QUESTION)

    chat = Chat("A draft.", layers=[review])
    await chat.say("Go.")
    assert (chat.host.streamed, chat.host.withdrawn) == ({}, ["A draft."])


async def test_a_summary_does_not_make_a_model_step_ask_twice():
    @before_model
    async def review(run, request):
        if run.history.summary:
            await run.ask(QUESTION)

    chat = Chat(call("echo", text="x" * 9000), "Done.", layers=[Summarize(max_tokens=1000), review])
    assert (await chat.approve((await chat.say("Go.")).approvals[0])).output == "Done."
    assert len(chat.entries(Asked)) == 1


async def test_consult_uses_the_cheap_route_with_its_fallbacks_and_is_never_streamed():
    class Judge(Middleware):
        async def on_model(self, run, request, call):
            verdict = await run.consult("judge", ModelRequest("", (UserMessage.of("Fine?"),), model="p/big"))
            return await call(request.replace(instructions=verdict.text))

    def side(request):
        return ModelError(Fault.UNAVAILABLE, "Down.") if request.model == "p/c1" else "Fine."

    chat = Chat("Done.", layers=[Judge()], side=side, routing=Routing(("p/big",), ("p/c1", "p/c2")))
    await chat.say("Go.")
    assert [(r.model, r.purpose, r.instructions) for r in chat.model.requests] == [
        ("p/c1", "judge", ""),
        ("p/c2", "judge", ""),
        ("p/big", "answer", "Fine."),
    ]
    assert (list(chat.host.streamed.values()), chat.host.withdrawn) == (["Done."], [])


async def test_a_missing_service_is_named():
    @on_input
    async def needy(run, message):
        run.use(Decimal)

    error = (await Chat(layers=[needy]).say("Go.")).error
    assert (error.code, "Decimal" in error.message) == ("service_missing", True)
