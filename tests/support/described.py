"""Imported by the parent of forked servers, so that each need not make the tools' schemas again."""

from bridle_agents import SPECIALISTS

SPECS = [agent.tool_specs for agent in SPECIALISTS]
