"""One tenant with 100,000 runs that wait for approval."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from statistics import median

from bench.scale.decision import until_sent_ms
from bench.scale.figures import Figure, median_ms
from bench.scale.rig import Rig, for_each
from tests.support.copies import copy_threads

RUNS = 100_000
_REAL, _STRETCH, _BATCH = 10_000, 3000, 250
_IDLE_SECONDS = 10
_REQUESTS = 21


async def measure(rig: Rig) -> AsyncIterator[Figure]:
    tenant = await rig.tenant()
    key = tenant.key
    await asyncio.sleep(2)  # For the first sweep, which compiles its statement.
    idle = await _idle_percent(rig)
    yield Figure("idle CPU of an empty system, of one core", idle, "%")
    levels = []
    for _ in range(_REAL // _BATCH):
        await for_each(range(_BATCH), lambda _: rig.turn(key, "mail", "email"))
        levels.append(rig.memory_mb())
    # Memory rises and falls with the collector, so the medians of the last two stretches are compared.
    samples, before = _STRETCH // _BATCH, levels[-1]
    gained = median(levels[-samples:]) - median(levels[-2 * samples : -samples])
    yield Figure(f"memory gained by pausing {_STRETCH} more real runs", gained, "MB", 2)
    await copy_threads(rig.server, tenant.id, range(RUNS // _REAL - 1))
    await rig.settle()
    yield Figure("paused runs", await rig.count("runs WHERE status = 'paused'"))
    yield Figure("idle CPU with them", await _idle_percent(rig), "%", round(idle + 0.5, 1))
    yield Figure("memory gained with the copies", rig.memory_mb() - before, "MB", 2)

    inbox = "/v1/approvals?status=pending"
    oldest = f"{inbox}&cursor=apr_00001{'0' * 12}"
    approver = await tenant.token("ann", "approver")
    for name, caller, path in (
        ("the inbox's first page", key, inbox),
        ("a page near its end", key, oldest),
        ("the first page, with an approver's token", approver.key, inbox),
        ("a page of paused runs", key, "/v1/runs?status=paused"),
    ):
        assert (await rig.call(caller, path))["data"]
        cpu = rig.cpu_ms()
        yield Figure(name, await median_ms(partial(rig.call, caller, path), _REQUESTS), "ms", 50)
        yield Figure("  its CPU", (rig.cpu_ms() - cpu) / _REQUESTS, "ms")
    yield Figure("a scrape of /metrics", await median_ms(rig.metrics, 1), "ms")
    copy = await rig.call(key, f"/v1/runs/{(await rig.call(key, oldest))['data'][0]['run_id']}")
    yield Figure(
        "approving one of the oldest, until its mail arrives", await until_sent_ms(rig, key, copy), "ms"
    )


async def _idle_percent(rig: Rig) -> float:
    return await rig.cpu_ms_of(asyncio.sleep(_IDLE_SECONDS)) / (_IDLE_SECONDS * 1000) * 100
