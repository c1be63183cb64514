"""A WordPress blog for tests: a strict fake or the real thing, behind a front that can lose replies."""

import asyncio
import json

import aiohttp
from aiohttp import web


class Blog:
    """`passwords` has one for an `editor`, an `author` and a `contributor`.

    Each of `faults` befalls one write: `lose reply`, `lose request` or `hang`, which carries it out first.
    """

    def __init__(self, site, backend):
        self.backend, self.url, self.faults, self.writes = backend, site.url(""), [], []
        site.route("/", self._front)

    def connection(self, user="editor"):
        login = {"username": user, "password": self.backend.passwords[user]}
        return {"kind": "wordpress", "base_url": f"{self.url}/wp-admin/", **login}

    async def by_hand(self, route, fields=None, user="editor", **query):
        """What a person does in WordPress."""
        login = aiohttp.encode_basic_auth(user, self.backend.passwords[user])
        query = {"rest_route": f"/wp/v2/{route}", "context": "edit", **query}
        status, body, _ = await self.backend.answer("POST" if fields else "GET", query, login, fields)
        assert status < 300, body
        return body

    async def _front(self, request):
        fields = json.loads(await request.read() or "null")
        fault = None
        if request.method == "POST":
            self.writes.append(fields)
            fault = self.faults.pop(0) if self.faults else None
        if fault != "lose request":
            login = request.headers.get("Authorization", "")
            status, body, total = await self.backend.answer(
                request.method, dict(request.query), login, fields
            )
        if fault:
            await asyncio.sleep(60 if fault == "hang" else 0)
            request.transport.abort()
            return web.Response()
        return web.json_response(body, status=status, headers={} if total is None else {"X-WP-Total": total})
