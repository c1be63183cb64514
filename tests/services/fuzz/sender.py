"""Sends spoiled requests, uses what they saved, and mends the scene so that the next gets as far."""

import asyncio
import json
import re
from collections import Counter, defaultdict
from dataclasses import replace
from urllib.parse import quote

from jsonschema import ValidationError

from bridle.ids import id_from
from tests.services.api.test_openapi import Document
from tests.services.fuzz.spoiling import Spoiler
from tests.support.client import Client, campaign
from tests.support.fuzzing import TEXTS
from tests.support.operations import bodies_for
from tests.support.process import ADMIN_KEY
from tests.support.provider import Call

_WAITS = {
    "approval": ("email", Call(("send_campaign_email", campaign("a@example.com") | {"connection": "mail"}))),
    "question": ("boss", Call(("ask_user", {"question": "Which?"}))),
}
_HEADERS = ("Idempotency-Key", "X-Request-ID", "Bridle-Tenant", "Content-Type", "traceparent")
# The ends of what cursors and event ids may be, in each of their forms.
_POSITIONS = [
    *("0", "999999999", id_from("x", -1), "\U0010ffff"),
    *(id_from("0-call", 0), id_from("9" * 17 + "-call", -1)),
    *("0.0", "1.9999", "999999999.9999", id_from("1.0.msg", 0), id_from("999999999.0.msg", -1)),
]


