"""What one listener has been sent, and the server-sent events that bring it up to date."""

import re
from collections.abc import Callable

from bridle import AssistantMessage
from bridle.ids import ID_PATTERN
from bridle_infra.broker.live import Delta
from bridle_services.api.runs.events import Event, encode

HEARTBEAT = b": heartbeat\n\n"

# A journal line, an event within it, and the message whose text was under way, if any.
EVENT_ID = re.compile(rf"^([0-9]{{1,9}})\.([0-9]{{1,4}})(?:\.(msg_{ID_PATTERN}))?$")

Translate = Callable[[Event], bytes]


class Feed:
    """An event's id holds all of this state, so a client can carry on at any node from `Last-Event-ID`."""

    def __init__(
        self, last_event_id: str | None, prefix: str = "", translate: Translate | None = None
    ) -> None:
        self._prefix, self._translate = prefix, translate
        found = EVENT_ID.match(last_event_id or "")
        self.position = (int(found[1]), int(found[2])) if found else (-1, 0)
        self.open_message = found[3] if found else None
        self._sent: int | None = None  # Characters of the open message. Unknown after a reconnection.
        self._closed: set[str] = set()
        self._unsent: list[bytes] = []

    def flush(self) -> bytes:
        data = b"".join(self._unsent)
        self._unsent.clear()
        return data

    def add(self, position: tuple[int, int], event: Event) -> None:
        if position > self.position:
            self.position = position
            self._write(event, with_id=True)

    def add_unnumbered(self, event: Event, *, with_id: bool = False) -> None:
        self._write(event, with_id=with_id)

    def add_heartbeat(self) -> None:
        self._unsent.append(HEARTBEAT)

    def add_text(self, delta: Delta) -> None:
        if delta.message_id == self.open_message and self._sent is not None:
            if delta.offset <= self._sent < delta.offset + len(delta.text):
                text = delta.text[self._sent - delta.offset :]
                self._sent += len(text)
                self._write({"type": "text.delta", "message_id": delta.message_id, "text": text})
        elif delta.offset == 0 and delta.message_id not in self._closed:
            again = delta.message_id == self.open_message
            if not again:
                self.withdraw(self.open_message)
            self.open_message, self._sent = delta.message_id, len(delta.text)
            name = "text.snapshot" if delta.snapshot or again else "text.delta"
            self._write({"type": name, "message_id": delta.message_id, "text": delta.text}, with_id=True)

    def finish_text(self, seq: int, reply: AssistantMessage) -> None:
        """Send whatever is still missing of a committed reply's text."""
        if (seq, 0) > self.position:
            if reply.id != self.open_message:
                self.withdraw(self.open_message)
            if reply.id == self.open_message and self._sent is not None:
                self.add_text(Delta(reply.id, 0, reply.text))
                self.open_message, self.position = None, (seq, 0)
            elif reply.text:
                self.open_message = None
                self.add((seq, 0), {"type": "text.snapshot", "message_id": reply.id, "text": reply.text})
        self._closed.add(reply.id)

    def withdraw(self, message_id: str | None) -> None:
        if message_id is None:
            return
        self._closed.add(message_id)
        if message_id == self.open_message:
            self.open_message = None
            self._write({"type": "text.reset", "message_id": message_id}, with_id=True)

    def _write(self, event: Event, *, with_id: bool = False) -> None:
        if self._translate:
            self._unsent.append(self._translate(event))
            return
        if with_id:
            seq, index = self.position
            message = f".{self.open_message}" if self.open_message else ""
            self._unsent.append(f"id: {self._prefix}{seq}.{index}{message}\n".encode())
        self._unsent.append(b"event: %b\ndata: %b\n\n" % (event["type"].encode(), encode(event)))
