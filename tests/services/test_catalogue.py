import sys

import pytest

from bridle import Extension, Middleware, tool
from bridle_agents import SPECIALISTS, specialists
from bridle_services import catalogue


@pytest.mark.parametrize(
    "source",
    [
        "import a_missing_library",
        "broken = (",
        "broken = None",
        "from bridle import Agent; Agent('Bad Name')",
    ],
)
def test_a_specialist_that_fails_to_load_is_reported_and_costs_no_other(tmp_path, monkeypatch, source):
    reported = []
    (tmp_path / "broken.py").write_text(source)
    monkeypatch.setattr(specialists, "__path__", [*specialists.__path__, str(tmp_path)])
    monkeypatch.delitem(sys.modules, "bridle_agents.specialists.strategy")  # It imports all the others.
    monkeypatch.setattr(catalogue, "emit", lambda event, _: reported.append(event.module))

    agents = catalogue.load_agents([])

    sys.modules.pop("bridle_agents.specialists.broken", None)
    assert agents.keys() == {agent.name for agent in SPECIALISTS}
    assert reported == ["bridle_agents.specialists.broken"]


def test_an_extensions_tool_that_has_no_schema_disables_its_agent_before_any_request(monkeypatch):
    @tool
    def inspect(layer: Middleware) -> str:
        """No JSON can stand for its parameter."""

    class Inspecting(Middleware):
        tools = (inspect,)

    plugin = Extension(Inspecting(), to=["social"])
    monkeypatch.setattr(catalogue, "_sources", lambda _: [("plugin", lambda: plugin)])

    assert {agent.name for agent in SPECIALISTS} - catalogue.load_agents([]).keys() == {"social"}
