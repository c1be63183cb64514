"""An agent is a declaration, checked when it is made."""

import re
from collections.abc import Sequence
from functools import cached_property

from bridle.errors import DeclarationError
from bridle.middleware import Gate, Middleware
from bridle.models import ToolSpec
from bridle.plans import Decision
from bridle.tools import Tool

_NAME = re.compile(r"[a-z][a-z0-9_-]{0,63}")
# The decorators' names are easily taken for methods, and a guard that is never called lets everything pass.
_NOT_HOOKS = {
    "before_model": "on_model",
    "after_model": "on_model",
    "before_tool": "on_tool",
    "after_tool": "on_tool",
}


class Agent:
    """A prompt, tools and an ordered stack of layers. The written order is the real order."""

    def __init__(
        self,
        name: str,
        *,
        instructions: str = "",
        description: str = "",
        starters: Sequence[str] = (),
        tools: Sequence[Tool] = (),
        middleware: Sequence[Middleware] = (),
    ) -> None:
        if not _NAME.fullmatch(name):
            raise DeclarationError(f"Agent {name!r}: a name is up to 64 lower-case letters, digits, _ or -.")
        if isinstance(starters, str):
            raise DeclarationError(f"Agent {name!r}: `starters` is a list of prompts.")
        self.name = name
        self.description, self.starters = description, tuple(starters)  # For people, not for its model.
        self.own_instructions, self.own_tools = instructions, tuple(tools)  # Without the layers'.
        self.middleware = tuple(middleware)
        self._check_order()
        self._gates = [layer for layer in self.middleware if isinstance(layer, Gate)]
        all_tools = [*self.own_tools, *(tool for layer in self.middleware for tool in layer.tools)]
        self._check_tools(all_tools)
        self.tools = {tool.name: tool for tool in all_tools}
        prompts = [instructions, *(layer.instructions for layer in self.middleware)]
        self.instructions = "\n\n".join(prompt.strip() for prompt in prompts if prompt)
        self.input_layers, self.model_layers, self.tool_layers = (
            tuple(layer for layer in self.middleware if layer.hooks(hook))
            for hook in ("on_input", "on_model", "on_tool")
        )
        self.side_layers = tuple(layer for layer in self.model_layers if layer.sees_side_calls)

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"

    @cached_property
    def tool_specs(self) -> tuple[ToolSpec, ...]:
        return tuple(tool.spec for tool in self.tools.values())

    def decisions(self, tool: Tool) -> tuple[Decision, ...]:
        """What a person may decide about this tool, or nothing if it is never put to one."""
        return next((decisions for gate in self._gates if (decisions := gate.decisions(tool))), ())

    def can_hold(self, tool: Tool) -> bool:
        """A gated tool needs a layer that will put it to a person."""
        return not tool.effect.gated or bool(self.decisions(tool))

    def has(self, layer: str) -> bool:
        """Whether its stack holds a layer of this name, or of a subclass."""
        return any(each.is_a(layer) for each in self.middleware)

    def including(self, layer: Middleware) -> "Agent":
        """This agent with `layer` in the outermost place that the rules allow, unless it has the same.

        The other layers keep their order.
        """
        has_settings = bool(vars(layer))
        if any(other == layer if has_settings else type(other) is type(layer) for other in self.middleware):
            return self
        refusals = []
        for at in range(len(self.middleware) + 1):
            stack = [*self.middleware[:at], layer, *self.middleware[at:]]
            try:
                return self._copy(self.own_tools, stack)
            except DeclarationError as refusal:
                refusals.append(refusal)
        raise refusals[-1]

    def with_tools(self, tools: Sequence[Tool]) -> "Agent":
        """A copy of this agent that has these tools too."""
        return self._copy((*self.own_tools, *tools), self.middleware)

    def _copy(self, tools: Sequence[Tool], stack: Sequence[Middleware]) -> "Agent":
        return Agent(
            self.name,
            instructions=self.own_instructions,
            description=self.description,
            starters=self.starters,
            tools=tools,
            middleware=stack,
        )

    def _refusal(self, reason: str) -> DeclarationError:
        return DeclarationError(f"Agent {self.name!r}: {reason}")

    def _check_order(self) -> None:
        for layer in self.middleware:
            if not isinstance(layer, Middleware):
                raise self._refusal(f"{layer!r} is not a layer. List instances, such as Retry().")
            for name, hook in _NOT_HOOKS.items():
                if hasattr(layer, name) and not layer.hooks(hook):
                    raise self._refusal(f"{layer.name}.{name} would never be called. Write {hook} instead.")
        for at, layer in enumerate(self.middleware):
            for rule in layer.order:
                if place := rule.breach(self.middleware[:at], self.middleware[at + 1 :]):
                    raise self._refusal(f"{layer.name} must come {place}, because {rule.because}.")

    def _check_tools(self, tools: Sequence[Tool]) -> None:
        named: dict[str, Tool] = {}
        for tool in tools:
            if not isinstance(tool, Tool):
                raise self._refusal(f"{tool!r} is not a tool. Decorate it with @tool.")
            if named.setdefault(tool.name, tool) is not tool:
                raise self._refusal(f"two different tools are named {tool.name}.")
            if tool.effect.gated and not tool.has_halves:
                raise self._refusal(f"{tool.name} needs an execute half. Add @{tool.name}.executes().")
            if not self.can_hold(tool):
                raise self._refusal(f"{tool.name} can {tool.effect}, so the stack needs an Approval layer.")
        for gate in self._gates:
            gate.check(tools)
