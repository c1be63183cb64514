from datetime import datetime
from typing import Annotated, Self

from msgspec.structs import asdict
from pydantic import AfterValidator, Field, model_validator

from bridle_infra.connectors import parse_address
from bridle_infra.erasure.mentions import is_distinctive
from bridle_infra.store.erasure.records import MOST_LISTED, ErasureRecord, Kind, Status
from bridle_services.api.shapes import Body, Label, Person, Reply

_ELSEWHERE = (
    "Backups, exports, and whatever went to model providers, mail servers, webhooks and other services.",
    "Unused space in the files of PostgreSQL, or of SQLite above 64 MiB, until the operator vacuums them.",
)
_BEYOND_REACH = {
    "thread": [*_ELSEWHERE, "Audiences, crawls and documents that it saved or used, which are the tenant's."],
    "person": [
        *_ELSEWHERE,
        "Images, and text that has none of the given addresses or names whole, such as a paraphrase.",
        "What is added from now on.",
    ],
    "tenant": [*_ELSEWHERE],
}


def _distinctive(name: str) -> str:
    if not is_distinctive(name := " ".join(name.split())):
        raise ValueError("could be anybody, and would be erased everywhere. Give a whole name or number")
    return name


_Mailbox = Annotated[str, Field(max_length=320), AfterValidator(lambda text: parse_address(text).mailbox)]


class ErasedPerson(Body):
    user: Person | None = Field(None, description="As keys, tokens and runs name them.")
    addresses: list[_Mailbox] = Field([], max_length=20, description="They are suppressed at once.")
    names: list[Annotated[Label, AfterValidator(_distinctive)]] = Field(
        [], max_length=20, description="Their full name, phone number and the like, as those are written."
    )

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if not (self.user or self.addresses or self.names):
            raise ValueError("needs a `user`, `addresses` or `names`")
        return self


class NewErasure(Body):
    thread_id: Label | None = Field(None, description="It may have been deleted already.")
    person: ErasedPerson | None = None

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if (self.thread_id is None) == (self.person is None):
            raise ValueError("give either `thread_id` or `person`, and not both")
        return self


class NewTenantErasure(Body):
    name: Label = Field(description="The tenant's name, so that a mistaken id erases nothing.")


class Remnant(Reply):
    place: str = Field(description="The kind of thing, such as `threads`, `runs` or `settings`.")
    id: str
    reason: str


class Erasure(Reply):
    """It never shows who the person was, so keep its id with their request."""

    id: str
    kind: Kind
    thread_id: str | None
    status: Status
    changed: dict[str, int] = Field(description="How many records were deleted or rewritten, by kind.")
    cancelled_runs: list[str]
    rewritten_threads: list[str] = Field(
        description="They mentioned the person, and may still describe them."
    )
    waiting_for: list[Remnant] = Field(description="It goes on by itself once these allow.")
    remaining: list[Remnant] = Field(description="What it found and will not change.")
    truncated: bool = Field(description=f"Whether one of those lists had more than {MOST_LISTED:,} items.")
    beyond_reach: list[str] = Field(description="What no erasure of this kind can search.")
    requested_by: str
    request_id: str
    created_at: datetime
    ended_at: datetime | None

    @classmethod
    def of(cls, record: ErasureRecord) -> "Erasure":
        fields = asdict(record) | asdict(record.progress) | {"beyond_reach": _BEYOND_REACH[record.kind]}
        return Erasure.model_validate(fields)
