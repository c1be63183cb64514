"""Customers by recency, frequency and spend, and a segment as an email audience."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from bridle import Effect, Run, ToolError, tool
from bridle_agents.tools.analysis import Figures, Listing, analyse, opened
from bridle_agents.tools.analysis.figures import amount, percent, ratio, rounded, unit_price
from bridle_agents.tools.analysis.periods import length, span, today
from bridle_agents.tools.analysis.reading import Data, Row
from bridle_agents.tools.brevity import clip, tally
from bridle_agents.tools.lifecycle.orders import order_table, read_orders
from bridle_infra.datasets import Source, Table
from bridle_infra.store.audiences import Audiences

Segment = Literal["at_risk_high_value", "at_risk", "new", "one_time", "champions", "loyal", "lost"]
ActiveDays = Annotated[
    int | None, Field(ge=1, le=1095), "Customers lapse after this many days. By default, from the orders."
]

# In the order in which to act on them.
_NEXT_STEPS: dict[Segment, str] = {
    "at_risk_high_value": "win back first, personally",
    "at_risk": "win back",
    "new": "earn the second order",
    "one_time": "remind, with a reason to return",
    "champions": "reward; ask for referrals",
    "loyal": "cross-sell",
    "lost": "try once, then mail less",
}
_LOST_AFTER = 3
_USUAL_ACTIVE_DAYS = 90
_FEWEST_GAPS = 20
_STALE_DAYS = 7


@tool
async def segment_customers(run: Run, active_days: ActiveDays = None, source: Source = None) -> Figures:
    """Segment customers by RFM from their orders: who is new, loyal, at risk of churn or due a win-back."""
    table = await order_table(run, source)
    return await analyse(run, _segments, table, active_days, today(run, table))


@tool(effect=Effect.WRITE)
async def save_segment(
    run: Run,
    segments: Annotated[list[Segment], Field(min_length=1, max_length=7)],
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)],
    active_days: ActiveDays = None,
    source: Source = None,
) -> Figures:
    """Save customer segments as an email audience, with only those who accept marketing. It sends nothing."""
    table = await order_table(run, source)
    if not table.has("email", "accepts_marketing"):
        raise ToolError(
            f"{table.source} does not say who may be mailed. Export it with Email and Accepts Marketing."
        )
    figures = await analyse(run, _members, table, active_days, today(run, table), segments)
    audiences, origin = run.use(Audiences), f"{', '.join(segments)} of {table.source}, as of {table.end}"
    audience, found = await audiences.save(name, figures.pop("members"), origin)
    return figures | {
        "audience_id": audience.id,
        "size": audience.size,
        "suppressed": await audiences.suppressed(audience.id),
        "fields": audience.fields,
        **({"invalid": tally([clip(text) for text, _ in found.invalid], 3)} if found.invalid else {}),
    }


def _read_customers(data: Data, table: Table, active_days: int | None, now: date) -> tuple[int, list[str]]:
    """Make `customers`, and give the days for which they count as active, and notes."""
    notes, as_of = [read_orders(data, table)], span(table)[1]
    if not active_days:
        gaps = data.one(
            """SELECT count(*) AS count, quantile_disc(gap, 0.75) AS days FROM (
            SELECT day - lag(day) OVER (PARTITION BY customer ORDER BY day) AS gap FROM sales)
            WHERE gap > 0"""
        )
        known = gaps["count"] >= _FEWEST_GAPS
        active_days = min(max(gaps["days"], 30), 365) if known else _USUAL_ACTIVE_DAYS
        notes.append(
            f"Three in four repeat orders came within {gaps['days']} days, which sets active_days."
            if known
            else "There are too few repeat orders to learn active_days from, so it is a guess."
        )
    # Consent is the customer's last word, on any order. Of two at the same moment, a no wins.
    data.keep(
        "customers",
        f"""WITH bought AS (
            SELECT customer, count(*) AS orders, sum(net) AS spend, $as_of - max(day) AS days_since,
                max(day) AS last_order, arg_max(order_id, (moment, line)) AS last_order_id
            FROM sales GROUP BY customer),
        said AS (
            SELECT customer, max(email) AS email, arg_max(consents, (moment, NOT consents)) AS consents
            FROM placed GROUP BY customer),
        ranked AS (SELECT *, percent_rank() OVER (ORDER BY spend) >= 0.8 AS is_top FROM bought)
        SELECT *, consents AND email IS NOT NULL AS mailable, CASE
            WHEN days_since > {_LOST_AFTER} * $active THEN 'lost'
            WHEN days_since > $active AND is_top THEN 'at_risk_high_value'
            WHEN days_since > $active THEN if(orders > 1, 'at_risk', 'one_time')
            WHEN orders = 1 THEN 'new'
            ELSE if(is_top, 'champions', 'loyal') END AS segment
        FROM ranked JOIN said USING (customer)""",
        as_of=as_of,
        active=active_days,
    )
    if length(table) <= _LOST_AFTER * active_days:
        notes.append(
            f"The orders span only {length(table)} days, so earlier customers and orders are unseen."
        )
    if (now - as_of).days > _STALE_DAYS:
        notes.append(f"The orders end {(now - as_of).days} days ago. Upload newer ones before a win-back.")
    return active_days, notes


def _segments(table: Table, active_days: int | None, now: date) -> Figures:
    with opened(t=table) as data:
        active_days, notes = _read_customers(data, table, active_days, now)
        segments = data.rows(
            """SELECT segment, count(*) AS customers, count(*) FILTER (mailable) AS mailable,
            sum(spend) AS revenue, sum(orders) AS orders, median(days_since) AS days
            FROM customers GROUP BY 1"""
        )
        # An order's number finds the customer in the shop, and keeps addresses out of a model's reach.
        customers = data.rows(
            """SELECT segment, last_order_id, last_order, orders, spend, mailable FROM customers
            ORDER BY list_position($order, segment), spend DESC, last_order_id""",
            order=list(_NEXT_STEPS),
        )
    revenue = sum(row["revenue"] for row in segments)

    def as_row(row: Row) -> Row:
        return {name: row[name] for name in ("segment", "customers", "mailable")} | {
            "revenue": amount(row["revenue"], table.currency),
            "revenue_percent": percent(row["revenue"], revenue),
            "orders_each": rounded(ratio(row["orders"], row["customers"]), 1),
            "order_value": unit_price(row["revenue"], row["orders"], table.currency),
            "median_days_since": round(row["days"]),
            "next_step": _NEXT_STEPS[row["segment"]],
        }

    return {
        "as_of": table.end,
        "active_days": active_days,
        "lost_after_days": _LOST_AFTER * active_days,
        "segments": Listing(
            sorted(segments, key=lambda row: list(_NEXT_STEPS).index(row["segment"])), as_row
        ),
        "customers": Listing(customers, shown=0),
        "notes": [
            *notes,
            "High value and champions are the top fifth by spend.",
            ""
            if table.has("accepts_marketing")
            else "Nobody is mailable: the export lacks Accepts Marketing.",
        ],
    }


def _members(table: Table, active_days: int | None, now: date, segments: list[Segment]) -> Figures:
    with opened(t=table) as data:
        active_days, notes = _read_customers(data, table, active_days, now)
        data.keep("chosen", "FROM customers WHERE list_contains($segments, segment)", segments=segments)
        size = data.one("SELECT count(*) AS size FROM chosen")["size"]
        members = data.rows("SELECT email, segment, orders, last_order FROM chosen WHERE mailable")
    if not members:
        raise ToolError(
            f"Nothing was saved: of {size} customers in {', '.join(segments)}, none accepts marketing."
        )
    return {
        "active_days": active_days,
        "customers": size,
        "without_consent": size - len(members),
        "members": members,
        "notes": notes,
    }
