"""What every request passes first: its id, its key, its rate, the last net for errors, and its log line."""

import re
from collections.abc import Awaitable
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bridle.ids import ID_PATTERN, new_id
from bridle_infra.store.keys import ADMIN
from bridle_infra.telemetry import emit, events, start_context
from bridle_infra.telemetry.traces import begin_span
from bridle_services.api.auth import authenticate
from bridle_services.api.problems import Problem, as_problem
from bridle_services.api.rates import Rates
from bridle_services.platform import Platform

_REQUEST_ID = re.compile(rb"[\x21-\x7e]{1,200}")
_PROBES = ("/healthz", "/readyz", "/metrics")
_PLAIN_PARAMETERS = ("_id", "agent", "name", "kind")
_OUR_ID = re.compile(f"[a-z]+_{ID_PATTERN}")


class Edge:
    """It authenticates before routing, so no route under /v1 can forget to, and no body is read first."""

    def __init__(self, app: ASGIApp, platform: Platform) -> None:
        self._app, self._platform = app, platform
        self._rates = Rates()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status, headers = perf_counter(), 0, dict(scope["headers"])
        given = headers.get(b"x-request-id", b"")
        request_id = given.decode() if _REQUEST_ID.fullmatch(given) else new_id("req")
        context = start_context(request_id=request_id)
        if scope["path"] not in _PROBES:
            begin_span(context, headers.get(b"traceparent", b"").decode("latin-1"))
        state = scope["state"] = {}
        state["request_id"], state["send_body"] = request_id, send

        def stamp(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            return send(message)

        try:
            if scope["path"].startswith("/v1"):
                tenant = headers.get(b"bridle-tenant")
                authorization = headers.get(b"authorization", b"").decode("latin-1")
                caller = await authenticate(
                    self._platform, authorization, tenant.decode("latin-1") if tenant else None, request_id
                )
                state["caller"] = caller
                context.update(tenant_id=caller.tenant.id or None, key_id=caller.key_id)
                if caller.key_id != ADMIN:
                    state["open"] = await self._rates.admit(caller)
            if "\x00" in scope["path"] or b"%00" in scope["query_string"]:
                raise Problem(422, "invalid_request", "The URL holds a NUL character.")
            await self._app(scope, receive, stamp)
        except Exception as error:
            response = as_problem(error).response(request_id)
            if not status:
                await response(scope, receive, stamp)
        finally:
            if "open" in state:
                state["open"].close()
            if scope["path"] not in _PROBES or status != 200:
                elapsed_ms = round((perf_counter() - started) * 1000, 1)
                route = getattr(scope.get("route"), "path_format", None)
                path = _path(scope, route, status)
                emit(events.RequestFinished(scope["method"], path, route, status, elapsed_ms))


def _path(scope: Scope, route: str | None, status: int) -> str:
    """A path may name a person or hold a token, so it is shown whole only if its route says otherwise."""
    path: str = scope["path"][:200]
    if route is None:
        return "/".join(path.split("/")[: 3 if path.startswith("/v1/") else 2])
    given = scope["path_params"]
    if status >= 400 and not all(map(_OUR_ID.fullmatch, given.values())):
        return route  # It may be a key or an address, pasted where an id belongs.
    return path if all(name.endswith(_PLAIN_PARAMETERS) for name in given) else route
