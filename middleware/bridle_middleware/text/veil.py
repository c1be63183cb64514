"""Showing a model stand-ins for some values, and putting the values back in what it writes.

The journal keeps the real values. A stand-in is worked out from its value, so no table of them is stored.
"""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from hashlib import blake2b

from bridle import AssistantMessage, Message, ModelCaller, ModelRequest, ToolCall
from bridle.text import map_json
from bridle_middleware.text.rewriting import map_message, texts_of
from bridle_middleware.text.tokens import Tokens

# With no vowels an id spells no word, and with no digits it passes for no number.
_LETTERS = "bcdfghjklmnpqrstvwxz"
ID_LENGTH = 11


def id_of(value: str, key: bytes = b"") -> str:
    number = int.from_bytes(blake2b(value.encode(), key=key, digest_size=8).digest())
    return "".join([_LETTERS[number // 20**place % 20] for place in range(ID_LENGTH)])


def spliced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """`text` with each span replaced. The spans are in order and do not overlap."""
    pieces: list[str] = []
    at = 0
    for start, end, replacement in changes:
        pieces += (text[at:start], replacement)
        at = end
    return "".join([*pieces, text[at:]])


class Veil(ABC):
    """It serves one call at a time, and reads only the messages that are new since the last."""

    tokens: Tokens | None  # The form of the stand-ins, if there can be any.
    unknown: str  # What the model is told when it makes one up.

    def __init__(self) -> None:
        self.values: dict[str, str] = {}  # By stand-in.
        self.used: set[str] = set()  # The stand-ins in the latest reply.
        self._real = self._shown = ModelRequest("", ())

    @abstractmethod
    def may_change(self, texts: list[str]) -> bool:
        """A quick look, on the event loop. When in doubt, say yes."""

    @abstractmethod
    def changes(self, texts: list[str]) -> dict[str, str]:
        """What the model is shown for each text that differs. It adds to `values`, and runs in a thread."""

    async def around(self, request: ModelRequest, call: ModelCaller) -> AssistantMessage:
        request = await self._hide(request)
        self.used.clear()
        if self.tokens and self.values:
            request = request.pipe(self.tokens.transform(self._value))
        reply = await call(request)
        if (calls := tuple(map(self._restore, reply.calls))) == reply.calls:
            return reply
        return reply.replace(calls=calls)

    async def prepare(self, messages: tuple[Message, ...]) -> tuple[Message, ...]:
        """A chance to change new messages in other ways."""
        return messages

    async def _hide(self, request: ModelRequest) -> ModelRequest:
        known = len(self._real.messages)
        if request.messages[:known] != self._real.messages:
            known = 0
        new = await self.prepare(request.messages[known:])
        texts, instructions = texts_of(new), self._shown.instructions
        if fresh := request.instructions != self._real.instructions:
            texts.append(instructions := request.instructions)
        if self.may_change(texts):
            new, changes = await asyncio.to_thread(self._rewrite, new, texts)
            instructions = changes.get(instructions, instructions) if fresh else instructions
        messages = self._shown.messages[:known] + new
        # Kept without their transforms, which would tie the run into a reference cycle.
        self._real = ModelRequest(request.instructions, request.messages)
        self._shown = ModelRequest(instructions, messages)
        if self._shown == self._real:
            return request
        return request.replace(instructions=instructions, messages=messages)

    def _rewrite(
        self, messages: tuple[Message, ...], texts: list[str]
    ) -> tuple[tuple[Message, ...], dict[str, str]]:
        if changes := self.changes(texts):
            messages = tuple(
                each
                if changes.keys().isdisjoint(texts_of([each]))  # Looking is cheaper than rebuilding.
                else map_message(each, lambda text: changes.get(text, text))
                for each in messages
            )
        return messages, changes

    def _value(self, token: re.Match[str]) -> str:
        self.used.add(token[0])
        return self.values.get(token[0], token[0])

    def _restore(self, call: ToolCall) -> ToolCall:
        """A call with a stand-in that was made up never runs."""
        if not (tokens := self.tokens) or not (self.values or tokens.whole.search(str(call.arguments))):
            return call
        problem = call.problem

        def value(token: re.Match[str]) -> str:
            nonlocal problem
            if token[0] in self.values:
                return self._value(token)
            problem = problem or self.unknown
            return "[unknown]"

        def restore(text: str) -> str:
            bracketed = f"[{text}]"  # Models take brackets for punctuation, and may leave them out.
            return tokens.replace(bracketed if bracketed in self.values else text, value)

        arguments = map_json(call.arguments, restore)
        return call.replace(arguments=arguments, problem=problem)
