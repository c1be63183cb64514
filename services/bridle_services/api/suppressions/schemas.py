from datetime import datetime
from typing import Annotated

from pydantic import Field

from bridle_infra.store.suppressions import Reason, Source
from bridle_services.api.audiences.schemas import InvalidAddress
from bridle_services.api.shapes import Body, Reply


class NewSuppressions(Body):
    addresses: list[Annotated[str, Field(max_length=320)]] = Field(min_length=1, max_length=10_000)
    reason: Reason


class Suppressed(Reply):
    added: int = Field(description="Those that were not suppressed already.")
    invalid: int = Field(description="Texts that are no address. The rest were suppressed all the same.")
    invalid_addresses: list[InvalidAddress]


class Suppression(Reply):
    id: str
    address: str | None = Field(description="Null once the person has been erased. They stay suppressed.")
    reason: Reason
    source: Source
    created_at: datetime


class MailWebhook(Reply):
    url: str = Field(
        description="For the mail service's bounce and complaint webhook. It is shown only once."
    )
