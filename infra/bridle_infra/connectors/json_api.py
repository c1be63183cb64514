"""The one way to call a vendor's JSON API."""

import asyncio
import random
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import aiohttp
import msgspec

from bridle import OutcomeUnknown, ToolError
from bridle_infra.connectors.json_bodies import decoded
from bridle_infra.models.redaction import without_secrets
from bridle_infra.outbound import DestinationRefused, Outbound
from bridle_infra.retry_after import retry_after
from bridle_infra.telemetry import emit, events

T = TypeVar("T")

_CONNECT_SECONDS = 10
NEVER_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL)


@dataclass(repr=False)
class Call:
    """A request, which `JsonApi.sign` may add to. `form` is the alternative to `json`."""

    method: str
    url: str
    params: dict[str, str]
    json: Any = None
    form: dict[str, str] | None = None
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Reply:
    """`body` is None if it was not JSON."""

    status: int
    headers: Mapping[str, str]
    body: Any

    @property
    def error(self) -> dict[str, Any]:
        """The body's `error` object. A proxy's error page has none."""
        found = self.body.get("error") if isinstance(self.body, dict) else None
        return found if isinstance(found, dict) else {}

    @property
    def message(self) -> str:
        """The text of an error, from the places where most APIs put it."""
        found = self.body
        for name in ("error", "message", "detail"):
            if isinstance(found, dict) and found.get(name):
                found = found[name]
        return found if isinstance(found, str) else ""

    @property
    def retry_after(self) -> float | None:
        return retry_after(self.headers)


class JsonApi:
    """Caps time and size, follows no redirect, and keeps `secrets` out of its errors.

    It raises `ToolError` when nothing happened, and `OutcomeUnknown` when a write may have.
    A vendor's client overrides `sign` and `refusal`. Callers quote what they put into a path.
    """

    timeout: float = 30
    max_bytes = 8 << 20
    row_fields: tuple[str, ...] = ()  # Those that hold long pages, which can only be counted and iterated.
    attempts = 3
    first_wait = 0.5
    longest_wait: float = 10

    def __init__(
        self,
        outbound: Outbound,
        service: str,
        base_url: str,
        *,
        headers: Mapping[str, str] | None = None,
        secrets: Iterable[str] = (),
    ) -> None:
        self.outbound, self.service, self.base_url = outbound, service, base_url
        self.headers = {"Accept": "application/json", **(headers or {})}
        self.secrets = set(secrets)

    async def read(
        self,
        path: str,
        params: Mapping[str, str] | None = None,
        *,
        json: Any = None,
        form: Mapping[str, str] | None = None,
    ) -> Any:
        """A call that changes nothing, so it is tried again after a short wait. With a body it is a POST."""
        return (await self.read_reply(path, params, json=json, form=form)).body

    async def read_reply(
        self,
        path: str,
        params: Mapping[str, str] | None = None,
        *,
        json: Any = None,
        form: Mapping[str, str] | None = None,
    ) -> Reply:
        """`read`, for a caller that needs the headers too."""
        method = "GET" if json is None and form is None else "POST"
        attempt = 0
        while True:
            try:
                return await self._exchange(self._call(method, path, params, json, form))
            except OutcomeUnknown as lost:
                error = ToolError(lost.message, transient=lost.transient, retry_after=lost.retry_after)
            except ToolError as refusal:
                error = refusal
            wait = error.retry_after or self.first_wait * 2**attempt * random.uniform(0.5, 1)
            attempt += 1
            if not error.transient or attempt >= self.attempts or wait > self.longest_wait:
                raise error
            await asyncio.sleep(wait)

    async def write(
        self,
        path: str,
        params: Mapping[str, str] | None = None,
        *,
        json: Any = None,
        form: Mapping[str, str] | None = None,
    ) -> Any:
        """One POST, never repeated. No other method would do: aiohttp itself repeats a PUT or a DELETE."""
        try:
            return (await self._exchange(self._call("POST", path, params, json, form), changes=True)).body
        except OutcomeUnknown as lost:
            raise OutcomeUnknown(lost.message) from None

    async def sign(self, call: Call) -> None:
        """Add the credentials that `headers` cannot hold, before each attempt."""

    def refusal(self, reply: Reply) -> ToolError:
        """What a reply other than 2xx means. After a 5xx, a write is in doubt whatever this says."""
        said = self.quote(reply.message)
        text = f"{self.service} answered {reply.status}" + (f": {said.rstrip('.')}." if said else ".")
        if reply.status in (401, 403):
            text += " An owner should check the connection's credentials and their rights."
        transient = reply.status in (408, 429) or reply.status >= 500
        return ToolError(text, transient=transient, retry_after=reply.retry_after)

    def shaped(self, body: Any, shape: type[T]) -> T:
        try:
            return msgspec.convert(body, shape)
        except msgspec.ValidationError:
            raise ToolError(f"The reply is not from {self.service}. Check the connection's URL.") from None

    def quote(self, words: object) -> str:
        """The vendor's words, cut short and fit to show."""
        return without_secrets(str(words), self.secrets)

    def _call(
        self,
        method: str,
        path: str,
        params: Mapping[str, str] | None,
        json: Any,
        form: Mapping[str, str] | None,
    ) -> Call:
        fields = None if form is None else dict(form)
        return Call(method, self.base_url + path, dict(params or {}), json, fields, dict(self.headers))

    async def _exchange(self, call: Call, *, changes: bool = False) -> Reply:
        await self.sign(call)
        reply = await self._send(call)
        if 300 <= reply.status < 400:
            # A 302 or 303 is also how some servers say that a POST was carried out.
            kind = OutcomeUnknown if reply.status in (302, 303) else ToolError
            raise kind(
                f"{self.service} answered with a redirect, which credentials do not follow. "
                "An owner should save the connection with its final URL."
            )
        if reply.status >= 400:
            error = self.refusal(reply)
            raise OutcomeUnknown(error.message) if changes and reply.status >= 500 else error
        if reply.body is None and reply.status != 204:
            raise OutcomeUnknown(f"{self.service} did not answer with JSON. Check the connection's URL.")
        return reply

    async def _send(self, call: Call) -> Reply:
        """aiohttp's errors hold the URL and the headers, so only their types are passed on."""
        if call.json is not None:
            call.headers["Content-Type"] = "application/json"
        try:
            async with self.outbound.http.request(
                call.method,
                call.url,
                params=call.params,
                data=call.form if call.json is None else msgspec.json.encode(call.json),
                headers=call.headers,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=self.timeout, connect=_CONNECT_SECONDS),
            ) as response:
                body = bytearray()
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > self.max_bytes:
                        limit = f"{self.max_bytes / (1 << 20):g} MB"
                        raise OutcomeUnknown(f"The reply from {self.service} is over {limit}. Ask for less.")
                return Reply(response.status, response.headers, await decoded(body, self.row_fields))
        except DestinationRefused as error:
            raise ToolError(str(error)) from None
        except aiohttp.ClientSSLError:
            raise ToolError(f"The TLS certificate or handshake of {self.service} is not valid.") from None
        except NEVER_CONNECTED as error:
            problem = f"{self.service} could not be reached ({type(error).__name__})."
            raise ToolError(problem, transient=True) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            problem = f"No whole reply came from {self.service} ({type(error).__name__})."
            raise OutcomeUnknown(problem, transient=True) from None


@contextmanager
def understood(service: str) -> Iterator[None]:
    """Around code that picks replies apart, so that one of another shape fails the call and not the run."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        emit(events.ConnectionMisread(service), error)
        raise ToolError(f"{service} answered in a form that Bridle does not know.") from None
