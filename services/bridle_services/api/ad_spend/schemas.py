from datetime import datetime

from pydantic import Field

from bridle_services.api.shapes import Money, Reply


class CountedBudget(Reply):
    id: str
    name: str
    held: Money = Field(description="What it may spend, and may have spent, this month.")
    running: bool
    created_at: datetime = Field(description="When Bridle began to count it.")


class AdSpending(Reply):
    currency: str
    month: str
    cap: Money | None
    held: Money
    budgets: list[CountedBudget]
