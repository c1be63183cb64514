"""The agents that a process offers: the specialists, and what other packages and modules add."""

import asyncio
import importlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import entry_points
from types import ModuleType

from bridle import Agent, DeclarationError, Extension, Tool
from bridle_agents import roster
from bridle_infra.telemetry import emit, events
from bridle_middleware import CallLimits, Customize, Guardrails, PersonalData, StructuredOutput, Untrusted

ENTRY_POINTS = "bridle.plugins"

# A tenant's policy and settings hold for every agent, so one that lacks these layers is given them.
_REQUIRED = (PersonalData(), CallLimits(), StructuredOutput(), Untrusted(), Guardrails(), Customize())


def load_agents(modules: list[str]) -> dict[str, Agent]:
    """A module that fails to load costs only its own agents, and a layer that does not fit only that one."""
    agents: dict[str, Agent] = {}
    for name in roster.modules():
        with _or_disabled(name):
            specialist = roster.agent_in(name)
            agents[specialist.name] = specialist
    extensions = []
    for name, load in _sources(modules):
        with _or_disabled(name):
            found = _declared_in(load())
            new = {each.name: each for each in found if isinstance(each, Agent)}
            if taken := [each for each in new if agents.get(each, new[each]) is not new[each]]:
                raise DeclarationError(f"Another agent is already named {taken[0]}.")
            agents |= {
                each: agent for each, agent in new.items() if _can_describe(agent, agent.tools.values())
            }
            extensions += [each for each in found if isinstance(each, Extension)]
    for layer in _REQUIRED:
        lacking = [name for name, agent in agents.items() if not agent.has(layer.name)]
        _extend(agents, Extension(layer, lacking))
    for extension in extensions:
        _extend(agents, extension)
    return agents


async def describe_tools(agents: dict[str, Agent]) -> None:
    """Makes the specialists' schemas between requests, so that neither the start nor a run waits for all."""
    described: set[Tool] = set()
    for name, agent in list(agents.items()):
        for tool in set(agent.tools.values()) - described:
            if not _can_describe(agent, [tool]):
                del agents[name]
                break
            described.add(tool)
            await asyncio.sleep(0.001)


@contextmanager
def _or_disabled(module: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # No tenant's data has been read yet, so the message is safe to show.
        emit(events.AgentsDisabled(str(error), module=module), error)


def _can_describe(agent: Agent, tools: Iterable[Tool]) -> bool:
    for tool in tools:
        try:
            _ = tool.spec
        except Exception as error:
            emit(events.AgentsDisabled(f"Tool {tool.name}: {error}"), error, agent=agent.name)
            return False
    return True


def _sources(modules: list[str]) -> Iterator[tuple[str, Callable[[], object]]]:
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name):
        yield point.value, point.load
    if modules:
        sys.path.append("")
    for module in modules:
        yield module, partial(importlib.import_module, module)


def _declared_in(loaded: object) -> list[object]:
    found = vars(loaded).values() if isinstance(loaded, ModuleType) else [loaded]
    if not (declared := [each for each in found if isinstance(each, Agent | Extension)]):
        raise DeclarationError("It declares no Agent and no Extension.")
    return list(declared)


def _extend(agents: dict[str, Agent], extension: Extension) -> None:
    for name in list(agents) if extension.to is None else extension.to:
        if name not in agents:
            emit(events.ExtensionUnused(extension.layer.name), agent=name)
            continue
        try:
            agents[name] = agents[name].including(extension.layer)
        except DeclarationError as error:
            # The layer may be a guard, so the agent is not served without it.
            emit(events.AgentsDisabled(str(error)), agent=name)
            del agents[name]
        else:
            if not _can_describe(agents[name], extension.layer.tools):
                del agents[name]
