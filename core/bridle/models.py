"""What the core asks of a model gateway."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from typing import Protocol, Self

import msgspec

from bridle.messages import AssistantMessage, Message, Text, ToolResult, UserMessage, Value

Transform = Callable[[AsyncIterator[str]], AsyncIterator[str]]


class ToolSpec(Value, frozen=True):
    """A tool as the model sees it. `parameters` is its JSON Schema, encoded once."""

    name: str
    description: str
    parameters: msgspec.Raw


class ModelRequest(Value, frozen=True):
    """`cache` says that a later request will start with this one, for providers that cache only if told.

    `tokens_saved` is the estimated size of the tools that a filter withheld. It is recorded with the usage.
    """

    instructions: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    model: str | None = None
    purpose: str = "answer"
    max_output_tokens: int | None = None
    transforms: tuple[Transform, ...] = ()
    cache: bool = False
    tokens_saved: int = 0

    def pipe(self, transform: Transform) -> Self:
        """Rewrite the streamed text. `transform` is called anew for each attempt, innermost layer first."""
        return self.replace(transforms=(transform, *self.transforms))


class Routing(Value, frozen=True):
    """Which models a tenant uses, each list in fallback order. `embedding` has none: vectors do not mix."""

    default: tuple[str, ...]
    cheap: tuple[str, ...] = ()
    agents: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    embedding: str | None = None

    def for_agent(self, agent: str) -> tuple[str, ...]:
        return self.agents.get(agent) or self.default

    def for_side_calls(self) -> tuple[str, ...]:
        return self.cheap or self.default

    def every_model(self) -> set[str]:
        routes = (self.default, self.cheap, *self.agents.values(), [self.embedding] if self.embedding else [])
        return {model for route in routes for model in route}


class Health(Value, frozen=True):
    """An endpoint's failures since its last success. Faults in the messages do not count."""

    failures: int = 0
    seconds_since_failure: float = 0.0


class Models(Protocol):
    """One tenant's models, named `provider/model`."""

    @property
    def routing(self) -> Routing: ...

    def context_window(self, model: str) -> int:
        """How many input tokens the model takes. It never raises: an unknown model gets a guess."""

    def health(self, model: str) -> Health: ...

    def stream(self, request: ModelRequest) -> AsyncGenerator[str | AssistantMessage, None]:
        """One metered attempt at `request.model`: pieces of text, then the whole reply, or `ModelError`."""


# Tokenizers differ, so this errs high: English takes about four bytes a token, and CJK about three.
BYTES_PER_TOKEN = 3
_TOKENS_PER_IMAGE = 1600
_TOKENS_PER_MESSAGE = 8


def estimate_text_tokens(text: str) -> int:
    return (len(text) if text.isascii() else len(text.encode())) // BYTES_PER_TOKEN


def estimate_message_tokens(messages: Iterable[Message]) -> int:
    total = 0
    for message in messages:
        total += _TOKENS_PER_MESSAGE
        if type(message) is UserMessage:
            for note in message.notes:
                total += estimate_text_tokens(note) + 1
            for part in message.content:
                total += estimate_text_tokens(part.text) if type(part) is Text else _TOKENS_PER_IMAGE
        elif type(message) is ToolResult:
            for note in message.notes:
                total += estimate_text_tokens(note) + 1
            total += estimate_text_tokens(message.text)
        elif type(message) is AssistantMessage:
            total += estimate_text_tokens(message.text)
            if message.calls:
                total += len(msgspec.json.encode(message.calls)) // BYTES_PER_TOKEN
    return total


def estimate_tokens(request: ModelRequest) -> int:
    """A cautious guess at a request's input tokens, cheap enough to make before every call."""
    tools = sum([len(tool.name) + len(tool.description) + len(tool.parameters) for tool in request.tools])
    fixed = estimate_text_tokens(request.instructions) + tools // BYTES_PER_TOKEN
    return fixed + estimate_message_tokens(request.messages)
