"""The statements of everyday work, and the scans in their plans.

A scan is any reading of rows that no index has narrowed to less than a tenant's history.
"""

import json
import re
import sqlite3
from contextlib import closing

import asyncpg

from bridle_infra.database.schema import metadata
from tests.support.client import campaign
from tests.support.provider import Call, Say

RECORDING = ("--agents", "tests.support.statements")

_FEW_ROWS_A_TENANT = {"tenants", "meters", "settings", "mailing_keys", "knowledge_upkeep"}
_FEW_ROWS = {"installation", "alembic_version"}
# These hold only what is under way, so they may be read whole.
_SMALL_INDEXES = {
    "one_run_per_slot",
    "waits_for_children",
    "notices_by_time",
    "effects_unknown",
    "tenants_forwarding",
}
_SMALL_BYTES = 10 * 8192
_LIMIT = "LIMIT ? OFFSET ?"
_HOURLY = "SELECT settings.tenant_id \n"  # Who has a retention period.
_TABLE_OF_ALIAS = {"children": "runs", "results": "journal"}


async def everyday_work(tenant, provider):
    """Turns, an approval and a cancel, and what a client reads meanwhile. It leaves one run paused."""
    link = {"url": "https://acme.example", "source": "google", "medium": "cpc", "campaign": "spring"}
    provider.script(Say("Hello."), Call(("build_utm_link", link)), Say("Here."))
    first = await tenant.run("ads")
    run = await tenant.run("ads", thread_id=first["thread_id"], headers={"Idempotency-Key": first["id"]})
    await tenant.events(run)
    await tenant.messages(run)
    await tenant.wait(await tenant.run("ads", background=True))
    provider.script(*[Call(("send_campaign_email", campaign("ann@reader.example")))] * 3)
    approved, cancelled, _ = [await tenant.run("email") for _ in range(3)]
    for path in ("approvals?status=pending", "threads", "runs", "runs?status=paused"):
        await tenant.get(f"/v1/{path}")
    await tenant.decide(approved["approvals"][0])
    await tenant.reaches(approved, "completed")
    await tenant.post(f"/v1/runs/{cancelled['id']}/cancel")
    await tenant.reaches(cancelled, "cancelled")


def recorded(server):
    """The SQL that a server with `RECORDING` has run, each with its number of parameters."""
    lines = (server.settings["data_dir"] / "statements").read_text().splitlines()
    return {sql: count for sql, count in map(json.loads, lines) if not sql.startswith(_HOURLY)}


async def scans(server, statements):
    """Each scan, with its statement."""
    explain = _postgres_reads if server.settings.get("database_url") else _sqlite_reads
    return [
        f"{table} by {index or 'no index'} on {sorted(columns)}, in: {' '.join(sql.split())}"
        async for sql, table, index, columns, paged in explain(server, statements)
        if _is_scan(table, index, columns, paged)
    ]


def _is_scan(table, index, columns, paged):
    """A `paged` read goes through an index in order, and stops when it has enough."""
    if table in _FEW_ROWS or index in _SMALL_INDEXES or columns - {"tenant_id"}:
        return False
    return not (columns and (paged or table in _FEW_ROWS_A_TENANT))


async def _sqlite_reads(server, statements):
    with closing(sqlite3.connect(server.settings["data_dir"] / "bridle.db")) as connection:
        for sql, count in statements.items():
            steps = connection.execute(f"EXPLAIN QUERY PLAN {sql}", [None] * count).fetchall()
            limited = {0} if sql.endswith(_LIMIT) else set()
            limited |= {at for at, *_, step in steps if step.startswith("LIST") and f"{_LIMIT})" in sql}
            limited -= {parent for _, parent, _, step in steps if "ORDER BY" in step}
            for _, parent, _, step in steps:
                if not (read := re.match(r"(?:SCAN|SEARCH) (\w+)(?:.* INDEX (\w+))?", step)):
                    continue
                if (table := _TABLE_OF_ALIAS.get(read[1], read[1])) in metadata.tables:
                    columns = set() if "AUTOMATIC" in step else set(re.findall(r"(\w+)[=<>]", step))
                    yield sql, table, read[2], columns, parent in limited


async def _postgres_reads(server, statements):
    """The generic plans, which Bridle uses, and which cannot tell a large tenant from a small."""
    connection = await asyncpg.connect(server.settings["database_url"])
    try:
        await connection.execute("SET plan_cache_mode = force_generic_plan")
        for at, (sql, count) in enumerate(statements.items()):
            await connection.execute(f"PREPARE s{at} AS {sql}")
            arguments = f"({', '.join(['NULL'] * count)})" if count else ""
            [plan] = json.loads(await connection.fetchval(f"EXPLAIN (FORMAT JSON) EXECUTE s{at}{arguments}"))
            for table, index, *rest in _reads_in(plan["Plan"]):
                # A table of a few pages is rightly read whole. SQLite's plans show if it lacks an index.
                if index or await connection.fetchval(f"SELECT pg_relation_size('{table}')") > _SMALL_BYTES:
                    yield sql, table, index, *rest
    finally:
        await connection.close()


def _reads_in(node, table=None, paged=False):
    kind, table = node["Node Type"], node.get("Relation Name", table)
    if kind in ("Seq Scan", "Index Scan", "Index Only Scan", "Bitmap Index Scan"):
        columns = set(re.findall(r"\((\w+) [=<>]", node.get("Index Cond", "")))
        index = node.get("Index Name")
        # With no condition on its first column, an index is read whole.
        yield table, index, columns if index and _first_column(table, index) in columns else set(), paged
    for inner in node.get("Plans", ()):
        streams = kind == "Limit" or (paged and kind in ("Nested Loop", "Result"))
        yield from _reads_in(inner, table, streams and inner["Parent Relationship"] == "Outer")


def _first_column(table, index):
    declared = metadata.tables[table]
    return (
        next((each for each in declared.indexes if each.name == index), declared.primary_key).columns[0].name
    )
