"""What the budgets that Bridle has enabled or raised may spend in a month, held against the tenant's cap."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated

from msgspec import Struct, field
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from bridle import ToolError
from bridle_infra.amounts import Amount

_ZERO = Decimal(0)

_Cap = Annotated[
    Amount, Field(ge=0, le=10**15, decimal_places=4), PlainSerializer(lambda cap: f"{cap:f}", str)
]


class SpendCaps(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    monthly: dict[Annotated[str, Field(pattern="^[A-Z]{3}$")], _Cap] = Field(
        {},
        max_length=200,
        description="By currency. In one that is not listed, nothing is enabled or raised.",
    )


@dataclass(frozen=True)
class WorstCase:
    day: Decimal = _ZERO
    month: Decimal = _ZERO

    def __add__(self, other: "WorstCase") -> "WorstCase":
        return WorstCase(self.day + other.day, self.month + other.month)

    def __or__(self, other: "WorstCase") -> "WorstCase":
        return WorstCase(max(self.day, other.day), max(self.month, other.month))


@dataclass(frozen=True)
class Stake:
    """What a change does to one budget. With `counts`, it enables or raises it."""

    id: str
    name: str
    before: WorstCase
    after: WorstCase
    counts: bool
    ends: date | None = None


class Entry(Struct):
    """A counted budget. Before `since` it may have spent `accrued` this month, and from then on `rate`.

    It never holds more than `peak`, the month's worst case at the highest that it has been this month.
    """

    name: str
    rate: WorstCase
    since: date
    held: Decimal
    peak: Decimal
    accrued: Decimal = _ZERO
    ends: date | None = None
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def running_since(cls, first: date, name: str, rate: WorstCase) -> "Entry":
        return cls(name, rate, first, held=rate.month, peak=rate.month)

    def begin_month(self, first: date) -> None:
        self.since, self.held, self.peak, self.accrued = first, self.rate.month, self.rate.month, _ZERO

    def change(self, stake: Stake, today: date) -> None:
        """Pausing or lowering frees only what cannot have been spent already, and never holds more."""
        so_far = self.rate | stake.before  # Someone may have raised it at the vendor.
        self.accrued += so_far.day * (max((today - self.since).days, 0) + 1)
        self.peak = max(self.peak, so_far.month, stake.after.month)
        most = self.peak if stake.after.month > so_far.month else max(self.held, so_far.month)
        self.held = min(most, self.accrued + stake.after.month)
        self.name, self.rate, self.since, self.ends = stake.name, stake.after, today, stake.ends


class Turn(Struct):
    """The one change that is under way in an account, and what it has reserved."""

    holder: str
    until: datetime
    reserved: tuple[Stake, ...] = ()


class Book(Struct):
    """One currency's. It is stored as JSON, so a new field needs a default."""

    entries: dict[str, Entry] = {}
    turns: dict[str, Turn] = {}

    def bring_up_to(self, now: datetime) -> None:
        """What still runs counts again in a new month. A change that never ended may have happened."""
        first = now.date().replace(day=1)
        for id, entry in list(self.entries.items()):
            if entry.since >= first:
                continue
            if entry.rate.month and (entry.ends or first) >= first:
                entry.begin_month(first)
            else:
                del self.entries[id]
        for account, turn in list(self.turns.items()):
            if turn.until <= now:
                self.record_unsure(self.turns.pop(account).reserved, now.date())

    def record(self, stakes: Sequence[Stake], today: date) -> None:
        for stake in stakes:
            if stake.counts and stake.id not in self.entries:
                self.entries[stake.id] = Entry.running_since(today.replace(day=1), stake.name, stake.before)
            if stake.id in self.entries:
                self.entries[stake.id].change(stake, today)

    def record_unsure(self, stakes: Sequence[Stake], today: date) -> None:
        """For a change that may not have happened, or may have been replaced since. It frees nothing."""
        for stake in stakes:
            if stake.counts:
                rate = self.entries[stake.id].rate if stake.id in self.entries else WorstCase()
                self.record([replace(stake, after=stake.after | rate)], today)

    def counted(self, today: date, more: Sequence[Stake] = ()) -> dict[str, Entry]:
        """The entries as they would be if every change under way, and `more`, went through."""
        coming = Book({id: copy(entry) for id, entry in self.entries.items()})
        coming.record([*(stake for turn in self.turns.values() for stake in turn.reserved), *more], today)
        return coming.entries

    def held(self, today: date, more: Sequence[Stake] = ()) -> Decimal:
        return sum((entry.held for entry in self.counted(today, more).values()), _ZERO)

    def check(self, stakes: Sequence[Stake], caps: SpendCaps, currency: str, today: date) -> None:
        """Refuse what would pass the cap. What enables and raises nothing is never refused."""
        if not (counting := [stake for stake in stakes if stake.counts]):
            return
        if (cap := caps.monthly.get(currency)) is None:
            raise ToolError(
                f"There is no monthly spend cap for {currency}, so no budget in it can be enabled or raised. "
                f'An owner sets one with PUT /v1/spend-caps and {{"monthly": {{"{currency}": "AMOUNT"}}}}.'
            )
        if (total := self.held(today, counting)) > cap:
            raise ToolError(
                f"This would pass the monthly spend cap of {cap:f} {currency}: the month's worst case would "
                f"go from {self.held(today):f} to {total:f}. No approval can allow that. Spend less, "
                "or have an owner raise the cap with PUT /v1/spend-caps."
            )
