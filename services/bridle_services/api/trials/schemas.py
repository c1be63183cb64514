from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, Field, HttpUrl

from bridle import Brand, Effect
from bridle_infra.dns_lookups import RecordType
from bridle_services.api.runs.schemas import Usage
from bridle_services.api.shapes import MOST_INLINE_BYTES, Body, Failure, Label, ModelName, Reply

_File = Annotated[Base64Bytes, Field(max_length=MOST_INLINE_BYTES)]
_Records = Annotated[list[Annotated[str, Field(max_length=4096)]], Field(max_length=100)]
_Zone = Annotated[dict[RecordType, _Records], Field(max_length=20)]
Files = Annotated[dict[Label, _File], Field(max_length=10, description="By file name, in base64.")]


class NewTrial(Body):
    agent: Label
    input: str = Field(min_length=1, max_length=100_000)
    model: ModelName | None = Field(None, description="By default the agent's first. It has no fallback.")
    brand: Brand = Field(Brand(), description="It stands in for the tenant's.")
    datasets: Files = {}
    documents: Files = {}
    pages: dict[HttpUrl, _File] = Field({}, max_length=100, description="All of the web that it sees.")
    dns: dict[Label, _Zone] = Field({}, max_length=100, description="Likewise, by name.")


class TrialCall(Reply):
    tool: str
    effect: Effect | None = Field(description="Null if the agent has no such tool.")
    arguments: dict[str, Any]
    result: str | None = Field(description="Null if the trial ended before the call could run.")
    is_error: bool


class Trial(Reply):
    id: str
    agent: str
    model: str
    status: Literal["completed", "paused", "failed"] = Field(
        description="`paused` where a run would wait for a person. A trial ends there."
    )
    output: str | None
    calls: list[TrialCall]
    usage: Usage
    duration_ms: int
    error: Failure | None
    created_at: datetime
