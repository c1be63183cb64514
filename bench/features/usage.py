"""Usage reports over a month of model calls."""

from bench.features.lab import Case

_MOMENT = {
    "sqlite": "strftime('%Y-%m-%d %H:%M:%f', 1772323200 + n * {gap}, 'unixepoch') || '000'",
    "postgresql": "to_timestamp(1772323200 + n * {gap})",
}
_FILL = """
INSERT INTO model_calls (tenant_id, run_id, id, model, purpose, platform, input_tokens, cached_tokens,
    output_tokens, cost, estimated, duration_ms, created_at, agent, "user", repeated, tokens_saved)
WITH RECURSIVE numbers(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {last})
SELECT $1, 'run_' || (10000000 + n / 3), 'call_000000000' || (10000000 + n), 'main/model-' || (n % 4),
    'answer', n % 9 = 0, 900 + n % 4000, 0, 200, 300000 + n % 7919, false, 1200, {moment},
    'agent-' || (n % 17), 'user-' || (n % 499), false, 0
FROM numbers
"""
_BATCH = 10_000  # So that the server's own writes never wait long.


async def cases(lab):
    calls = lab.size(10_000, 1_000_000)
    dialect = "postgresql" if lab.server.settings["database_url"] else "sqlite"
    moment = _MOMENT[dialect].format(gap=30 * 86_400 / calls)
    for first in range(0, calls, _BATCH):
        await lab.server.sql(_FILL.format(first=first, last=first + _BATCH - 1, moment=moment), lab.tenant.id)
    if dialect == "postgresql":
        await lab.server.sql("ANALYZE")  # As autovacuum would have by now.
    for groups in ("day&time_zone=Asia/Kolkata", "agent,model", "day,user"):
        work = lab.getting(f"/v1/usage?group_by={groups}")
        yield Case("Usage sums", "REST", f"{calls:,} calls", work, groups.partition("&")[0])
    page = lab.getting("/v1/usage/records?limit=1000&created_after=2026-03-25")
    yield Case("A page of usage records", "REST", f"{calls:,} calls", page)
    export = lab.getting("/v1/usage/records.csv?created_before=2026-03-04")
    yield Case("Usage as CSV", "REST", f"{calls // 10:,} calls", export)
