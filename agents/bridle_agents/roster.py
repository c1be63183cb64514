"""Finds the specialists, so that a new one is one new file."""

from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules

from bridle import Agent, DeclarationError
from bridle_agents import specialists


def modules() -> list[str]:
    return [module.name for module in iter_modules(specialists.__path__, f"{specialists.__name__}.")]


def agent_in(module: str) -> Agent:
    """Each module in `specialists` declares the agent that it is named after."""
    name = module.rpartition(".")[2]
    try:
        agent = getattr(import_module(module), name)
    except AttributeError as error:  # Python would report only that SPECIALISTS cannot be imported.
        raise DeclarationError(f"specialists/{name}.py: {error}") from error
    if not isinstance(agent, Agent):
        raise DeclarationError(f"specialists/{name}.py: `{name}` is not an Agent.")
    return agent


def colleagues_of(own_module: str) -> Iterator[Agent]:
    """The others that load. Whoever loads them all reports one that does not."""
    for module in modules():
        if module != own_module:
            with suppress(Exception):
                yield agent_in(module)
