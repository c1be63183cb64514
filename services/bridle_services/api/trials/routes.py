"""Trying an agent and a model on made-up data, which is what `bridle eval` scores."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter

from bridle import (
    AssistantMessage,
    Conversation,
    Middleware,
    ModelRequest,
    Models,
    Routing,
    Run,
    Stop,
    ToolCaller,
    ToolResult,
    ToolUse,
)
from bridle.ids import new_id
from bridle.models import Health
from bridle_infra.database.columns import now
from bridle_infra.store.scope import Paging
from bridle_infra.telemetry import add_context, emit_named
from bridle_services.api.agents.routes import find_enabled_agent
from bridle_services.api.auth import Member
from bridle_services.api.problems import over_limit
from bridle_services.api.route import Route, router
from bridle_services.api.runs.schemas import Usage
from bridle_services.api.scratch import billed_models
from bridle_services.api.shapes import MOST_INLINE_BYTES, Failure
from bridle_services.api.trials.sandbox import sandbox
from bridle_services.api.trials.schemas import NewTrial, Trial, TrialCall
from bridle_services.worker.budget import refuse_if_spent

MOST_AT_ONCE = 4
LONGEST_SECONDS = 600

_HELD = "A trial ends before anything is sent, published or spent."
_TOO_LONG = Failure(code="trial_timeout", message=f"The trial took more than {LONGEST_SECONDS} seconds.")

_under_way: Counter[str] = Counter()


class _TrialRoute(Route):
    max_body_bytes = MOST_INLINE_BYTES


routes = router("trials", _TrialRoute)


class _HoldActions(Middleware):
    can = (Stop,)

    async def on_tool(self, run: Run, use: ToolUse, call: ToolCaller) -> ToolResult:
        if use.tool.effect.gated:
            use.tool.validate(use.arguments)
            raise Stop(_HELD)
        return await call(use)


class _Pinned:
    """One model with no fallback, or another's answer would count as its own. Side calls go as routed."""

    def __init__(self, models: Models, model: str) -> None:
        self._models = models
        self.routing = Routing((model,), models.routing.cheap)

    def context_window(self, model: str) -> int:
        return self._models.context_window(model)

    def health(self, model: str) -> Health:
        return self._models.health(model)

    def stream(self, request: ModelRequest) -> AsyncGenerator[str | AssistantMessage, None]:
        return self._models.stream(request)


@routes.post("/trials")
async def run_trial(caller: Member, body: NewTrial) -> Trial:
    """Runs one message with only the data given here. It cannot act, and only its model calls are kept."""
    config, agent = await caller.config(), await find_enabled_agent(caller, body.agent, status=422)
    config.check_can_answer(body.model)
    if config.budgets:
        await refuse_if_spent(caller.tenant.meters, config)
    model = body.model or config.models.required_routing().for_agent(agent.name)[0]
    trial_id, created_at, turn = new_id("trial"), now(), None
    add_context(trial_id=trial_id, agent=agent.name)
    with _slot(caller.tenant.id, min(config.slots, MOST_AT_ONCE)):
        async with (
            billed_models(caller, trial_id, agent.name) as billed,
            sandbox(caller, body, models := _Pinned(billed, model)) as services,
        ):
            conversation = Conversation(agent.including(_HoldActions()), models, services)
            started = perf_counter()
            with suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_SECONDS):
                    turn = await conversation.say(body.input)
            seconds = perf_counter() - started
    for line in conversation.host.logged:
        if "exc_info" in line:
            emit_named(str(line.pop("event")), **line)
    error = (turn.error and Failure.model_validate(turn.error)) if turn else _TOO_LONG
    held = bool(turn and (turn.status == "paused" or turn.output == _HELD))
    model_calls = await caller.tenant.meters.calls(trial_id, Paging(10_000))
    return Trial(
        id=trial_id,
        agent=agent.name,
        model=model,
        status="failed" if error else "paused" if held else "completed",
        output=turn.output if turn and not held else None,
        calls=list(_calls(conversation, held)),
        usage=Usage.of_calls(model_calls),
        duration_ms=round(1000 * seconds),
        error=error,
        created_at=created_at,
    )


@contextmanager
def _slot(tenant_id: str, most: int) -> Iterator[None]:
    if _under_way[tenant_id] >= most:
        raise over_limit("concurrent_runs", f"This tenant has {most} trials going. Try again in 1 s.", 1)
    _under_way[tenant_id] += 1
    try:
        yield
    finally:
        _under_way[tenant_id] -= 1
        if not _under_way[tenant_id]:
            del _under_way[tenant_id]


def _calls(conversation: Conversation, held: bool) -> Iterator[TrialCall]:
    results = {each.call_id: each for each in conversation.messages if isinstance(each, ToolResult)}
    replies = [
        each.calls for each in conversation.messages if isinstance(each, AssistantMessage) and each.calls
    ]
    for calls in replies:
        for call in calls:
            tool, result = conversation.agent.tools.get(call.name), results.get(call.id)
            if held and calls is replies[-1] and tool and tool.effect.gated:
                result = None
            yield TrialCall(
                tool=call.name,
                effect=tool.effect if tool else None,
                arguments=call.arguments,
                result=result.text if result else None,
                is_error=bool(result and result.is_error),
            )
