from datetime import date, datetime
from typing import Literal

from pydantic import Field

from bridle_services.api.paging import Page
from bridle_services.api.shapes import Cost, Reply

Group = Literal["day", "tenant", "agent", "model", "user", "purpose"]


class UsageSum(Reply):
    calls: int = Field(description="Every attempt, side calls and failures included.")
    failed_calls: int
    repeated_calls: int = Field(description="Attempts at an answer after a step's first, such as retries.")
    estimated_calls: int = Field(description="Those whose tokens the provider did not report.")
    unpriced_calls: int
    input_tokens: int = Field(description="Cached ones included.")
    cached_tokens: int
    output_tokens: int
    cost: Cost | None = Field(description="Null if any call is unpriced.")
    known_cost: Cost = Field(description="Of the calls that have a price.")
    currency: str = "USD"
    duration_ms: int = Field(description="Of all the calls together.")
    first_token_ms: int = Field(description="Until the first output, of all the calls together.")
    first_token_calls: int = Field(description="Those that had a first output.")
    tokens_saved: int = Field(description="An estimate of the input that filtering tools saved.")


class UsageGroup(UsageSum):
    """The fields that it is not grouped by are null."""

    day: date | None = None
    tenant_id: str | None = None
    agent: str | None = None
    model: str | None = None
    user: str | None = None
    purpose: str | None = None
    platform: bool = Field(description="Whether the calls used the operator's key.")


class UsageTotals(Reply):
    own: UsageSum = Field(description="On the tenant's own keys.")
    platform: UsageSum = Field(description="On the operator's keys.")


class UsageReport(Page[UsageGroup]):
    time_zone: str
    totals: UsageTotals = Field(description="Of all pages.")


class UsageRecord(Reply):
    """One attempt at one model."""

    id: str
    created_at: datetime = Field(description="When it was stored, which is after it ended.")
    run_id: str | None
    trial_id: str | None
    agent: str | None
    user: str | None
    model: str
    purpose: str
    platform: bool = Field(description="Whether it used the operator's key.")
    input_tokens: int = Field(description="Cached ones included.")
    cached_tokens: int
    output_tokens: int
    cost: Cost | None = Field(description="Null if the model's price is unknown.")
    currency: str = "USD"
    estimated: bool
    duration_ms: int
    error_code: str | None
