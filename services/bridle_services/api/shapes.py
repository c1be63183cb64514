"""The shapes that several features share."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

from fastapi import Depends, Path, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainSerializer, StringConstraints

from bridle.ids import ID_PATTERN
from bridle_services.api.problems import Problem

MOST_CHARACTERS = 1_000_000  # Of a message.
MOST_INLINE_BYTES = 16 << 20  # Of a body that may hold files in base64.

Label = Annotated[str, StringConstraints(min_length=1, max_length=200, strip_whitespace=True)]
SettingName = Annotated[str, Path(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
ModelName = Annotated[str, StringConstraints(min_length=1, max_length=300)]
Money = Annotated[Decimal, PlainSerializer(lambda amount: f"{amount:f}", str)]
Cost = Annotated[Money, AfterValidator(Decimal.normalize)]


def in_range(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("must be between the years 1970 and 9998")
    return moment


def _in_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(in_range), AfterValidator(_in_utc)]


def _not_reserved(user: str) -> str:
    if re.fullmatch(f"admin|key_{ID_PATTERN}", user):
        raise ValueError("is how threads name the admin or a key. Add a prefix, as in `user:admin`")
    return user


Person = Annotated[Label, AfterValidator(_not_reserved)]

_MetadataValue = Annotated[str, StringConstraints(max_length=500)] | bool | int | float | None
Metadata = Annotated[
    dict[Annotated[str, StringConstraints(max_length=64)], _MetadataValue], Field(max_length=32)
]


class Body(BaseModel):
    """A request's body. An unknown field is refused, since it is usually a misspelt one."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class Reply(BaseModel):
    model_config = ConfigDict(
        defer_build=True, from_attributes=True, json_schema_serialization_defaults_required=True
    )


class Failure(Reply):
    code: str
    message: str


class TestResult(Reply):
    """The result of trying a provider or a connection."""

    ok: bool
    error: Failure | None = None


async def metadata_filter(request: Request) -> dict[str, str]:
    """Reads `metadata.KEY=VALUE` from the query."""
    wanted = {name[9:]: value for name, value in request.query_params.items() if name.startswith("metadata.")}
    if len(wanted) > 32:
        raise Problem(422, "invalid_request", "Filter by at most 32 metadata keys, as metadata.KEY=VALUE.")
    return wanted


MetadataFilter = Annotated[dict[str, str], Depends(metadata_filter)]
