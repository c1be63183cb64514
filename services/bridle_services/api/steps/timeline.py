"""A run's steps in order, each with the model calls that it paid for."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from bridle.entries import Asked
from bridle.plans import Answer, ForChild, Proposal, Question, Until
from bridle_infra.database.engine import Row
from bridle_infra.store import TenantStore
from bridle_infra.store.records import RunRecord
from bridle_infra.store.scope import Paging
from bridle_infra.store.threads import Line
from bridle_infra.store.traces import StoredRequest, StoredStep
from bridle_services.api.runs.schemas import ModelCall, Usage
from bridle_services.api.steps.schemas import LayerChange, Step

EVERYTHING = Paging(1 << 30, descending=False)

_EPOCH = datetime.fromtimestamp(0, UTC)
_WAITS = {Proposal: "approval", Question: "question", ForChild: "child", Until: "time"}


async def timeline(tenant: TenantStore, run: RunRecord) -> list[tuple[Step, list[StoredRequest]]]:
    first, last = run.first_seq or 0, run.last_seq or 0
    calls: dict[int | None, list[Row]] = defaultdict(list)
    stored = await tenant.traces.steps(run.thread_id, first, last)
    for call in await tenant.meters.calls(run.id, EVERYTHING):
        calls[call["step_started_us"]].append(call)
    steps = [(_step(step, calls.pop(step.started_us, [])), step.requests) for step in stored]
    steps += [(_other(unclaimed), []) for unclaimed in calls.values()]
    since = Paging(EVERYTHING.limit, first - 1, descending=False)
    lines = await tenant.threads.lines(run.thread_id, ("asked", "answer"), since)
    answers = {line.entry.wait_id: line for line in lines if isinstance(line.entry, Answer)}
    for line in lines:
        if isinstance(line.entry, Asked) and line.run_id == run.id:
            steps.append((_wait(run, line.entry, line.created_at, answers.get(line.entry.id)), []))
    return sorted(steps, key=lambda each: each[0].created_at)


def _step(step: StoredStep, calls: list[Row]) -> Step:
    return Step(
        id=f"step_{step.started_us:013x}",
        type=step.kind,
        agent=step.agent,
        created_at=_EPOCH + timedelta(microseconds=step.started_us),
        duration_ms=step.duration_us / 1000,
        outcome=step.ending,
        ended_by=step.ended_by,
        error_code=step.error,
        message_id=None if step.kind == "tool" else step.subject,
        call_id=step.subject if step.kind == "tool" else None,
        tool=step.tool,
        summary_id=step.summary_id,
        changes=[LayerChange(**change._asdict()) for change in step.changes],
        **_spent(calls),
    )


def _other(calls: list[Row]) -> Step:
    first = calls[0]
    started_us = first["step_started_us"] or (first["created_at"] - _EPOCH) // timedelta(microseconds=1)
    started = _EPOCH + timedelta(microseconds=started_us)
    return Step(
        id=f"step_{started_us:013x}", type="other", agent=first["agent"], created_at=started, **_spent(calls)
    )


def _wait(run: RunRecord, asked: Asked, at: datetime, answer: Line | None) -> Step:
    ended = answer.created_at if answer else run.ended_at
    unanswered = "withdrawn" if ended else "pending"
    return Step(
        id=asked.id,
        type="wait",
        created_at=at,
        duration_ms=(ended - at) / timedelta(milliseconds=1) if ended else None,
        outcome=answer.entry.status if answer and isinstance(answer.entry, Answer) else unanswered,
        waits_for=_WAITS[type(asked.question)],
        call_id=getattr(asked.question, "call_id", None),
        tool=getattr(asked.question, "tool", None),
        **_spent([]),
    )


def _spent(calls: list[Row]) -> Row:
    return {"usage": Usage.of_calls(calls), "model_calls": [ModelCall(**call) for call in calls]}
