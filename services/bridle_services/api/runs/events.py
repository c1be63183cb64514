"""The events that a run's journal stands for. Live and replayed events come from the same code."""

from decimal import Decimal
from typing import Any

import msgspec
from msgspec.structs import replace
from pydantic import BaseModel

from bridle import Answer, AssistantMessage, ToolResult, UserMessage
from bridle.entries import Asked, HandedOff, Hold, Recorded, Refused, Rewound, Status, Surfaced
from bridle_infra.broker.live import Progress
from bridle_infra.store import TenantStore
from bridle_infra.store.projections import wait_events
from bridle_infra.store.records import RunRecord
from bridle_infra.store.threads import Line
from bridle_infra.store.waits import WaitRecord
from bridle_services.api.approvals.schemas import Approval
from bridle_services.api.questions.schemas import Question
from bridle_services.api.runs.views import as_when_asked, bare_view, view
from bridle_services.api.threads.schemas import Message

Event = dict[str, Any]


def _as_json(model: BaseModel) -> msgspec.Raw:
    return msgspec.Raw(model.model_dump_json())


encode = msgspec.json.Encoder(enc_hook=_as_json).encode


def started(run: RunRecord) -> Event:
    unused = {
        "input_tokens": 0,
        "cached_tokens": 0,
        "output_tokens": 0,
        "cost": Decimal(0),
        "estimated": False,
    }
    return _event("run.started", run, None, run=bare_view(replace(_as_it_was(run, "running"), **unused)))


def progressed(run: RunRecord, news: Progress) -> Event:
    return _event("tool.progress", run, run.cause_request_id, **msgspec.structs.asdict(news))


async def events_of(
    tenant: TenantStore, run: RunRecord, line: Line, *, every_message: bool = False
) -> list[Event]:
    """A line's events, apart from its text. `run` may be newer than the line.

    Whoever follows a run knows the message that started it, so only `every_message` includes that one.
    """
    entry, cause = line.entry, line.request_id
    match entry:
        case AssistantMessage():
            return [
                _event(
                    "tool.called",
                    run,
                    cause,
                    message_id=entry.id,
                    call_id=call.id,
                    tool=call.name,
                    arguments=call.arguments,
                )
                for call in entry.calls
            ]
        case ToolResult():
            result = {
                "call_id": entry.call_id,
                "tool": entry.tool,
                "result": entry.text,
                "is_error": entry.is_error,
            }
            return [_event("tool.finished", run, cause, **result)]
        case UserMessage() if entry.source == "person" and (every_message or line.seq != run.first_seq):
            return [_event("message.added", run, cause, message=Message.of(line))]
        case Refused():
            return [_event("message.refused", run, cause, message=Message.of(line))]
        case Asked(id=wait_id) | Surfaced(wait_id=wait_id) if name := wait_events(wait_id)[0]:
            [record] = await as_when_asked(tenant, [wait_id])
            return [_event(name, run, cause, **_subject(record))]
        case Answer(wait_id=wait_id) if name := wait_events(wait_id)[1]:
            [record] = await tenant.waits.with_ids([wait_id])
            return [_event(name, run, cause, **_subject(record))]
        case Recorded(shown=True):
            return [_event("state.changed", run, cause, kind=entry.kind, data=entry.data)]
        case HandedOff():
            return [_event("agent.handed_off", run, cause, agent=entry.agent, previous=entry.previous)]
        case Rewound():
            return [_event("thread.rewound", run, cause, message_id=entry.message_id)]
        case Hold():
            return [_event("thread.paused" if entry.held else "thread.resumed", run, cause, by=entry.by)]
        case Status(status="running"):
            return [_event("run.resumed", run, cause, run=bare_view(_as_it_was(run, "running")))]
        case Status(status="paused"):
            pending = await as_when_asked(tenant, entry.waiting_for)
            then = replace(
                _as_it_was(run, "paused"),
                held=entry.held,
                has_effects=run.has_effects and line.seq == run.last_seq,
            )
            return [_event("run.paused", run, cause, run=await view(tenant, then, pending))]
        case Status():
            return [_event(f"run.{entry.status}", run, cause, run=await view(tenant, run))]
    return []


def _subject(wait: WaitRecord) -> Event:
    return {wait.type: (Approval if wait.type == "approval" else Question).from_record(wait)}


def _as_it_was(run: RunRecord, status: str) -> RunRecord:
    return replace(run, status=status, finish_reason=None, output=None, error=None, ended_at=None)


def _event(name: str, of: RunRecord, cause: str | None, /, **subject: Any) -> Event:
    ids = {"request_id": cause or of.request_id, "origin_request_id": of.request_id}
    return {"type": name, **ids, "run_id": of.id, "thread_id": of.thread_id, **subject}
