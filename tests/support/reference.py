"""The tables of docs/reference/log-events.md. `python -m tests.support.reference` writes them."""

import re
from pathlib import Path

from bridle_infra.telemetry import metrics
from bridle_infra.telemetry.events import CATALOGUE, CONTEXT
from bridle_infra.telemetry.gauges import Gauges

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "log-events.md"


def metric_families():
    """By the name that a query uses: its type, its labels and its meaning."""
    labels = {each.name: each.labels for each in metrics.MEASURES} | {"bridle_events": ["event", "level"]}
    families = [*metrics.REGISTRY.collect(), *Gauges(None).collect()]
    return {
        each.name + "_total" * (each.type == "counter"): (
            each.type,
            labels.get(each.name, []),
            each.documentation,
        )
        for each in families
    }


def current_page():
    tables = {
        "| On any line | Is |": [(f"`{name}`", meaning) for name, meaning in CONTEXT.items()],
        "| Event | Level | Fields | Says |": [
            (f"`{name}`", kind.level, _listed(kind.__struct_fields__), kind.__doc__)
            for name, kind in CATALOGUE.items()
        ],
        "| Metric | Type | Labels | Is |": [
            (f"`{name}`", kind, _listed(labels), meaning)
            for name, (kind, labels, meaning) in metric_families().items()
            if name.startswith("bridle_")
        ],
    }
    page = PAGE.read_text()
    for head, rows in tables.items():
        before, after = re.split(rf"{re.escape(head)}\n(?:\|.*\n)*", page)
        lines = [head, "|---" * len(rows[0]) + "|", *(f"| {' | '.join(row)} |" for row in rows)]
        page = before + "\n".join(lines) + "\n" + after
    return page


def _listed(names):
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    PAGE.write_text(current_page())
