"""The log of a made-up node, without end."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

import msgspec

AGENTS = ("seo", "email", "ads", "content", "strategy", "analytics")
MODELS = ("main/gpt-4o-mini", "claude/claude-sonnet-4-5", "platform/small")

Line = dict[str, Any]


def events_of_run(chance: random.Random, number: int) -> Iterator[Line]:
    model, took = chance.choice(MODELS), round(chance.lognormvariate(7, 0.5))
    call = {"event": "model.called", "model": model, "provider": "openai", "purpose": "answer"}
    used = {"input_tokens": chance.randrange(500, 9000), "cached_tokens": 0, "output_tokens": 200}
    rest = {
        "platform": model.startswith("platform"),
        "cost": f"0.00{chance.randrange(999):03}",
        "estimated": False,
    }
    answered = call | used | rest | {"duration_ms": took, "first_token_ms": took // 4, "error": None}
    yield {"event": "run.started", "node": "node_1", "queued_ms": 2, "parent_run_id": None}
    if chance.random() < 0.2:
        yield {"event": "tools.filtered", "by": "words", "tools": ["audit_page"], "tokens_saved": 4100}
        answered["tokens_saved"] = 4100
    if chance.random() < 0.05:
        yield answered | {"error": "provider_rate_limited", "cost": "0", "first_token_ms": None}
        yield {"event": chance.choice(("model.retry", "model.fallback")), "model": model}
    if chance.random() < 0.03:
        yield {"event": "summary.written", "messages": 30, "tokens_before": 60_000, "tokens_after": 14_000}
    yield answered
    if chance.random() < 0.05:
        approval = {"approval_id": f"apr_{number:017x}", "tool": "send_campaign_email"}
        yield {"event": "approval.requested", **approval}
        if chance.random() < 0.99:
            status = chance.choice(("approved", "approved", "rejected", "expired"))
            yield {"event": "approval.decided", **approval, "status": status, "wait_ms": took * 999}
    yield {"event": "tool.finished", "tool": "audit_page", "is_error": False, "duration_ms": took / 9}
    yield answered
    failed = {"event": "run.failed", "error": "provider_unavailable"} if chance.random() < 0.01 else {}
    yield {"event": "run.completed", "duration_ms": 2 * took, "total_ms": 2 * took, **failed}
    route = {"method": "POST", "path": "/v1/agents/seo/runs", "route": "/v1/agents/{agent}/runs"}
    yield {"event": "request.finished", **route, "status": 200, "duration_ms": 2.01 * took}


def node_log(node: int) -> Iterator[bytes]:
    chance, moment = random.Random(node), datetime(2026, 3, 1, tzinfo=UTC)
    for number in count(node, 2):
        moment += timedelta(seconds=chance.expovariate(0.3))
        ids = {name: f"{name[:3]}_{number:017x}" for name in ("request_id", "run_id", "thread_id")}
        context = {"timestamp": moment.isoformat(timespec="milliseconds"), "level": "info", **ids}
        context |= {"origin_request_id": ids["request_id"], "agent": chance.choice(AGENTS)}
        context["tenant_id"] = f"ten_{int(chance.paretovariate(0.7)) % 1000:017x}"
        for event in events_of_run(chance, number):
            yield msgspec.json.encode(context | event) + b"\n"
