"""No request makes the server break, then or later, and each reply fits the OpenAPI document."""

import asyncio
import json
import random
import sys
from collections import Counter
from pathlib import Path

import pytest

from bridle import Effect
from bridle_agents import SPECIALISTS
from tests.services.fuzz.sender import Sender
from tests.support import exports
from tests.support.fuzzing import DEEP, MOMENTS, SEED, TEXTS
from tests.support.operations import operations_of
from tests.support.process import ADMIN_KEY

pytestmark = pytest.mark.timeout(3600 if DEEP else 600)

SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
EXPORTS = {  # For the analysis tools to work on.
    "google.csv": exports.GOOGLE_BY_DAY,
    "meta.csv": exports.META,
    "orders.csv": exports.SHOPIFY,
    "search.zip": exports.as_zip(exports.SEARCH_CONSOLE),
}
READ_TOOLS = list(
    {
        tool.name: tool
        for agent in SPECIALISTS
        for tool in agent.tools.values()
        if tool.effect is Effect.READ and not any(tool in layer.tools for layer in agent.middleware)
    }.values()
)


def quickly_on(database):
    """Each test needs a server of its own, so only a deep run tries it on both databases."""
    kinds = ["sqlite", "postgres"] if DEEP else [database]
    return pytest.mark.parametrize("new_database_url", kinds, indirect=True, scope="session")


def bugs_in(server):
    """Each traceback, with a request that led to it. Only the log tells of a run or a job that broke."""
    return {
        f"{line['event']}\n{line['exception'][-1200:]}": line.get("origin_request_id")
        or line.get("request_id")
        for line in server.logs('"exception"')
        if line["level"] == "error"
    }


def requests_by_route(server):
    return Counter((line["method"], line.get("route")) for line in server.logs('"request.finished"'))


def adapted(document):
    for operation in (each for methods in document["paths"].values() for each in methods.values()):
        # The other test spoils the headers that all routes share. Here a repeated Idempotency-Key would
        # keep requests from their routes.
        operation["parameters"] = [each for each in operation["parameters"] if "$ref" not in each]
        # Schemathesis knows an event's schema only by its name in OpenAPI 3.2.
        if stream := operation["responses"].get("200", {}).get("content", {}).get("text/event-stream"):
            stream["itemSchema"] = stream.pop("x-oai-itemSchema", {"type": "object"})
    return document


async def run_schemathesis(server, scene, folder, seed):
    ids = {name: values for name, values in scene.ids.items() if name != "tenant_id"}
    known = ids | {"agent": ["lab", "email"], "name": ["twin", "daily"]}
    awkward = [text for text in TEXTS + MOMENTS[:-2] if text.isprintable() if len(text) < 100]
    sendable = [text for text in awkward if text.isascii() and text.strip()]
    settings = [
        "cache.enabled = false\nmax-redirects = 0\nmax-stream-events = 1\nrequest-timeout = 120",
        'checks.not_a_server_error.expected-statuses = ["2xx", "3xx", "4xx", "502"]',  # 502: a fenced host.
        'generation.dictionaries.string = { dictionary = "awkward", probability = 0.2 }',
        *(
            f"dictionaries.{name}.values = {json.dumps(values, ensure_ascii=False)}"
            for name, values in (known | {"awkward": awkward, "sendable": sendable}).items()
        ),
        *(f'parameters."path.{name}" = {{ dictionary = "{name}", probability = 0.8 }}' for name in known),
        'parameters."query.wait" = 0',
        'parameters."header.last-event-id" = { dictionary = "sendable", probability = 0.2 }',
        # A stream may have nothing to say, and stays open.
        '[[operations]]\ninclude-path-regex = "/(events|stream)$"\nrequest-timeout = 2',
    ]
    (folder / "openapi.json").write_text(json.dumps(adapted(await scene.tenant.get("/openapi.json"))))
    (folder / "schemathesis.toml").write_text("\n".join(settings))
    depth = ["--phases=coverage,fuzzing", "--max-examples=20"]
    if not DEEP:
        names = sorted(each.name for each in await operations_of(scene.tenant))
        chosen = "|".join(random.Random(seed).sample(names, 15))
        depth = ["--phases=fuzzing", "--max-examples=4", f"--include-operation-id-regex=^({chosen})$"]
    process = await asyncio.create_subprocess_exec(
        *(SCHEMATHESIS, "run", "openapi.json", f"--url={server.url}", *depth),
        *(f"--seed={SEED}", f"--checks={CHECKS}", "--no-shrink", "--continue-on-failure", "--warnings=off"),
        *("--generation-database=none", "--suppress-health-check=all"),
        "--generation-with-security-parameters=false",
        *(f"--header=Authorization: Bearer {ADMIN_KEY}", f"--header=Bridle-Tenant: {scene.tenant.id}"),
        cwd=folder,
        env={},  # And so no proxy.
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    print(output.decode())
    return process.returncode


@quickly_on("postgres")
async def test_requests_made_up_from_the_document(fenced, tmp_path, new_database_url):
    server, scene = fenced

    operations, before = await operations_of(scene.tenant), requests_by_route(server)

    failed = await run_schemathesis(server, scene, tmp_path, f"{SEED} {new_database_url.kind}")

    assert not (bugs := bugs_in(server)), "\n\n".join(bugs)
    assert not failed
    if DEEP:
        sent = requests_by_route(server) - before
        missed = {each.path for each in operations if not sent[each.method, each.path]}
        assert missed == {"/healthz", "/readyz"}  # Probes are not logged.


@quickly_on("sqlite")
async def test_valid_requests_with_one_awkward_value(fenced, new_database_url):
    server, scene = fenced
    for name, content in EXPORTS.items() if DEEP else ():
        await scene.tenant.post("/v1/datasets", files={"file": (name, content)})
    sender, chance = await Sender.of(scene), random.Random(f"{SEED} {new_database_url.kind}")
    operations = [each for each in await operations_of(scene.tenant) if each.path.startswith("/v1")]
    targets = [(each, None) for each in operations if each.name != "call_tool"]
    targets += [(next(each for each in operations if each.name == "call_tool"), tool) for tool in READ_TOOLS]

    await sender.send_positions(operations)
    for operation, tool in chance.sample(targets, len(targets) if DEEP else 40):
        places = list(sender.cases(operation, tool).values())
        places = places if DEEP else chance.sample(places, min(len(places), 3))
        cases = [case for each in places for case in chance.sample(each, min(len(each), 12 if DEEP else 1))]
        await sender.send_all(operation, tool, cases)

    print(f"Replies by status: {dict(sender.statuses)}")
    faults = [f"{sender.sent.get(request)}\n{bug}" for bug, request in bugs_in(server).items()]
    assert not faults + sender.misfits, "\n\n".join(faults + sender.misfits)
    assert sender.statuses[200] > sum(sender.statuses.values()) / 10
