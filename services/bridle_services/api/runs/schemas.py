from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from bridle_infra.database.engine import Row
from bridle_infra.store.billing import totals_of
from bridle_infra.store.effects import EffectStatus
from bridle_infra.store.records import RunStatus
from bridle_middleware.structured_output import OutputSchema
from bridle_services.api.approvals.schemas import Approval
from bridle_services.api.artifacts.schemas import Artifact
from bridle_services.api.effects.schemas import Effect
from bridle_services.api.questions.schemas import Question
from bridle_services.api.shapes import MOST_CHARACTERS, Body, Cost, Failure, Label, Metadata, ModelName, Reply
from bridle_services.api.threads.schemas import FilePart, ImagePart, TextPart

MOST_EFFECTS_SHOWN = 200

_Text = Annotated[str, Field(max_length=MOST_CHARACTERS)]
Parts = Annotated[
    list[Annotated[TextPart | ImagePart | FilePart, Field(discriminator="type")]], Field(max_length=32)
]


class Answering(Body):
    """How a run answers, whatever starts it."""

    output_schema: dict[str, Any] | None = Field(None, description="A JSON Schema that the answer must fit.")
    model: ModelName | None = Field(
        None, description="`provider/model`. The routed models are its fallbacks."
    )
    stream: bool = False
    background: bool = False
    user: Label | None = Field(None, description="Whom the run is for. By default, the key's holder.")
    metadata: Metadata = {}

    @field_validator("output_schema")
    @classmethod
    def _can_be_checked(cls, schema: dict[str, Any] | None) -> dict[str, Any] | None:
        if schema is not None:
            OutputSchema.of(schema)
        return schema

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.stream and self.background:
            raise ValueError(
                "choose `stream` or `background`. A background run streams at /v1/runs/{id}/events"
            )
        return self


class NewInput(Answering):
    input: Parts

    @field_validator("input", mode="before", json_schema_input_type=_Text | Parts)
    @classmethod
    def _text_is_one_part(cls, value: Any) -> Any:
        if not isinstance(value, str | list):
            raise ValueError("must be a string or a list of content parts")
        return [{"type": "text", "text": value}] if isinstance(value, str) else value

    @field_validator("input")
    @classmethod
    def _says_something(cls, parts: Parts) -> Parts:
        if sum(len(part.text) for part in parts if part.type == "text") > MOST_CHARACTERS:
            raise ValueError(f"must have at most {MOST_CHARACTERS:,} characters")
        if not (parts := [part for part in parts if part.type != "text" or part.text.strip()]):
            raise ValueError("must not be empty")
        return parts


class NewMessage(NewInput):
    if_busy: Literal["queue", "interrupt", "reject"] = Field(
        "queue", description="Join the thread's active run, cancel it first, or get a 409."
    )


class NewRun(NewMessage):
    thread_id: Label | None = Field(None, description="Without it, the run starts a thread.")
    thread_metadata: Metadata | None = Field(None, description="For a new thread. By default, the run's.")

    @model_validator(mode="after")
    def _thread_is_new(self) -> Self:
        if self.thread_id and self.thread_metadata is not None:
            raise ValueError("`thread_metadata` is for a new thread, so it cannot go with `thread_id`")
        return self


class Usage(Reply):
    input_tokens: int = Field(description="Cached ones included.")
    cached_tokens: int
    output_tokens: int
    cost: Cost | None = Field(description="Null if a model's price is unknown.")
    currency: str = "USD"
    estimated: bool = Field(description="Whether it is inexact: a provider reported none, or a node died.")

    @classmethod
    def of_calls(cls, calls: Sequence[Row]) -> Self:
        return cls(**{name.removeprefix("more_"): total for name, total in totals_of(calls).items()})


class ModelCall(Usage):
    """One attempt at one model."""

    id: str
    model: str
    purpose: str
    platform: bool = Field(description="Whether it used the operator's key.")
    duration_ms: int
    error_code: str | None = Field(validation_alias="error")
    created_at: datetime


class WaitingFor(Reply):
    type: Literal["approval", "question", "child", "time", "resume"]
    id: str = Field(description="Of the wait, or of the child's run, or of the thread to resume.")


class WaitingForTime(WaitingFor):
    until: datetime
    reason: str


class Run(Reply):
    id: str
    thread_id: str
    agent: str
    model: str | None = Field(description="The model that the request asked for, if any.")
    user: str
    request_id: str
    status: RunStatus
    finish_reason: Literal["answered", "refused", "limit", "length"] | None
    output: str | None
    structured_output: Any = Field(None, description="The output as JSON, if `output_schema` was given.")
    joined: bool = Field(False, description="In the reply to a message: whether it joined a run under way.")
    cancel_requested: bool
    parent_id: str | None = Field(description="For a subagent or a continuation, the run that started it.")
    approval_id: str | None = Field(description="For a continuation, the approval whose plan it carries on.")
    continued_in: list[str] = Field([], description="The runs that carry on those of its calls that wait.")
    waiting_for: list[WaitingForTime | WaitingFor] = []
    approvals: list[Approval] = Field([], description="The pending ones, its subagents' included.")
    questions: list[Question] = Field([], description="Likewise.")
    effects: list[Effect] = Field(
        [], description=f"At most {MOST_EFFECTS_SHOWN}, with any that are not done first."
    )
    artifacts: list[Artifact] = Field([], description="The files that it and its subagents made.")
    effect_counts: dict[EffectStatus, int] = {}
    usage: Usage = Field(description="Its subagents' included.")
    error: Failure | None
    metadata: dict[str, Any]
    created_at: datetime
    ended_at: datetime | None