class Sender:
    """It acts as the admin, whom no saved limit holds back and nobody can revoke."""

    def __init__(self, scene, document):
        tenant = scene.tenant
        self._client = Client(tenant.http, tenant.url, ADMIN_KEY, {"Bridle-Tenant": tenant.id})
        self._scene, self._document = scene, document
        self._spoiler, self._is_stale = Spoiler(document.schemas), True
        self.sent, self.misfits, self.statuses = {}, [], Counter()

    @classmethod
    async def of(cls, scene):
        sender = cls(replace(scene, ids=dict(scene.ids)), Document(await scene.tenant.get("/openapi.json")))
        other = await sender._client.post("/v1/tenants", {"name": "To spoil"})
        sender._scene.ids["tenant_id"] = [other["id"]]
        return sender

    def cases(self, operation, tool):
        """By place, each `(place, awkward value, what to send there)`."""
        found, described = defaultdict(list), self._document.paths[operation.path][operation.method.lower()]
        for parameter in () if tool else described["parameters"]:
            if "in" in parameter:
                place = (parameter["in"], parameter["name"].replace("metadata", "metadata.key"))
                schema = {"type": "string"} if parameter["name"] == "metadata" else parameter["schema"]
                values = [value for _, value, _ in self._spoiler.spoiled(schema, None)]
                found[place] += [(place, value, value) for value in values]
        if operation.name in ("start_run", "create_key", "add_document"):
            for place in (("header", name) for name in _HEADERS):
                found[place] += [(place, text, text) for text in TEXTS]
        for media_type, content in described.get("requestBody", {}).get("content", {}).items():
            spoiler = Spoiler(tool.schema.get("$defs")) if tool else self._spoiler
            schema, valid = (tool.schema, None) if tool else (content["schema"], self._body(operation))
            if "json" in media_type and "file" in (valid or ()):
                valid = {"url": self._scene.site}
            for place, value, body in spoiler.spoiled(schema, valid, ("body",)):
                found[media_type, *place].append((place, value, body))
        return found

    async def send_positions(self, operations):
        """Awkward text seldom fits their patterns, so cursors and event ids get values that do."""
        for operation in operations:
            for parameter in self._document.paths[operation.path][operation.method.lower()]["parameters"]:
                if (name := parameter.get("name")) in ("cursor", "last-event-id"):
                    pattern = (
                        parameter["schema"].get("anyOf", [parameter["schema"]])[0].get("pattern", "^\\W$")
                    )
                    for value in (each for each in _POSITIONS if re.search(pattern, each)):
                        given = ({("query", name): value}, {}) if name == "cursor" else ({}, {name: value})
                        reply = await operation.send(self._client, self._scene, *given)
                        assert reply.status < 500, f"{operation} with {name} {value}"

    async def send_all(self, operation, tool, cases):
        """Several at a time, unless each needs the scene as the one before left it."""
        is_alone = _needs_renewing(operation) or (_saves(operation) and not operation.path.endswith("{name}"))
        step, self._is_stale = 1 if is_alone else 8, True
        for at in range(0, len(cases), step):
            await asyncio.gather(*(self._send(operation, tool, case) for case in cases[at : at + step]))

    async def _send(self, operation, tool, case):
        (where, *place), awkward, value = case
        if self._is_stale and _needs_renewing(operation):
            await self._renew(_subject(operation))
        request_id = f"spoiled-{len(self.sent)}"
        given = {"path": {}, "query": {}, "header": {}, "body": self._body(operation)}
        for (part, name), each in operation.about(self._scene).items():
            given[part][name] = each
        if tool or (operation.method == "PUT" and operation.path.endswith("{name}")):
            given["path"]["name"] = tool.name if tool else request_id
        given[where] = value if where == "body" else given[where] | {place[0]: value}
        self.sent[request_id] = f"{operation} {tool.name if tool else ''} {where} {place} = {awkward!r:.200}"
        path = operation.path.format(**{name: _in_url(each) for name, each in given["path"].items()})
        query = "&".join(f"{name}={_in_url(each)}" for name, each in given["query"].items())
        headers = self._client.headers | {"X-Request-ID": request_id}
        headers |= {name: _in_header(each) for name, each in given["header"].items()}
        content = _content(given["body"]) if operation.has_body else {}
        async with self._client.http.stream(
            operation.method, f"{self._client.url}{path}?{query}", headers=headers, **content
        ) as reply:
            if operation.method != "GET" or "event-stream" not in reply.headers.get("content-type", ""):
                await reply.aread()
        self.statuses[reply.status_code] += 1
        if reply.is_success and operation.method != "GET":
            self._is_stale = True
            await self._use_and_undo(operation, path, {"X-Request-ID": request_id})
        if where != "path":
            try:
                await self._document.check_reply(reply)
            except (ValidationError, AssertionError, KeyError) as error:
                self.misfits.append(f"{self.sent[request_id]}\n{error!r:.300}")

    def _body(self, operation):
        if operation.name == "create_erasure":
            return {"person": {"user": "gone"}}  # The scene's thread is still needed.
        body = bodies_for(self._scene).get(operation.name, {})
        # A chat's repeated message would only replay its first answer.
        return body | {name: f"chat {len(self.sent)}" for name in ("id", "threadId") if name in body}

    async def _renew(self, subject):
        ids, (agent, step) = self._scene.ids, _WAITS.get(subject, ("lab", "Hello."))
        self._scene.provider.respond = lambda _: step
        run = await self._client.run(agent)
        self._scene.provider.respond, self._is_stale = None, False
        if subject in _WAITS:
            ids[f"{subject}_id"] = [run[f"{subject}s"][0]["id"]]
        else:
            messages = await self._client.list(f"/v1/threads/{run['thread_id']}/messages")
            ids["thread_id"], ids["message_id"] = [run["thread_id"]], [messages[0]["id"]]

    async def _use_and_undo(self, operation, path, headers):
        paths, client = self._document.paths, self._client
        if "get" in paths[operation.path] and not _needs_renewing(operation):
            await client.request("GET", path, headers=headers)
        if not _saves(operation):
            return
        if f"{operation.path}/test" in paths:
            await client.request("POST", f"{path}/test", headers=headers)
        else:
            await client.request("POST", "/v1/agents/lab/runs", {"input": "Hi"}, headers)
        if operation.name == "save_routing":
            await client.put(path, self._body(operation))
        else:
            await client.request("DELETE", path, headers=headers)


def _subject(operation):
    return operation.path.split("/")[2][:-1]


def _needs_renewing(operation):
    """A route that changes a thread or ends a wait needs a new one each time."""
    return operation.method != "GET" and _subject(operation) in ("thread", *_WAITS)


def _saves(operation):
    return operation.name.startswith("save_") or operation.name == "update_brand"


def _bytes(value):
    return (value if isinstance(value, str) else json.dumps(value)).encode(errors="surrogatepass")


def _in_header(value):
    """Without control characters, which HTTP itself forbids."""
    return re.sub(rb"[\x00-\x1f\x7f]", b"", _bytes(value)).strip()


def _in_url(value):
    return quote(_bytes(value), safe="").replace(".", "%2E")


def _content(body):
    if isinstance(body, dict) and isinstance(body.get("file"), tuple):
        return {
            "files": {name: each if name == "file" else (None, _bytes(each)) for name, each in body.items()}
        }
    return {"content": json.dumps(body)}
