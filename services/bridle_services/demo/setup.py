"""Making the demo's tenant, and telling the user what to try."""

import json
import os
import shlex
import socket
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from bridle_infra.store import Store, TenantStore
from bridle_infra.store.idempotency import Makings
from bridle_infra.store.scope import Paging
from bridle_services.configs import SHAPES
from bridle_services.demo.mailbox import serve_mailbox
from bridle_services.demo.scripted import serve_scripted_model
from bridle_services.platform import Platform
from bridle_services.tokens import LONGEST_SECONDS, Token

_EXTERNAL_ID = "bridle-demo"
_REAL_MODELS = {
    "OPENAI_API_KEY": ("openai", "gpt-5.4-mini"),
    "ANTHROPIC_API_KEY": ("anthropic", "claude-haiku-4-5"),
    "GEMINI_API_KEY": ("gemini", "gemini-flash-latest"),
    "OPENROUTER_API_KEY": ("openrouter", "openai/gpt-5.4-mini"),
}
_WELCOME = Template("""
Bridle's demo is at $url. Its model is $model.

Open the console, signed in for 12 hours:

  $url/console#token=$token

Or paste these into another terminal.

export BRIDLE=$url AUTH='Authorization: Bearer $key'

# 1. Ask for a campaign. The answer streams, and the run pauses for approval.
curl -N $$BRIDLE/v1/agents/email/runs -H "$$AUTH" \\
  -d '{"input": "Send a spring sale campaign to a@example.com and b@example.com", "stream": true}'

# 2. See what waits. You can kill this server and start it again first.
curl -s "$$BRIDLE/v1/approvals?status=pending" -H "$$AUTH" | python3 -m json.tool

# 3. Approve it.
ID=$$(curl -s "$$BRIDLE/v1/approvals?status=pending" -H "$$AUTH" | grep -o 'apr_[0-9a-z]*' | head -1)
curl -s $$BRIDLE/v1/approvals/$$ID/decision -H "$$AUTH" -d '{"decision": "approve"}'

# 4. Read the mail, which goes no further than this folder.
sleep 1; cat $mail/*.eml
""")


@dataclass
class Demo:
    """`state` is kept between starts, so pasted commands and waiting approvals survive a restart."""

    folder: Path
    state: dict[str, Any]

    @property
    def hosts(self) -> list[str]:
        return [f"127.0.0.1:{self.state[name]}" for name in ("mail_port", "model_port")]

    async def welcome(self, platform: Platform) -> None:
        tenant = await self._tenant(platform.store)
        provider, model, described = self._model()
        mailbox = {"kind": "smtp", "host": "127.0.0.1", "port": self.state["mail_port"], "security": "none"}
        sender = {"from_address": "Demo <demo@example.com>", "postal_address": "1 Example Street, Exampleton"}
        for kind, body in (("provider", provider), ("connection", mailbox | sender)):
            given = SHAPES[kind].validate_python(body)
            await tenant.settings.put(
                await tenant.settings.load(), kind, "demo", given.public(), given.secrets()
            )
        seen = await tenant.settings.load()
        routing = seen.settings.get(("routing", ""))
        if routing is None or routing.body == self.state.get("routing"):  # Routing that the user saved stays.
            self.state["routing"] = {"default": [f"demo/{model}"]}
            await tenant.settings.put(seen, "routing", "", self.state["routing"], {})
        else:
            described = f"{routing.body['default'][0]}, as you routed it"
        (self.folder / "demo.json").touch(0o600)
        (self.folder / "demo.json").write_text(json.dumps(self.state))
        mail = shlex.quote(str(self.folder.resolve() / "mail"))
        fields = {"url": platform.links.local_url, "model": described, "key": self.state["key"], "mail": mail}
        print(_WELCOME.substitute(fields, token=await self._token(platform)), file=sys.stderr)

    async def _token(self, platform: Platform) -> str:
        """A browser may remember a link, so this one holds a token that expires, and not the key."""
        owner = await platform.store.authenticate(self.state["key"])
        assert owner
        expires_at = int(time.time()) + LONGEST_SECONDS
        return Token(owner.tenant_id, owner.key_id, "demo", "owner", expires_at).sealed(platform.vault)

    async def _tenant(self, store: Store) -> TenantStore:
        if known := await store.authenticate(self.state.get("key", "")):
            return store.tenant(known.tenant_id)
        makings = Makings.new()
        self.state["key"] = makings.api_key
        if created := await store.create_tenant(makings, "Demo", _EXTERNAL_ID, {}, {}):
            return store.tenant(created.id)
        [existing] = await store.tenants(Paging(1), _EXTERNAL_ID)
        await store.tenant(existing.id).keys.issue(makings, "owner", "demo", None)
        return store.tenant(existing.id)

    def _model(self) -> tuple[dict[str, Any], str, str]:
        for variable, (kind, model) in _REAL_MODELS.items():
            if key := os.environ.get(variable):
                return {"kind": kind, "api_key": key}, model, f"{model}, billed to your {variable}"
        local = {
            "kind": "openai",
            "api_key": "none",
            "base_url": f"http://127.0.0.1:{self.state['model_port']}/v1",
            "models": {"scripted": {"input_price": "0", "output_price": "0"}},
        }
        return (
            local,
            "scripted",
            f"SCRIPTED, not an AI.\nFor a real one, set one of {', '.join(_REAL_MODELS)}",
        )


@asynccontextmanager
async def open_demo(folder: Path) -> AsyncIterator[Demo]:
    saved = folder / "demo.json"
    state = json.loads(saved.read_text()) if saved.exists() else {}
    (folder / "mail").mkdir(exist_ok=True)
    with (
        closing(await serve_mailbox(_listen(state, "mail_port"), folder / "mail")),
        closing(await serve_scripted_model(_listen(state, "model_port"))),
    ):
        yield Demo(folder, state)


def _listen(state: dict[str, Any], name: str) -> socket.socket:
    """On the same port as last time, unless something else has taken it."""
    try:
        listener = socket.create_server(("127.0.0.1", state.get(name, 0)))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    state[name] = listener.getsockname()[1]
    return listener
