"""A client of the HTTP API, which the subcommands share."""

import asyncio
import json
import os
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any

import httpx

_LONGEST_WAIT_SECONDS = 60


class Stopped(Exception):
    """The server refused something, or could not be asked. The message says what to do."""


class Unreachable(Stopped):
    pass


def connect(
    url: str, *, admin: bool = False, tenant: str | None = None, timeout: float = 60
) -> httpx.AsyncClient:
    """With a tenant's key, or with the admin's where that is needed or a `tenant` is named."""
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise Stopped(f"--url is not a URL: {error}") from None
    if address.scheme not in ("http", "https"):
        raise Stopped("--url must start with http:// or https://.")
    if admin or tenant:
        key = os.environ.get("BRIDLE_ADMIN_KEY") or _generated_admin_key(address)
        missing = "Set BRIDLE_ADMIN_KEY, or run this in the folder where the server runs."
    else:
        key = os.environ.get("BRIDLE_API_KEY", "")
        missing = "Set BRIDLE_API_KEY to one of the tenant's keys, a member's or higher."
    if not (key := key.strip()) or not key.isprintable():
        raise Stopped(missing)
    named = {"Authorization": f"Bearer {key}"} | ({"Bridle-Tenant": tenant} if tenant else {})
    headers = httpx.Headers(named, encoding="utf-8")
    return httpx.AsyncClient(base_url=address, headers=headers, timeout=timeout)


def _generated_admin_key(address: httpx.URL) -> str:
    """It belongs to the server on this machine, so it goes to no other."""
    path = Path(os.environ.get("BRIDLE_DATA_DIR") or ".bridle", "admin_key")
    return path.read_text() if address.host in ("127.0.0.1", "localhost", "::1") and path.exists() else ""


class Api:
    def __init__(self, http: httpx.AsyncClient) -> None:
        self._http = http

    async def request(self, method: str, path: str, body: object = None) -> Any:
        """It waits out a short rate limit."""
        while True:
            try:
                reply = await self._http.request(method, path, json=body)
                content = None if reply.status_code == 204 else reply.json()
            except (httpx.HTTPError, ValueError) as error:
                raise self._unreachable(error) from None
            if reply.is_success:
                return content
            wait = reply.json().get("retry_after", float("inf"))
            if reply.status_code != 429 or wait > _LONGEST_WAIT_SECONDS:
                raise _refusal(reply)
            await asyncio.sleep(wait)

    async def all(self, path: str, **filters: str) -> list[Any]:
        found: list[Any] = []
        query = httpx.QueryParams({**filters, "limit": 1000})
        while True:
            page = await self.request("GET", f"{path}?{query}")
            found += page["data"]
            if not page["next_cursor"]:
                return found
            query = query.set("cursor", page["next_cursor"])

    async def events(
        self, method: str, path: str, body: object = None, last_id: str = ""
    ) -> AsyncGenerator[tuple[str, Any], None]:
        """Each event, with the id to reconnect from."""
        headers = {"Last-Event-ID": last_id} if last_id else {}
        try:
            async with self._http.stream(method, path, json=body, headers=headers) as reply:
                if not reply.is_success:
                    await reply.aread()
                    raise _refusal(reply)
                rest = b""
                # Not `aiter_lines`, which also splits at the Unicode line separators in a model's text.
                async for data in reply.aiter_bytes():
                    *lines, rest = (rest + data).split(b"\n")
                    for line in lines:
                        if line.startswith(b"id: "):
                            last_id = line[4:].decode()
                        elif line.startswith(b"data: "):
                            yield last_id, json.loads(line[6:])
        except (httpx.HTTPError, ValueError) as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: Exception) -> Unreachable:
        cause = str(error) or type(error).__name__
        return Unreachable(f"Bridle did not answer at {self._http.base_url} ({cause}). Check --url.")


def _refusal(reply: httpx.Response) -> Stopped:
    problem = reply.json()
    detail = problem.get("detail", f"The server answered {reply.status_code}.")
    return Stopped(f"{detail} ({problem.get('request_id')})" if reply.is_server_error else detail)
