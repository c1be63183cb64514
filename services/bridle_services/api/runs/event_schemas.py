"""The events' shapes, for the OpenAPI document. Streams write plain dicts, and a test compares the two."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, RootModel

from bridle_infra.notices import webhooks
from bridle_services.api.approvals.schemas import Approval
from bridle_services.api.questions.schemas import Question
from bridle_services.api.runs.schemas import Run
from bridle_services.api.shapes import Reply
from bridle_services.api.threads.schemas import Message


class TextDeltaEvent(Reply):
    type: Literal["text.delta"]
    message_id: str
    text: str = Field(description="To append.")


class TextSnapshotEvent(Reply):
    type: Literal["text.snapshot"]
    message_id: str
    text: str = Field(description="It replaces what you hold of this message.")


class TextResetEvent(Reply):
    """A failed attempt, whose text you drop."""

    type: Literal["text.reset"]
    message_id: str


class _OfRun(Reply):
    run_id: str
    thread_id: str
    request_id: str = Field(description="The request that caused this event.")
    origin_request_id: str = Field(description="The request that started the run.")


class RunEvent(_OfRun):
    type: Literal["run.started", "run.paused", "run.resumed", "run.completed", "run.failed", "run.cancelled"]
    run: Run


class ToolCalledEvent(_OfRun):
    type: Literal["tool.called"]
    message_id: str
    call_id: str
    tool: str
    arguments: dict[str, Any]


class ToolProgressEvent(_OfRun):
    """Live only, and never replayed."""

    type: Literal["tool.progress"]
    call_id: str
    text: str
    done: int | None
    total: int | None


class ToolFinishedEvent(_OfRun):
    type: Literal["tool.finished"]
    call_id: str
    tool: str
    result: str
    is_error: bool


class ApprovalEvent(_OfRun):
    type: Literal["approval.requested", "approval.decided"]
    approval: Approval


class QuestionEvent(_OfRun):
    type: Literal["question.asked", "question.answered"]
    question: Question


class MessageEvent(_OfRun):
    type: Literal["message.added", "message.refused"]
    message: Message


class StateEvent(_OfRun):
    type: Literal["state.changed"]
    kind: str
    data: dict[str, Any]


class HandoffEvent(_OfRun):
    type: Literal["agent.handed_off"]
    agent: str
    previous: str


class ThreadPauseEvent(_OfRun):
    type: Literal["thread.paused", "thread.resumed"]
    by: str | None


class RewindEvent(_OfRun):
    """Drop this message and all after it."""

    type: Literal["thread.rewound"]
    message_id: str


class Event(RootModel[Any]):
    """The `data` of one server-sent event, whose name is its `type`. Skip a type that you do not know."""

    root: Annotated[
        TextDeltaEvent
        | TextSnapshotEvent
        | TextResetEvent
        | RunEvent
        | ToolCalledEvent
        | ToolProgressEvent
        | ToolFinishedEvent
        | ApprovalEvent
        | QuestionEvent
        | MessageEvent
        | StateEvent
        | HandoffEvent
        | ThreadPauseEvent
        | RewindEvent,
        Field(discriminator="type"),
    ]


class WebhookSubject(BaseModel):
    tenant_id: str
    run_id: str | None = None
    thread_id: str | None = None
    run: Run | None = None
    approval: Approval | None = None
    question: Question | None = None
    url: str | None = Field(None, description="The page of a pending approval.")

    model_config = ConfigDict(extra="allow")


class WebhookEvent(BaseModel):
    """Signed as Standard Webhooks specifies."""

    type: webhooks.WebhookEvent | Literal["webhook.test"]
    timestamp: datetime
    request_id: str
    origin_request_id: str | None = None
    data: WebhookSubject
