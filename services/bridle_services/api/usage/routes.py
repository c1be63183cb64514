"""What models were used, by whom, and at what cost."""

import asyncio
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import AsyncIterator, Sequence
from datetime import timedelta
from typing import Annotated

import msgspec
from fastapi import Query
from fastapi.responses import StreamingResponse
from pydantic import BeforeValidator

from bridle.ids import ID_PATTERN
from bridle_infra.database.engine import Row
from bridle_infra.spreadsheet import BYTE_ORDER_MARK, as_csv
from bridle_services.api.auth import Anyone, Caller, Viewer
from bridle_services.api.paging import DEFAULT_LIMIT, Limit, Page, bad_cursor
from bridle_services.api.route import router
from bridle_services.api.usage.schemas import Group, UsageGroup, UsageRecord, UsageReport, UsageTotals
from bridle_services.api.usage.selection import EPOCH, Selected, Selection
from bridle_services.api.usage.sums import Key, add_up, described, total

routes = router("usage")

_EXPORT_PAGE = 2000
_MICROSECOND = timedelta(microseconds=1)
_COLUMNS = list(UsageRecord.model_fields)

_Groups = Annotated[
    list[Group],
    BeforeValidator(lambda given: [name.strip() for each in given for name in each.split(",") if name]),
    Query(description="Repeat it, or separate several with commas. Empty gives only the totals by key."),
]


@routes.get("/usage")
async def get_usage(
    caller: Anyone,
    wanted: Selected,
    group_by: _Groups = ["day"],  # noqa: B006  FastAPI copies it.
    limit: Limit = DEFAULT_LIMIT,
    cursor: Annotated[str, Query(max_length=8000)] = "",
) -> UsageReport:
    """Tokens and cost, in the order of `group_by`. The admin sees every tenant's unless it names one."""
    fields = [*dict.fromkeys("tenant_id" if name == "tenant" else name for name in group_by), "platform"]
    after = _read_cursor(cursor) if cursor else []
    usage = caller.tenant.usage if caller.tenant.id else caller.platform.store.usage
    groups = await add_up(usage, wanted, fields)
    return await asyncio.to_thread(_report, groups, fields, after, limit, wanted.zone.key)


def _report(
    groups: dict[Key, Row], fields: list[str], after: list[str], limit: int, zone: str
) -> UsageReport:
    keys = sorted((key for key in groups if _place(key) > after), key=_place)
    own, platform = (total(groups[key] for key in groups if key[-1] is each) for each in (False, True))
    last = urlsafe_b64encode(msgspec.json.encode(_place(keys[limit - 1]))) if keys[limit:] else None
    return UsageReport(
        data=[
            UsageGroup(**dict(zip(fields, key, strict=True)), **described(groups[key]))
            for key in keys[:limit]
        ],
        next_cursor=last.decode() if last else None,
        time_zone=zone,
        totals=UsageTotals.model_validate({"own": own, "platform": platform}),
    )


def _place(key: Key) -> list[str]:
    return ["" if value is None else str(value) for value in key]


def _read_cursor(cursor: str) -> list[str]:
    try:
        return msgspec.json.decode(urlsafe_b64decode(cursor), type=list[str])
    except ValueError:
        raise bad_cursor() from None


@routes.get("/usage/records")
async def list_usage_records(
    caller: Viewer,
    wanted: Selected,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Annotated[str, Query(pattern=f"^([0-9]{{1,17}}-call_{ID_PATTERN})?$")] = "",
) -> Page[UsageRecord]:
    """Single calls, oldest first."""
    microseconds, _, after = cursor.partition("-")
    place = max((EPOCH + int(microseconds or 0) * _MICROSECOND, after), (wanted.start, ""))
    rows = await caller.tenant.usage.records(*place, wanted.end, wanted.only, limit + 1)
    last = rows[limit - 1] if rows[limit:] else None
    return Page(
        data=[UsageRecord(**_record(row)) for row in rows[:limit]],
        next_cursor=f"{(last['created_at'] - EPOCH) // _MICROSECOND}-{last['id']}" if last else None,
    )


@routes.get(
    "/usage/records.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}}
)
async def export_usage_records(caller: Viewer, wanted: Selected) -> StreamingResponse:
    """Every matching call, oldest first."""
    headers = {"Content-Disposition": 'attachment; filename="usage.csv"'}
    return StreamingResponse(_export(caller, wanted), headers=headers, media_type="text/csv")


async def _export(caller: Caller, wanted: Selection) -> AsyncIterator[str]:
    place = wanted.start, ""
    yield BYTE_ORDER_MARK + as_csv([_COLUMNS])
    while rows := await caller.tenant.usage.records(*place, wanted.end, wanted.only, _EXPORT_PAGE):
        place = rows[-1]["created_at"], rows[-1]["id"]
        yield await asyncio.to_thread(_as_csv, rows)


def _as_csv(rows: Sequence[Row]) -> str:
    return as_csv([record[name] for name in _COLUMNS] for record in map(_record, rows))


def _record(row: Row) -> Row:
    owner = row["run_id"] or None
    run_id, trial_id = (None, owner) if owner and owner.startswith("trial_") else (owner, None)
    return {**row, "run_id": run_id, "trial_id": trial_id, "currency": "USD", "error_code": row["error"]}
