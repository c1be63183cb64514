"""An uploaded file's tables, with their totals."""

import gc
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Any

import msgspec

from bridle_infra.datasets.building import finished
from bridle_infra.datasets.choices import Choices
from bridle_infra.datasets.dataset import Part, Upload
from bridle_infra.datasets.engine import Engine, engine, quoted
from bridle_infra.datasets.reading.files import MOST_TABLES, sheets_of, too_many_tables
from bridle_infra.datasets.reading.frame import Field, Frame
from bridle_infra.datasets.reading.framing import frame_of
from bridle_infra.datasets.reading.headers import is_marked, slug, unique
from bridle_infra.datasets.reading.layout import Block, blocks_of
from bridle_infra.datasets.reading.opt_outs import OPT_OUTS, opt_outs_beside, opt_outs_in
from bridle_infra.datasets.reading.products import completed
from bridle_infra.datasets.reading.total_rows import summed
from bridle_infra.datasets.table import About, Column, Table
from bridle_infra.refusal import Refusal

MOST_SET_ASIDE = 10_000

_COUNTS = {
    "orders": {"orders": "count(DISTINCT order_id)"},
    "contacts": {
        "subscribed": "count(DISTINCT email) FILTER (NOT suppressed)",
        "suppressed": "count(DISTINCT email) FILTER (suppressed)",
    },
}
_RESERVED = """SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'
    UNION SELECT unnest(['main', 'memory', 'system', 'temp', 'information_schema', 'pg_catalog'])"""


def read_upload(filename: str, content: bytes, name: str | None, choices: Choices) -> Upload:
    """Raises `Refusal`. It is heavy and its input is untrusted, so call it in a process apart."""
    gc.disable()  # Otherwise the collector walks the growing list of rows again and again.
    try:
        return _read(filename, content, name, choices)
    finally:
        gc.enable()


def _read(filename: str, content: bytes, name: str | None, choices: Choices) -> Upload:
    if not content.strip():
        raise Refusal("empty_file", f"{filename} is empty. Export it again.")
    sheets, skipped = sheets_of(filename, content, choices)
    frames: list[Frame] = []
    opted_out: list[tuple[str, str]] = []
    for sheet in sheets:
        for block in blocks_of(sheet, choices):
            untouched = replace(block, set_aside=[])
            if frame := _framed(block, choices):
                frames.append(frame)
                opted_out += opt_outs_beside(frame, untouched, choices)
            if len(frames) > MOST_TABLES:
                raise too_many_tables()
    if not frames:
        cause = f"below line {choices.header_line}" if choices.header_line else "of data"
        raise Refusal("empty_file", f"{filename} has no rows {cause}. Check the report's dates and filters.")
    set_aside = [row for frame in frames for row in sorted(frame.set_aside, key=lambda row: row.line)]
    frames = completed(frames)
    opted_out += [pair for frame in frames if frame.kind == "contacts" for pair in opt_outs_in(frame)]
    opt_outs = {status: [email for email, its in opted_out if its == status] for status in OPT_OUTS}
    if skipped:
        frames[0].warnings.append(
            f"These files are not tables, and were skipped: {', '.join(skipped)[:300]}."
        )
    with engine() as database:
        reserved = [word for (word,) in database.all(_RESERVED)]
        parts: list[tuple[Part, bytes]] = []
        for frame in frames:
            table = _table(database, frame, choices)
            about = About(**{field: getattr(table, field) for field in About.__struct_fields__})
            part_name = unique(slug(frame.name, "rows"), [part.name for part, _ in parts])
            parts.append((Part(part_name, about, totals_of(database, about, summed(frame))), table.parquet))
    name = slug(name or PurePosixPath(filename).stem, "dataset")
    name = f"{name}_data" if name in reserved else name
    return Upload(name, filename, len(content), parts, set_aside[:MOST_SET_ASIDE], len(set_aside), opt_outs)


def _framed(block: Block, choices: Choices) -> Frame | None:
    untouched = replace(block, set_aside=list(block.set_aside))
    frame = frame_of(block, choices)
    # Outside Shopify's layout, a repeated order's amounts may be those of its lines, which must all count.
    if frame and frame.kind == "orders" and not choices.kind and not is_marked("orders", block.headers):
        orders = frame.cells("order_id")
        if len(set(orders)) < len(orders):
            return frame_of(untouched, replace(choices, kind="table"))
    return frame


def _table(database: Engine, frame: Frame, choices: Choices) -> Table:
    columns = tuple(Column(each.name, each.type, each.header) for each in frame.fields.values())
    database.create(columns, [each.cells for each in frame.fields.values()])
    previous = frame.previous_period or (None, None)
    blank = Table(
        kind=frame.kind,
        source=frame.place,
        columns=columns,
        rows=0,
        currencies=(frame.currency,) if frame.currency else (),
        previous_start=previous[0],
        previous_end=previous[1],
        warnings=tuple(frame.warnings),
        parquet=b"",
    )
    table = finished(database, blank)
    stated = (choices.start, choices.end) if choices.start and choices.end else frame.period
    if days := [day for day in (*(stated or ()), table.start, table.end) if day]:
        table = msgspec.structs.replace(table, start=min(days), end=max(days))
    return table


def totals_of(database: Engine, about: About, columns: Sequence[Column | Field]) -> dict[str, Any]:
    """Amounts in several currencies are summed for each, under `by_currency`."""
    mixed = len(about.currencies) > 1
    sums = {each.name: f"sum({quoted(each.name)})" for each in columns}
    apart = [each.name for each in columns if mixed and (each.type == "money" or about.kind == "table")]
    together = _COUNTS.get(about.kind, {}) | {name: sql for name, sql in sums.items() if name not in apart}
    totals = (
        _named(together, database.all(f"SELECT {', '.join(together.values())} FROM t")[0]) if together else {}
    )
    if apart:
        listed = ", ".join(sums[name] for name in apart)
        sql = f"SELECT currency, {listed} FROM t GROUP BY 1 ORDER BY 1 LIMIT 200"
        totals["by_currency"] = {code or "unknown": _named(apart, row) for code, *row in database.all(sql)}
    return totals


def _named(names: Any, row: Any) -> dict[str, Any]:
    return {
        name: f"{sum_:f}" if isinstance(sum_, Decimal) else sum_
        for name, sum_ in zip(names, row, strict=True)
    }
