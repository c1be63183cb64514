"""What reporting costs one chat turn, and what a scrape costs a node.

python -m bench.telemetry
"""

import os
import sys
import time
from contextlib import contextmanager
from decimal import Decimal

from prometheus_client import generate_latest

from bridle_infra.telemetry import emit, events, labels, start_context
from bridle_infra.telemetry.logs import configure_logs
from bridle_infra.telemetry.metrics import REGISTRY
from bridle_infra.telemetry.otlp import exporting_spans
from bridle_infra.telemetry.traces import begin_span, trace_for_run
from tests.support.collector import Collector

TURNS = 3000
IDS = dict.fromkeys(("request_id", "origin_request_id", "tenant_id", "run_id", "thread_id"), f"id_{'0' * 17}")
COST = Decimal("0.000123")


def turn(agent="seo", model="gpt-4o-mini"):
    request = start_context(**IDS, agent=agent, key_id="key_1")
    begin_span(request, "")
    parent = trace_for_run()
    emit(events.RequestFinished("POST", f"/v1/agents/{agent}/runs", "/v1/agents/{agent}/runs", 200, 812.5))
    begin_span(start_context(**IDS, agent=agent), parent, agent)
    emit(events.RunStarted("node_1", 1, None))
    emit(
        events.ModelCalled(
            f"main/{model}", "openai", "answer", False, 900, 0, 200, COST, False, 800, 250, None
        )
    )
    emit(events.RunCompleted(810, 255, 811, COST, "answered"))


@contextmanager
def timed(report, what, times):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = (time.perf_counter() - wall) / times * 1e6, (time.process_time() - cpu) / times * 1e6
    print(f"{what:<52} wall {wall:8.0f} µs   CPU {cpu:8.0f} µs", file=report, flush=True)


def main():
    report = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    configure_logs("info", print)
    agents, models = [f"agent-{n}" for n in range(20)], [f"model-{n}" for n in range(100)]
    labels.know("agent", ["seo", *agents])
    labels.know("model", ["gpt-4o-mini", *models])

    with timed(report, "a turn's lines and metrics", TURNS):
        for _ in range(TURNS):
            turn()
    with Collector() as collector:
        collector.take = lambda body: None  # Decoding is the collector's work.
        os.environ.update(collector.variables, OTEL_BSP_MAX_QUEUE_SIZE=str(3 * TURNS))
        with exporting_spans(), timed(report, "the same with its three spans, exported", TURNS):
            for _ in range(TURNS):
                turn()
            time.sleep(0.2)
    for at, model in enumerate(models):
        turn(agents[at % len(agents)], model)
    series = sum(len(family.samples) for family in REGISTRY.collect())
    with timed(report, f"a scrape of {series:,} series: 20 agents, 100 models", 5):
        for _ in range(5):
            generate_latest(REGISTRY)


if __name__ == "__main__":
    main()
