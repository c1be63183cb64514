import asyncio
import json
import os
import pty
import re
import signal

import pytest

from bridle_services.cli import main
from tests.support.client import Client, campaign, eventually, onboard
from tests.support.process import ADMIN_KEY, BRIDLE, environment
from tests.support.provider import Call, Fail, Say, without_notes
from tests.support.servers import free_port

on_sqlite = pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)
TAKEOVER = "\x1b]52;c;cm0=\x07\x1b[2J\x9b1A\rfine\u202e"


@pytest.fixture
def bridle(monkeypatch, capsys, tmp_path):
    """Runs the command with only these settings, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    async def bridle(*arguments, **settings):
        def run():
            with pytest.raises(SystemExit) as exit:
                main(arguments)
            return exit.value.code

        monkeypatch.setattr(os, "environ", environment(**settings))
        return await asyncio.to_thread(run), *capsys.readouterr()

    return bridle


class Terminal:
    """`bridle chat` on a pseudo-terminal."""

    def __init__(self, tenant, agent):
        self.tenant, self.agent, self.screen, self.read = tenant, agent, b"", 0

    async def __aenter__(self):
        self.ours, theirs = pty.openpty()
        settings = environment(url=self.tenant.url, api_key=self.tenant.key) | {"TERM": "dumb"}
        self.process = await asyncio.create_subprocess_exec(
            *(BRIDLE, "chat", self.agent),
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=settings,
            # A shell's background job ignores Ctrl-C, and its children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.theirs = theirs
        asyncio.get_running_loop().add_reader(self.ours, self._hear)
        return self

    async def __aexit__(self, *_):
        asyncio.get_running_loop().remove_reader(self.ours)
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()
        os.close(self.ours)
        os.close(self.theirs)
        print(self.screen.decode())

    def _hear(self):
        self.screen += os.read(self.ours, 65536)

    async def at(self, shown, typed=""):
        await eventually(lambda: shown.encode() in self.screen[self.read :])
        self.read = self.screen.index(shown.encode(), self.read) + len(shown)
        os.write(self.ours, typed.encode())


@on_sqlite
async def test_tenants_and_keys_are_made_listed_and_revoked(bridle, server, http, tmp_path):
    (tmp_path / ".bridle").mkdir()
    (tmp_path / ".bridle" / "admin_key").write_text(ADMIN_KEY + "\n")
    status, key, _ = await bridle("tenants", "create", f"Acme{TAKEOVER}", url=server.url)
    owner = Client(http, server.url, key.strip())
    tenant_id = (await owner.get("/v1/tenant"))["id"]
    _, listed, _ = await bridle("tenants", "list", url=server.url)
    assert status == 0 and tenant_id in listed and "\x1b" not in listed

    _, made, _ = await bridle(
        *f"keys create --role viewer --user ana --json --tenant {tenant_id}".split(), url=server.url
    )
    made, own = json.loads(made), {"url": server.url, "api_key": owner.key}
    assert re.search(f"{made['id']} +viewer +ana", (await bridle("keys", "list", **own))[1])
    assert (await bridle("keys", "revoke", made["id"], **own))[0] == 0
    status, _, errors = await bridle("keys", "list", url=server.url, api_key=made["api_key"])
    assert status == 1 and "revoked" in errors


async def test_a_missing_key_or_server_is_explained(bridle):
    nowhere = f"http://127.0.0.1:{free_port()}"
    assert "Set BRIDLE_API_KEY" in (await bridle("approvals", "list", url=nowhere))[2]
    assert "Set BRIDLE_ADMIN_KEY" in (await bridle("tenants", "list", url=nowhere))[2]
    assert "must start with http" in (await bridle("chat", "ads", "Hi", url="localhost:1", api_key="k"))[2]
    assert "did not answer" in (await bridle("chat", "ads", "Hi", url=nowhere, api_key="k"))[2]


@on_sqlite
async def test_a_script_chats_and_then_decides(bridle, tenant, provider, mailbox):
    own = {"url": tenant.url, "api_key": tenant.key}
    provider.script(
        Say(list(f"a\u2028b{TAKEOVER}")), Call(("send_campaign_email", campaign("a@example.com")))
    )
    status, answer, _ = await bridle("chat", "lab", "Hi", **own)
    assert (status, answer) == (0, r"a\u2028b\x1b]52;c;cm0=\x07\x1b[2J\x9b1A\rfine\u202e" + "\n")

    status, _, errors = await bridle("chat", "lab", "Send it", **own)
    [approval] = await tenant.list("/v1/approvals")
    assert status == 3 and approval["id"] in errors
    assert approval["id"] in (await bridle("approvals", "list", **own))[1]
    assert "20% off" in (await bridle("approvals", "show", approval["id"], **own))[1]
    assert "JSON object" in (await bridle("approvals", "edit", approval["id"], "[1]", **own))[2]
    assert (await bridle("approvals", "edit", approval["id"], '{"subject": "Edited"}', **own))[0] == 0
    assert (await tenant.wait({"id": approval["run_id"]}))["effect_counts"] == {"done": 1}
    assert (await tenant.get(f"/v1/approvals/{approval['id']}"))["arguments"]["subject"] == "Edited"
    status, _, errors = await bridle("approvals", "reject", approval["id"], **own)
    assert status == 1 and "already approved" in errors

    provider.script(Call(("send_campaign_email", {})), "That failed.")
    status, _, errors = await bridle("chat", "lab", "Send nothing", **own)
    assert status == 0 and "send_campaign_email: Invalid arguments" in errors

    provider.script(Fail(401))
    assert (await bridle("chat", "lab", "Hi", **own))[0] == 1


@on_sqlite
async def test_a_person_answers_decides_and_cancels_at_the_prompt(tenant, provider):
    shown = asyncio.Event()
    provider.script(
        Call(("ask_user", {"question": "Which sale?", "choices": ["Spring", "Autumn"]})),
        Say("Thinking it over", hold=shown),
        Call(("send_campaign_email", campaign("a@example.com"))),
        "It is sent.",
        Say("Never ending", hold=asyncio.Event()),
    )
    async with Terminal(tenant, "boss") as terminal:
        await terminal.at("> ", "Plan a mail\n")
        await terminal.at("nothing for later: ", "2\n")
        await terminal.at("Thinking")
        shown.set()
        await terminal.at("> ", "Send it\napprove\n")  # Typed ahead, so it decides nothing.
        await terminal.at("or later: ", "edit\n")
        await terminal.at("as JSON: ", '{"subject": "Autumn"}\n')
        await terminal.at("do this: ", "approve\n")
        await terminal.at("It is sent.")
        await terminal.at("> ", "More\n")
        await terminal.at("Never")
        terminal.process.send_signal(signal.SIGINT)
        await terminal.at("cancelled")
        await terminal.at("> ", "\x04")
        await terminal.at("--thread thr_")
        assert await terminal.process.wait() == 0

    assert without_notes(provider.requests[1].body["messages"][-1]["content"]) == "Autumn"
    runs = await tenant.list("/v1/runs")
    assert [run["status"] for run in runs] == ["cancelled", "completed", "completed"]
    assert len({run["thread_id"] for run in runs}) == 1
    assert (await tenant.list("/v1/approvals"))[0]["decision"]["decision"] == "edit"


async def test_the_doctor_creates_nothing_and_names_each_fault(bridle, tmp_path):
    status, report, _ = await bridle("doctor")
    assert (status, list(tmp_path.iterdir())) == (0, []) and "no database" in report

    status, report, _ = await bridle("doctor", databse_url="x", admin_key="hunter2")
    assert status == 1 and "Rename it to BRIDLE_DATABASE_URL" in report
    assert "BRIDLE_ADMIN_KEY" in report and "hunter2" not in report

    nowhere = f"u:hunter2@127.0.0.1:{free_port()}"
    urls = {"database_url": f"postgresql://{nowhere}/b", "redis_url": f"redis://{nowhere}"}
    _, report, _ = await bridle("doctor", **urls, admin_key=ADMIN_KEY, secret_key=ADMIN_KEY)
    assert report.count("FAULT") == 2 and "hunter2" not in report

    (tmp_path / "bridle.db").write_text("Not a database, though long enough to be read as one. " * 9)
    assert "did not open" in (await bridle("doctor", data_dir=tmp_path))[1]


async def test_the_doctor_checks_a_tenants_providers(bridle, server, admin, tenant, provider):
    async def doctor(*options, of=tenant, **changes):
        return (await bridle("doctor", "--tenant", of.id, *options, **server.settings | changes))[:2]

    assert (await doctor())[0] == (await doctor("--call"))[0] == 0
    assert await server.sql("SELECT count(*) FROM model_calls WHERE tenant_id = $1", tenant.id) == [(0,)]
    provider.refusal = lambda request: Fail(503 if "chat" in request.path else 404)
    assert "was not called, but its provider can be reached" in (await doctor())[1]
    provider.refusal = lambda _: Fail(503)
    status, report = await doctor()
    assert status == 1 and "answers 503" in report
    provider.refusal = lambda _: Fail(401)
    assert (await doctor("--call"))[0] == 1
    assert "Correct api_key in PUT /v1/providers/main" in (await doctor())[1]
    assert "BRIDLE_ALLOWED_PRIVATE_HOSTS" in (await doctor(allowed_private_hosts=None))[1]
    assert "another secret key" in (await doctor(secret_key="x" * 32))[1]
    assert "PUT /v1/routing" in (await doctor(of=await onboard(admin)))[1]
    await tenant.put(
        "/v1/providers/main",
        {"kind": "openai", "api_key": None, "base_url": f"http://127.0.0.1:{free_port()}"},
    )
    assert "cannot be reached" in (await doctor())[1]


@on_sqlite
async def test_a_person_and_a_tenant_are_erased(bridle, server, tenant):
    await tenant.put("/v1/brand", {"name": "Ann Lee"})
    as_owner, as_admin = (
        {"url": server.url, "api_key": tenant.key},
        {"url": server.url, "admin_key": ADMIN_KEY},
    )
    status, output, _ = await bridle("erasures", "person", "--name", "Ann Lee", **as_owner)
    assert (status, "is done" in output, "settings brand/: A setting mentions" in output) == (0, True, True)
    assert (await bridle("tenants", "erase", tenant.id, "--name", "Acne", **as_admin))[0] == 1
    status, output, _ = await bridle("tenants", "erase", tenant.id, "--name", "Acme", **as_admin)
    assert (status, "api_keys 1" in output) == (0, True)
