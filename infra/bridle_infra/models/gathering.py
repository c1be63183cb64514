"""On a busy node, replies are read together at a steady beat, since waking costs more than reading does.

Between beats a socket's low-water mark is raised, so the kernel keeps its chunks and wakes nobody. Unlike a
paused transport, such a socket still reports its end at once, and loses nothing that came before it.
"""

import asyncio
import os
import re
import socket
import sys
from contextlib import suppress

import aiohttp

BUSY_STREAMS = 8
BEAT_MS = 30
_ENOUGH_BYTES = 16_384  # So that a quick provider is not slowed to the beat.

# Elsewhere, lowering the mark may not announce what is waiting, and a reply's last chunks would never come.
_KERNEL = [int(number) for number in re.findall(r"\d+", os.uname().release)[:2]]
CAN_GATHER = sys.platform == "linux" and _KERNEL >= [4, 18]


class Gatherer:
    """`streams` counts the model calls that are under way."""

    def __init__(self) -> None:
        self.streams = 0
        self._held: set[socket.socket] = set()
        self._beat: asyncio.TimerHandle | None = None

    @property
    def busy(self) -> bool:
        return self.streams >= BUSY_STREAMS and CAN_GATHER

    async def read(self, reply: aiohttp.ClientResponse) -> bytes:
        """What has arrived by the next beat, or else the first thing after it."""
        transport = reply.connection and reply.connection.transport
        if not (held := transport and transport.get_extra_info("socket")):
            return await reply.content.readany()
        self._held.add(held)
        _wake_at(held, _ENOUGH_BYTES)
        self._beat = self._beat or asyncio.get_running_loop().call_later(BEAT_MS / 1000, self._release)
        try:
            return await reply.content.readany()
        finally:
            if held in self._held:
                self._held.remove(held)
                _wake_at(held, 1)

    def _release(self) -> None:
        self._beat = None
        while self._held:
            _wake_at(self._held.pop(), 1)


def _wake_at(held: socket.socket, size: int) -> None:
    with suppress(OSError, ValueError):  # It has closed.
        held.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)
