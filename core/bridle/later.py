"""Approved work that has to wait. It leaves its thread free, and goes on in a run of its own."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Protocol

import msgspec

from bridle.entries import State
from bridle.errors import RunError
from bridle.host import Item
from bridle.ids import new_id
from bridle.messages import Text, UserMessage, Value
from bridle.plans import Until
from bridle.run import Run, current_step, uninterrupted

_REMEMBERED = 50


class Later(RunError):
    """Raised by an execute half with `own_effects`, to be started again at `at`."""

    def __init__(self, at: datetime, reason: str) -> None:
        super().__init__("tool_error", "Only an approved plan with `own_effects` can go on later.")
        self.until = Until(at, reason)


class Delays(State, frozen=True):
    kind = "delays"

    waits: tuple[Until, ...]


def delays(run: Run) -> tuple[Until, ...]:
    """Each `Later` that this call has raised and waited out, oldest first."""
    state = run.latest(Delays) if run.history.approved else None
    return state.waits if state else ()


class Continuation(Value, frozen=True):
    """`reported` is set once the model has heard how it ended."""

    run_id: str
    tool: str
    until: Until
    reported: bool = False


class Continued(State, frozen=True):
    """The thread's continuations, by the id of their call."""

    kind = "continued"

    calls: dict[str, Continuation] = msgspec.field(default_factory=dict)


def continuations(run: Run) -> dict[str, Continuation]:
    return (run.latest(Continued) or Continued()).calls


class Standing(Value, frozen=True):
    """How a continuation stands. `effect_counts` are by outcome, and `result` is its call's."""

    status: str
    effect_counts: Mapping[str, int]
    waits: Until | None = None
    needs_approval: bool = False
    result: str | None = None

    @property
    def ended(self) -> bool:
        return self.status in ("completed", "failed", "cancelled")


class Continuations(Protocol):
    async def start(self, run_id: str, approval_id: str, step: str, items: Sequence[Item]) -> None:
        """Start it unless it exists. In the same commit, the step's effects so far become its own."""

    async def look(self, run_id: str) -> Standing: ...

    async def cancel(self, run_id: str) -> None:
        """It returns once the run has ended, or after a few seconds."""


async def hand_on(run: Run, call_id: str, until: Until) -> dict[str, object]:
    """Give the rest of an approved call to a continuation. A repeat finds the same one."""
    wait, calls = run.history.waits_of(call_id)[-1], continuations(run)
    if call_id not in calls:
        forgotten = [id for id, each in calls.items() if each.reported][:-_REMEMBERED]
        calls = {id: each for id, each in calls.items() if id not in forgotten}
        calls[call_id] = Continuation(new_id("run"), wait.proposal.tool, until)
        run.record(Continued(calls))
    run_id, service = calls[call_id].run_id, run.use(Continuations)
    opening = UserMessage((Text(wait.proposal.plan.summary),), source="agent", author=run.agent.name)

    async def start() -> None:
        await run.commit()  # First, so that after a crash this run does not take up the work again itself.
        await service.start(
            run_id, wait.asked.id, current_step.get().name, [Delays((until,)).pack(), opening]
        )

    await uninterrupted(start())
    return {
        "status": until.reason,
        "background_run_id": run_id,
        "goes_on_at": until.at.isoformat(timespec="seconds"),
        "effect_counts": (await service.look(run_id)).effect_counts,
        "notes": ["It is not finished. It goes on by itself, whatever is said here, unless it is cancelled."],
    }
