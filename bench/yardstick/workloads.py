"""The conversations that every target is given, and what is counted. docs/performance.md has the method."""

import asyncio
import json
import re
import statistics
import time
import uuid
from collections.abc import Collection

import aiohttp
import psutil

from bench.yardstick.peers.work import MODELS
from bench.yardstick.targets import BRIDLES, Running
from tests.support.process import ADMIN_KEY

# The protocol that the provider speaks for each figure.
FIGURES = {
    "chat": "openai",
    "tools": "openai",
    "long": "openai",
    "tools_wait_ms": "openai",
    "first_word_ms": "openai",
    "stored_kb": "openai",
    "memory_mb": "openai",
    "chat_anthropic": "anthropic",
}
LINK = {"url": "https://example.com/sale", "source": "google", "medium": "cpc"}


def turn(tools: int, words: int, pace_ms: int) -> str:
    """A user message that scripts `tools` different calls, one after another, then an answer."""
    calls = [{"calls": [["build_utm_link", {**LINK, "campaign": f"c{i}"}]]} for i in range(tools)]
    steps = [{**step, "pace_ms": pace_ms} for step in [*calls, {"words": words}]]
    return f"Plan the spring sale. <<{json.dumps(steps)}>>"


def cpu_seconds(processes: list[psutil.Process]) -> float:
    family = [member for process in processes for member in (process, *process.children(recursive=True))]
    return sum(sum(member.cpu_times()[:4]) for member in family if member.is_running())


class Client:
    def __init__(self, target: Running, http: aiohttp.ClientSession) -> None:
        self.target, self.http = target, http
        self.threads: dict[str, str] = {}
        self.waits_ms: list[float] = []  # Each turn's, in the latest `cpu_ms`.

    async def onboard(self) -> None:
        admin = {"authorization": f"Bearer {ADMIN_KEY}"}
        tenant = await (await self.http.post("/v1/tenants", json={"name": "bench"}, headers=admin)).json()
        self.http.headers["authorization"] = f"Bearer {tenant['api_key']}"
        provider = {"kind": self.target.protocol, "base_url": self.target.provider_url, "api_key": "none"}
        await self.http.put("/v1/providers/main", json=provider)
        await self.http.put("/v1/routing", json={"default": [f"main/{MODELS[self.target.protocol]}"]})

    def post(self, text: str, thread: str):
        if self.target.name in BRIDLES:
            known = {"thread_id": self.threads[thread]} if thread in self.threads else {}
            return self.http.post("/v1/agents/ads/runs", json={"input": text, "stream": True, **known})
        if self.target.name == "agno":
            form = {"message": text, "session_id": thread, "stream": "true"}
            return self.http.post("/agents/ads/runs", data=form)
        if self.target.name == "aegra":
            body = {"assistant_id": "ads", "if_not_exists": "create", "stream_mode": ["messages-tuple"]}
            body["input"] = {"messages": [{"role": "user", "content": text}]}
            return self.http.post(f"/threads/{thread}/runs/stream", json=body)
        return self.http.post("/runs", json={"input": text, "thread": thread})

    async def ask(self, tools: int, words: int, pace_ms: int, thread: str | None = None) -> float:
        """One streamed turn, checked to its last word. Returns milliseconds to the first word."""
        thread, seen, first = thread or str(uuid.uuid4()), b"", 0.0
        start = time.perf_counter()
        async with self.post(turn(tools, words, pace_ms), thread) as response:
            async for data in response.content.iter_any():
                seen += data
                if not first and b'"w0' in seen:
                    first = time.perf_counter() - start
        assert first and b"w%d" % (words - 1) in seen, seen[-600:]
        if self.target.name in BRIDLES:
            self.threads[thread] = re.search(rb'"thread_id": ?"([^"]+)"', seen)[1].decode()
        self.waits_ms.append((time.perf_counter() - start) * 1000)
        return first * 1000

    async def cpu_ms(self, shape: tuple[int, int, int], threads: list, turns: int) -> float:
        async def user(index: int, thread: str | None) -> None:
            await asyncio.sleep(index / 10)
            for _ in range(turns):
                await self.ask(*shape, thread)

        before, self.waits_ms = cpu_seconds(self.target.billed), []
        await asyncio.gather(*(user(index, thread) for index, thread in enumerate(threads)))
        await asyncio.sleep(0.3)
        return round((cpu_seconds(self.target.billed) - before) / (len(threads) * turns) * 1000, 1)


async def measure(target: Running, wanted: Collection[str]) -> dict[str, float]:
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(target.url, connector=connector, raise_for_status=True) as http:
        client = Client(target, http)
        if target.name in BRIDLES:
            await client.onboard()
        await client.ask(1, 5, 0)
        await asyncio.gather(*(client.ask(1, 5, 0) for _ in range(20)))
        taken = await _figures(client, wanted)
        return {figure: taken[figure] for figure in wanted}


async def _figures(client: Client, wanted: Collection[str]) -> dict[str, float]:
    taken, target = {}, client.target
    for figure, shape in {"chat": (0, 200, 10), "chat_anthropic": (0, 200, 10), "tools": (5, 50, 10)}.items():
        if figure in wanted or f"{figure}_wait_ms" in wanted:
            taken[figure] = await client.cpu_ms(shape, [None] * 20, 3)
            taken[f"{figure}_wait_ms"] = round(statistics.median(client.waits_ms))
    if "first_word_ms" in wanted:
        taken["first_word_ms"] = round(statistics.median([await client.ask(0, 3, 10) for _ in range(40)]), 1)
    if "stored_kb" in wanted or "long" in wanted:
        threads, before = [str(uuid.uuid4()) for _ in range(4)], target.stored_bytes()
        await client.cpu_ms((1, 20, 0), threads, 50)
        taken["stored_kb"] = (target.stored_bytes() - before) // len(threads) // 1024
        taken["long"] = await client.cpu_ms((1, 50, 10), threads, 5)
    taken["memory_mb"] = target.billed[0].memory_info().rss >> 20
    return taken
