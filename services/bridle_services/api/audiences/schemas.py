from datetime import datetime

from fastapi import UploadFile
from pydantic import Field

from bridle_services.api.datasets.schemas import Encoding, SetAsideRow
from bridle_services.api.shapes import Body, Label, Reply

PROBLEMS_SHOWN = 100


class NewAudience(Body):
    file: UploadFile
    name: Label | None = Field(None, description="By default, the file's.")
    header_line: int | None = Field(None, ge=1)
    encoding: Encoding | None = None


class Audience(Reply):
    """It never gains a member. To add people, upload the list again."""

    id: str
    name: str
    source: str
    size: int = Field(description="Distinct valid addresses, the suppressed ones included.")
    fields: list[str] = Field(description="Its merge fields.")
    created_at: datetime


class AudienceInDetail(Audience):
    suppressed: int


class InvalidAddress(Reply):
    text: str
    reason: str


class UploadedAudience(AudienceInDetail):
    repeats: int
    without_consent: int = Field(description="Rows left out as pending, non-subscribed, archived or unknown.")
    invalid: int
    invalid_addresses: list[InvalidAddress] = Field(description=f"The first {PROBLEMS_SHOWN}.")
    rows_set_aside: int = Field(description="Rows that could not be read as a contact.")
    set_aside: list[SetAsideRow] = Field(description=f"The first {PROBLEMS_SHOWN}.")
    warnings: list[str]


class AudienceMember(Reply):
    id: str
    address: str
    fields: dict[str, str]
    suppressed: bool
    created_at: datetime = Field(description="That of its audience.")
