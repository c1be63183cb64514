"""Following a run for another protocol, until it ends or needs a person."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing

import msgspec

from bridle_infra.database import DatabaseUnavailable
from bridle_infra.store.records import RunRecord
from bridle_infra.telemetry import add_context
from bridle_services.api.auth import Caller
from bridle_services.api.protocols.turns import Turn
from bridle_services.api.runs.events import Event, encode
from bridle_services.api.runs.following import EventStream, Follower
from bridle_services.api.runs.schemas import Run, WaitingForTime
from bridle_services.api.runs.views import view
from bridle_services.api.shapes import Failure
from bridle_services.worker.children import is_held_up
from bridle_services.worker.run_events import run_fields

DONE = b"data: [DONE]\n\n"
WITHDRAWN = "\n\n[The text above was withdrawn. Disregard it.]\n\n"


def frame(data: object) -> bytes:
    return b"data: %b\n\n" % encode(data)


class Wire(ABC):
    """One reply in one protocol. Each method gives the bytes to send."""

    open_text: str | None = None

    def __init__(self, caller: Caller, turn: Turn) -> None:
        self.caller, self.turn = caller, turn
        self.ids = {"run_id": turn.run.id, "thread_id": turn.run.thread_id, "request_id": caller.request_id}

    def translate(self, event: Event) -> bytes:
        kind = event["type"]
        # A reply never reconnects, so a snapshot is the first that it has of its message.
        if kind == "text.delta" or kind == "text.snapshot":
            if event["message_id"] == self.open_text:
                return self.more_text(event["text"])
            return self.start(event["message_id"]) + self.more_text(event["text"])
        if kind == "text.reset":
            return self.withdraw(event["message_id"]) if event["message_id"] == self.open_text else b""
        if kind == "message.refused":
            return self.whole_text(
                event["message"].id, "".join(part.text for part in event["message"].content)
            )
        return b"" if kind.startswith("run.") else self.event(event)

    def start(self, message_id: str) -> bytes:
        ending, self.open_text = self.end(), message_id
        return ending + self.start_text(message_id)

    def end(self) -> bytes:
        message_id, self.open_text = self.open_text, None
        return self.end_text(message_id) if message_id else b""

    def whole_text(self, message_id: str, text: str) -> bytes:
        return self.start(message_id) + self.more_text(text) + self.end() if text else b""

    @abstractmethod
    def begin(self) -> bytes: ...

    @abstractmethod
    def start_text(self, message_id: str) -> bytes: ...

    @abstractmethod
    def more_text(self, text: str) -> bytes: ...

    @abstractmethod
    def end_text(self, message_id: str) -> bytes: ...

    @abstractmethod
    def withdraw(self, message_id: str) -> bytes: ...

    @abstractmethod
    def event(self, event: Event) -> bytes:
        """Any event but a text's or a run's."""

    @abstractmethod
    async def finish(self, run: Run) -> bytes:
        """The run has completed, was cancelled, or waits for a person or a time."""

    @abstractmethod
    def fail(self, failure: Failure) -> bytes: ...


async def stream_over(wire: Wire, headers: dict[str, str] | None = None) -> EventStream:
    caller, turn = wire.caller, wire.turn
    add_context(**run_fields(turn.run))
    follower = _follower(wire, turn.run, turn.after, turn.fresh)  # Before any wait lets a fresh run start.
    try:
        for token, new in turn.bookmarks.items():
            await caller.tenant.bookmarks.put(token, turn.run.id, probably_new=new)
    except BaseException:
        follower.close()
        raise
    response = EventStream(_frames(wire, follower), follower.close)
    response.headers.update(headers or {})
    return response


async def _at_rest(caller: Caller, run: RunRecord) -> bool:
    """A run that waits only for subagents goes on by itself, and these clients would not come back for it."""
    return not run.busy and bool(run.ended_at or run.held or await is_held_up(caller.tenant, run))


def _follower(wire: Wire, run: RunRecord, after: int, fresh: bool = False) -> Follower:
    follower = Follower(wire.caller, run, through_pauses=False, fresh=fresh, translate=wire.translate)
    return follower.join(after) if after else follower


async def _frames(wire: Wire, follower: Follower) -> AsyncGenerator[bytes, None]:
    caller, run, seen = wire.caller, wire.turn.run, wire.turn.after
    yield wire.begin()
    try:
        while (run.last_seq or 0) > seen or not await _at_rest(caller, run):
            with closing(follower):
                async with aclosing(follower.events()) as events:
                    async for data in events:
                        yield data
            run = follower.run
            if not run.ended_at and (run.busy or run.last_seq == seen):
                yield wire.fail(_cut_short(run))  # The server is stopping, or the key is no longer valid.
                return
            seen = run.last_seq or 0
            if run.ended_at or await _at_rest(caller, run):
                break
            follower = _follower(wire, run, seen)
        outcome = await view(caller.tenant, run)
        ending = await _subagents_results(wire)
        yield ending + (wire.fail(outcome.error) if outcome.error else await wire.finish(outcome))
    except DatabaseUnavailable:
        yield wire.fail(_cut_short(run))
    finally:
        follower.close()


async def _subagents_results(wire: Wire) -> bytes:
    """The client has decided calls of subagents', whose results are in threads that it does not follow."""
    tenant, frames = wire.caller.tenant, b""
    for wait in await tenant.waits.with_ids(list(wire.turn.answered)) if wire.turn.answered else ():
        if wait.type == "approval" and wait.thread_id != wire.turn.run.thread_id:
            call_id = wait.proposal.call_id
            if result := await tenant.threads.result(wait.thread_id, call_id):
                fields = msgspec.structs.asdict(result) | {"result": result.text}
                frames += wire.event({**fields, "type": "tool.finished"})
    return frames


def _cut_short(run: RunRecord) -> Failure:
    message = f"This reply was cut short, and the run goes on. GET /v1/runs/{run.id} has its outcome."
    return Failure(code="reply_interrupted", message=message)


def in_words(caller: Caller, run: Run, *, approvals: bool = False, questions: bool = False) -> str:
    """Why a run has no answer yet, for whatever a protocol has no other way to say."""
    said = ["The run was cancelled."] if run.status == "cancelled" else []
    for approval in run.approvals if approvals else ():
        link = caller.platform.links.to_approval(caller.tenant.id, approval.id)
        lines = [f"Not done yet, and waiting for approval: {approval.preview.summary}"]
        lines += [f"Warning: {warning}" for warning in approval.warnings()]
        lines += [f"Review it at {link}"] if link else []
        lines += [f"An approver decides {approval.id} in Bridle. Writing here before then withdraws it."]
        said.append("\n".join(lines))
    for question in run.questions if questions else ():
        said.append("\n".join([question.text, *(f"- {choice}" for choice in question.choices)]))
    for wait in run.waiting_for:
        if isinstance(wait, WaitingForTime):
            said.append(f"Waiting until {wait.until:%Y-%m-%d %H:%M} UTC: {wait.reason}")
        elif wait.type == "resume":
            said.append("Someone has paused the agent. It goes on when the thread is resumed.")
    if run.status == "paused" and not (said or run.approvals or run.questions):
        said.append(f"A subagent is still at work. The run is {run.id}.")
    return "\n\n".join(said)
