from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from bridle_services.api.runs.schemas import ModelCall, Usage
from bridle_services.api.shapes import Reply
from bridle_services.api.threads.schemas import ToolCall


class LayerChange(Reply):
    """`before` and `after` are a setting, a number of items, or a text's length in characters."""

    layer: str
    what: str = Field(description="Such as `request.tools` or `result.text`.")
    before: bool | int | str | None
    after: bool | int | str | None


class ShownMessage(Reply):
    id: str
    role: Literal["user", "assistant", "tool"]
    form: Literal["stored", "rewritten", "summary", "added", "withheld"] = Field(
        description="How it relates to the thread. One that was set aside later is withheld, with no content."
    )
    notes: list[str] = Field([], description="Lines that layers put before the text.")
    text: str = ""
    images: int = 0
    tool_calls: list[ToolCall] = []


class ShownTool(Reply):
    name: str
    description: str
    parameters: dict[str, Any]


class LeftOut(Reply):
    """Adjoining messages of the thread that the model did not get."""

    reason: Literal["summarized", "replaced", "set_aside", "dropped"]
    first_message_id: str
    last_message_id: str
    message_count: int


class ShownRequest(Reply):
    """A request as it left the last layer."""

    model: str | None
    instructions: str
    tools: list[ShownTool]
    messages: list[ShownMessage]
    left_out: list[LeftOut]


class Step(Reply):
    id: str
    type: Literal["input", "model", "tool", "wait", "other"] = Field(
        description="`other` holds model calls whose step is unfinished or was lost, and those of previews."
    )
    agent: str | None = None
    created_at: datetime
    duration_ms: float | None = Field(None, description="Null if it has not ended, or is not known.")
    outcome: str | None = Field(
        None, description="done, waiting, stopped, handed_off, cancelled or failed; for a wait, its status."
    )
    ended_by: str | None = Field(None, description="The layer that ended it, or answered in its place.")
    error_code: str | None = None
    message_id: str | None = Field(None, description="Of the input or of the reply.")
    call_id: str | None = None
    tool: str | None = None
    waits_for: Literal["approval", "question", "child", "time"] | None = None
    summary_id: str | None = Field(None, description="Of the summary that was written during it.")
    usage: Usage
    model_calls: list[ModelCall] = []
    changes: list[LayerChange] = []
    shown: list[ShownRequest] | None = Field(None, description="One for each request that differed.")
