"""The specialists that ship with Bridle, and their tools."""

from importlib import import_module
from typing import TYPE_CHECKING

from bridle import Agent
from bridle_agents.roster import agent_in, modules

if TYPE_CHECKING:
    from bridle_agents.stack import SHARED_TOOLS, standard_stack

__all__ = ["SHARED_TOOLS", "SPECIALISTS", "standard_stack"]

SPECIALISTS: tuple[Agent, ...]


def __getattr__(name: str) -> object:
    """These load on first use, so that a process apart imports only the tool that it works for."""
    if name == "SPECIALISTS":
        return tuple(map(agent_in, modules()))
    if name in __all__:
        return getattr(import_module(f"{__name__}.stack"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
