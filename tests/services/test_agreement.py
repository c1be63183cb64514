"""The logs, the metrics, the usage API and the provider all tell one story."""

import asyncio
import gzip
import subprocess
from collections import Counter
from decimal import Decimal

import pytest

from tests.support.client import MODEL_KEY, admin_of, campaign, eventually, onboard
from tests.support.dashboard import Dashboard
from tests.support.process import BRIDLE
from tests.support.provider import Call, Fail, Say
from tests.support.scraping import scrape

PRICES = {"big": (Decimal(3), Decimal(15)), "spare": (Decimal("0.15"), Decimal("0.6"))}
MODELS = {
    name: {"input_price": str(given), "output_price": str(taken)} for name, (given, taken) in PRICES.items()
}
KINDS = ("plain", "throttled", "down", "hopeless", "cut", "mail")


class Vendor:
    """Behaves as each message asks, and keeps its own books."""

    def __init__(self):
        self.tries, self.books = Counter(), Counter()

    def respond(self, body):
        model, messages = body["model"], body["messages"]
        asked = messages[1]["content"].split("\n")[-1]
        kind = asked.split()[0]
        self.tries[asked] += 1
        if kind == "hopeless" or (kind, model) == ("down", "big"):
            return self._fail(Fail(503))
        if kind in ("throttled", "cut") and self.tries[asked] == 1:
            return self._fail(Say("Cut short", cut_after=1) if kind == "cut" else Fail(429, retry_after=0))
        given, taken = 700 + 13 * self.tries.total(), 20 + self.tries.total()
        cost = (given * PRICES[model][0] + taken * PRICES[model][1]) / 1_000_000
        self.books.update(calls=1, input_tokens=given, output_tokens=taken, cost=cost)
        usage = {"prompt_tokens": given, "completion_tokens": taken}
        if kind == "mail" and messages[-1]["role"] == "user":
            call = Call(("send_campaign_email", campaign("a@example.com", subject=asked)))
            call.usage = usage
            return call
        return Say("Done.", usage=usage)

    def _fail(self, step):
        self.books.update(calls=1, failed_calls=1)
        return step


def added(items, names=("input_tokens", "output_tokens", "cost")):
    items = list(items)
    return {name: sum(Decimal(item[name]) for item in items) for name in names}


async def metrics(cluster):
    scrapes = [await scrape(node) for node in cluster]
    names = ("model_calls", "input_tokens", "output_tokens", "cost_usd", "runs")
    return [sum(each.sum(f"{name}_total") for each in scrapes) for name in names]


async def test_mixed_traffic_with_faults_adds_up_the_same_everywhere(
    http, cluster, provider, mailbox, tmp_path
):
    vendor, admin = Vendor(), admin_of(http, cluster[0])
    provider.respond = vendor.respond
    tenants = [await onboard(admin, provider, mailbox) for _ in range(2)]
    for tenant in tenants:
        saved = {"kind": "openai", "api_key": MODEL_KEY, "base_url": provider.url, "models": MODELS}
        await tenant.put("/v1/providers/main", saved)
        await tenant.put("/v1/routing", {"default": ["main/spare"]})
    await tenants[1].put("/v1/limits", {"cost_per_day": "500"})
    before = await metrics(cluster)

    async def converse(number, kind, tenant):
        here, there = tenant.at(cluster[number % 2]), tenant.at(cluster[1 - number % 2])
        text, headers = f"{kind} {number} {tenant.id}", {"X-Request-ID": f"{kind}-{number}-{tenant.id}"}
        run = await there.wait(
            await here.run("lab", text, model="main/big", background=number == 2, headers=headers)
        )
        for approval in run["approvals"]:
            await there.decide(approval, "approve" if number else "reject")
        return await there.reaches(run, "failed" if kind == "hopeless" else "completed")

    runs = await asyncio.gather(
        *(converse(n, kind, each) for n in range(3) for kind in KINDS for each in tenants)
    )

    def ours(node):
        return [
            line
            for line in node.log_path.read_bytes().splitlines(True)
            if any(t.id.encode() in line for t in tenants)
        ]

    await eventually(
        lambda: sum(b'"total_ms"' in line for node in cluster for line in ours(node)) == len(runs)
    )
    (tmp_path / "a.log").write_bytes(b"".join(ours(cluster[0])))
    (tmp_path / "b.log.gz").write_bytes(gzip.compress(b"".join(ours(cluster[1]))))

    def bridle_logs(*options):
        command = [BRIDLE, "logs", "a.log", "b.log.gz", *options]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    assert "Skipped 0 " in bridle_logs()
    page = Dashboard(tmp_path / "bridle-logs.html")
    usage = {each["tenant_id"]: each for each in await admin.list("/v1/usage", group_by="tenant", limit=1000)}
    usage = {tenant.id: usage[tenant.id] for tenant in tenants}
    total = added(usage.values(), ("calls", "input_tokens", "output_tokens", "cost", "failed_calls"))
    records = [each for tenant in tenants for each in await tenant.list("/v1/usage/records", limit=1000)]

    # The provider reported nothing for the streams that it cut, so those alone are estimates.
    assert [each["error_code"] for each in records if each["estimated"]] == ["provider_unavailable"] * 6
    assert added(each for each in records if not each["estimated"]) == added([vendor.books])
    assert (total["calls"], total["failed_calls"]) == (len(provider.requests), vendor.books["failed_calls"])
    assert added([total]) == added(records) == added(run["usage"] for run in runs)

    moved = [now - then for now, then in zip(await metrics(cluster), before, strict=True)]
    assert moved == pytest.approx([*map(float, list(total.values())[:4]), len(runs)], rel=1e-9)

    for row in page.rows("Cost by tenant"):
        logged = [row[name] for name in ("Calls", "Input tokens", "Output tokens", "Own keys, USD")]
        assert logged == list(added([usage.pop(row["Tenant"])], list(total)[:4]).values())
    assert not usage
    assert [page.figures[name] for name in ("Runs ended", "Runs failed", "Approvals waiting")] == [36, 6, 0]
    models = added(page.rows("Models"), ("Failed", "Retries", "Fallbacks from it"))
    assert models["Failed"] == total["failed_calls"] == models["Retries"] + models["Fallbacks from it"] + 6
    mail = page.row("Outcomes", "send_campaign_email")
    assert (mail["Approved"], mail["Rejected"], len(mailbox.mails)) == (4, 2, 4)

    timeline = [line.split()[3] for line in bridle_logs("--request", f"mail-1-{tenants[0].id}").splitlines()]
    story = ["run.started", "approval.requested", "approval.decided", "effect.settled", "run.completed"]
    assert [event for event in timeline if event in story] == story
