"""One attempt at one model: streamed, timed, and reported exactly once on every way out."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from decimal import Decimal
from time import monotonic

import aiohttp

from bridle.errors import Fault, ModelError
from bridle.messages import AssistantMessage
from bridle.models import ModelRequest
from bridle_infra.models import transport
from bridle_infra.models.assembler import Assembler
from bridle_infra.models.chunks import Chunk
from bridle_infra.models.endpoint import Endpoint
from bridle_infra.models.explanations import explain
from bridle_infra.models.failures import Failure, from_network, malformed
from bridle_infra.models.gathering import BEAT_MS, Gatherer
from bridle_infra.models.metering import count, price
from bridle_infra.models.usage import Tokens, Usage
from bridle_infra.models.watchdog import Timeouts, Watchdog
from bridle_infra.models.wire import NETWORK_ERRORS

CANCELLED = "cancelled"


class Attempt:
    def __init__(
        self, endpoint: Endpoint, request: ModelRequest, timeouts: Timeouts, gatherer: Gatherer
    ) -> None:
        self._endpoint = endpoint
        self._request = request
        self._timeouts = timeouts
        self._gatherer = gatherer
        self._assembler = Assembler()
        self._started = monotonic()
        self._first_token_ms: int | None = None
        self._chunks = 0

    async def stream(
        self, report: Callable[[Usage, ModelError | None, AssistantMessage | None], None]
    ) -> AsyncGenerator[str | AssistantMessage, None]:
        # The reading is written out here, since each further generator would cost time on every chunk.
        assembler, watchdog = self._assembler, Watchdog(self._timeouts)
        chunks = transport.stream(self._endpoint, self._request, self._timeouts.connect, self._read)
        outcome: str | None = CANCELLED
        error: ModelError | None = None
        reply: AssistantMessage | None = None
        self._gatherer.streams += 1
        try:
            while True:
                try:
                    with watchdog:
                        arrived = await anext(chunks, None)
                except (Failure, *NETWORK_ERRORS):
                    if assembler.finish_reason is None:
                        raise
                    break  # The reply is whole, and only its usage is lost.
                if arrived is None:
                    break
                if text := self._take(arrived, watchdog):
                    yield text
            reply, outcome = assembler.reply(self._endpoint), None
        except (Failure, *NETWORK_ERRORS) as cause:
            error = explain(cause if isinstance(cause, Failure) else from_network(cause), self._endpoint)
            outcome = error.code
        except RecursionError:  # An event that was nested just shallowly enough to be decoded.
            error = explain(malformed(), self._endpoint)
            outcome = error.code
        except Exception:
            outcome = Fault.UNAVAILABLE.value
            raise
        finally:
            self._gatherer.streams -= 1
            watchdog.stop()
            try:
                usage = self._usage(outcome, walked_away=outcome == CANCELLED or bool(watchdog.expired))
                report(usage, error, reply)
            finally:
                await chunks.aclose()
        if error:
            raise error  # Outside the handler, so that no traceback shows a cause that quotes a key.
        assert reply
        yield reply

    def _read(self, response: aiohttp.ClientResponse) -> Awaitable[bytes]:
        if self._gatherer.busy and self._outpaces_the_beat():
            return self._gatherer.read(response)
        return response.content.readany()

    def _outpaces_the_beat(self) -> bool:
        """The first word waits for no beat, and nor does the usage that follows the last."""
        if self._first_token_ms is None or self._assembler.finish_reason:
            return False
        return self._elapsed_ms() - self._first_token_ms < self._chunks * BEAT_MS

    def _take(self, chunks: list[Chunk], watchdog: Watchdog) -> str:
        assembler = self._assembler
        size, finished = assembler.size, assembler.finish_reason
        self._chunks += len(chunks)
        text = assembler.add(chunks)
        if assembler.size != size:
            watchdog.feed()
            if assembler.calling and not finished:
                watchdog.be_patient()
            if not size:
                self._first_token_ms = self._elapsed_ms()
        if assembler.finish_reason and not finished:
            watchdog.feed()
            watchdog.wind_down()
        return text

    def _usage(self, outcome: str | None, walked_away: bool) -> Usage:
        """A provider bills for a call that we walked away from, but not for one that it refused."""
        assembler, endpoint = self._assembler, self._endpoint
        cost: Decimal | None
        if outcome and not (assembler.size or walked_away):
            tokens, cost = Tokens(), Decimal(0)
        else:
            tokens = count(assembler.usage, self._request, assembler.size, bool(assembler.finish_reason))
            cost = price(tokens, assembler.usage, endpoint)
        return Usage(
            model=endpoint.name,
            purpose=self._request.purpose,
            platform=endpoint.platform,
            input_tokens=tokens.input,
            cached_tokens=tokens.cached,
            output_tokens=tokens.output,
            cost=cost,
            estimated=tokens.estimated,
            duration_ms=self._elapsed_ms(),
            first_token_ms=self._first_token_ms,
            error=outcome,
            tokens_saved=self._request.tokens_saved if tokens.input else 0,
        )

    def _elapsed_ms(self) -> int:
        return round((monotonic() - self._started) * 1000)
