"""A real Prometheus, and an OTLP receiver, beside an API node and a worker under traffic with faults."""

import asyncio
import math
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from tests.support import servers
from tests.support.client import admin_of, campaign, eventually, new_http, onboard
from tests.support.collector import Collector
from tests.support.dashboards import DEPLOY, RULES, targets
from tests.support.mailbox import Mailbox
from tests.support.process import Server, together
from tests.support.provider import Call, Fail, Provider
from tests.support.scraping import scrape

pytestmark = pytest.mark.real

KEY = "metrics-key-for-tests-0123456789abcdef"
SEND = Call(("send_campaign_email", campaign("ada@example.com")))
needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="Install Debian's prometheus.")


@contextmanager
def prometheus(folder, nodes):
    """With the shipped configuration, but for the addresses and the pace."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    [job] = config["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [{"targets": [f"127.0.0.1:{node.port}" for node in nodes]}]
    job["authorization"]["credentials_file"] = "key"
    (folder / "key").write_text(KEY)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    shutil.copy(DEPLOY / "prometheus/alerts.yml", folder)
    port = servers.free_port()
    command = [
        servers.binary("prometheus"),
        f"--web.listen-address=127.0.0.1:{port}",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--log.level=error",
    ]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            servers.wait_until(lambda: servers.accepts(port), process)
            yield f"http://127.0.0.1:{port}/api/v1"
        finally:
            process.kill()


async def traffic(tenant, provider):
    """Something for every panel. It returns a run that the API node paused and the worker finished."""
    provider.script(SEND, "Sent.", SEND)
    approved = await tenant.run("lab")
    await tenant.decide(approved["approvals"][0])
    await tenant.wait(approved)
    await tenant.run("lab")
    provider.script(Call(("echo", {})), Call(("buggy", {"text": "x"})), *[Fail(500)] * 12)
    for _ in range(5):
        await tenant.run("lab")
    thread = (await tenant.run("lab", "word " * 5000))["thread_id"]
    for _ in range(4):
        await tenant.run("lab", "word " * 5000, thread_id=thread)
    await tenant.run("strategy", "Check our DMARC record.")
    await tenant.wait(await tenant.run("lab", background=True))
    await tenant.get("/v1/runs/run_none", expect=404)
    await tenant.get("/v1/agents")
    return approved


async def test_every_query_has_data_and_the_nodes_add_up(tmp_path, postgres, redis):
    with Collector() as collector:
        shared = {"database_url": servers.new_database(postgres), "redis_url": redis, "metrics_key": KEY}
        worker = Server(tmp_path, command="worker", variables=collector.variables, **shared)
        api = worker.twin(arguments=(*worker.arguments, "--no-worker"), variables=collector.variables)
        with together(api, worker) as nodes, prometheus(tmp_path, nodes) as url:
            async with new_http() as http, Provider() as provider, Mailbox() as mailbox:
                await check(http, url, nodes, collector, provider, mailbox)


async def check(http, url, nodes, collector, provider, mailbox):
    async def values(query):
        query = query.replace("$__rate_interval", "2m").replace("$__range", "5m")
        reply = await http.get(f"{url}/query", params={"query": query})
        found = [] if reply.status_code == 503 else reply.raise_for_status().json()["data"]["result"]
        return [value for each in found if not math.isnan(value := float(each["value"][1]))]

    async def reaches(query, value):
        async def there():
            return await values(query) == [value]

        await eventually(there)

    tenant = await onboard(admin_of(http, nodes[0]), provider, mailbox)
    small = {
        "kind": "openai",
        "base_url": provider.url,
        "models": {"gpt-4o-mini": {"context_window": 20_000}},
    }
    await tenant.put("/v1/providers/main", small)
    await reaches("sum(up)", 2)
    for rounds in (1, 2):  # A rate needs a series to be scraped before it rises.
        approved = await traffic(tenant, provider)
        await reaches("sum(bridle_model_calls_total)", len(provider.requests))
        await reaches('sum(bridle_requests_total{status="404"})', rounds)  # It follows the last call.
    await reaches("max(bridle_cluster_waiting_approvals)", 2)

    assert [each["expr"] for each in targets("metrics") if not await values(each["expr"])] == []
    runs = await tenant.list("/v1/runs", limit=100)
    assert await values("sum(bridle_input_tokens_total)") == [
        sum(run["usage"]["input_tokens"] for run in runs)
    ]
    assert await values("sum(bridle_runs_total)") == [sum(run["status"] != "paused" for run in runs)]

    await asyncio.sleep(2)
    [group] = (await http.get(f"{url}/rules")).json()["data"]["groups"]
    assert [rule["health"] for rule in group["rules"]] == ["ok"] * len(RULES)
    raised = {rule["name"] for rule in group["rules"] if rule["alerts"]} - {"BridleEventLoopSlow"}
    assert raised == {"BridleBugs", "BridleProviderFailing", "BridleRunsFailing"}

    stretches = [span for span in await collector.trace_of(approved) if span.name == "invoke_agent lab"]
    assert [(span.attributes["bridle.ending"], span.parent_id) for span in stretches] == [
        (ending, stretches[0].parent_id) for ending in ("paused", "completed")
    ]
    assert (
        stretches[0].events["run.started"]["bridle.node"] != stretches[1].events["run.resumed"]["bridle.node"]
    )

    if shutil.which("promtool"):
        subprocess.run(
            ["promtool", "check", "metrics"], input=(await scrape(nodes[0])).text.encode(), check=True
        )


@needs_promtool
def test_promtool_passes_the_rules_and_their_cases():
    subprocess.run(["promtool", "check", "rules", DEPLOY / "prometheus/alerts.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("alert_cases.yml")], check=True)
