"""The clients that frontends use, from npm, and the example frontend in Chromium."""

import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import servers
from tests.support.client import admin_of, campaign, new_http, onboard
from tests.support.mailbox import Mailbox
from tests.support.manual import PAGES, blocks, read
from tests.support.process import ADMIN_KEY, ROOT, Server, environment
from tests.support.provider import Call, Provider, Say

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]

_OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
PAGE_PORT = servers.free_port()

# What follows each of the manual's examples, in their order. It prints the agent's last words.
AFTER_EXAMPLES = [
    "console.log(await reply.text());",
    "console.log(agent.messages.at(-1).content);",
    """
    import { createElement } from "react";
    import { renderToString } from "react-dom/server";

    let chat, parts;
    renderToString(createElement(() => void (chat = useEmailChat())));
    const look = () => chat.setMessages((messages) => ((parts = messages.at(-1).parts), messages));
    await chat.sendMessage({ text: "Announce the sale to ana@example.com" });
    look();
    const { approval } = parts.find(({ state }) => state === "approval-requested");
    await chat.addToolApprovalResponse({ id: approval.descriptor.id, approved: true });
    process.once("beforeExit", () => (look(), console.log(parts.at(-1).text)));
    """,
]


def sending(to, text=""):
    return Call(("send_campaign_email", campaign(to)), text=text)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Runs a command beside the installed clients, and gives what it printed."""
    folder = shutil.copytree(Path(__file__).with_name("clients"), tmp_path_factory.mktemp("npm") / "clients")
    subprocess.run(["npm", "ci", "--no-audit", "--no-fund", "--ignore-scripts"], cwd=folder, check=True)

    async def run(*command, **variables):
        done = await asyncio.to_thread(
            subprocess.run,
            command,
            cwd=folder,
            env=environment() | variables,
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("server"), allowed_origins=f"http://127.0.0.1:{PAGE_PORT}"
    ) as running:
        yield running


@pytest.fixture
async def world(server):
    async with new_http() as http, Provider() as provider, Mailbox() as mailbox:
        yield await onboard(admin_of(http, server), provider, mailbox), provider, mailbox


@pytest.mark.parametrize("script", ["ag_ui.mjs", "ai_sdk.mjs 6", "ai_sdk.mjs 7"])
async def test_a_protocols_own_client_holds_a_conversation(node, world, script):
    tenant, provider, _ = world
    provider.script(
        *(
            Call(("echo", {"text": "hi"}), text="One moment."),
            Say("Wrong words", cut_after=1, pace=0.05),
            "It said hi.",
        ),
        *(sending("a@example.com", "Here it is."), "Sent."),
        *(sending("b@example.com"), "Not sent."),
        Call(("start_subagent", {"agent": "lab", "task": "Send it"})),
        *(sending("c@example.com"), "Sent.", "My colleague sent it."),
        *(Call(("ask_user", {"question": "Which sale?"})), "Spring it is."),
        "Regenerated.",
    )
    await node("node", *script.split(), BRIDLE_URL=tenant.url, BRIDLE_API_KEY=tenant.key)

    assert [each["status"] for each in await tenant.list("/v1/approvals")] == [
        "approved",
        "rejected",
        "approved",
    ]
    assert [each["status"] for each in await tenant.list("/v1/effects")] == ["done", "done"]
    assert len(await tenant.list("/v1/threads")) == 1
    assert "Spring it is" not in str(provider.requests[-1].body)


async def test_the_manuals_javascript_runs(node, world):
    tenant, provider, mailbox = world
    provider.script("Done.", *[sending("ana@example.com"), "Done."] * 2)
    token = (await tenant.post("/v1/tokens", {"user": "ana", "role": "approver"}))["token"]
    examples = [example["code"] for page in PAGES for example in blocks(read(page), "js")]

    for example, after in zip(examples, AFTER_EXAMPLES, strict=True):
        script = f"const bridle = {tenant.url!r}, token = {token!r};\n{example}{after}"
        assert "Done." in await node("node", "--input-type=module", "--eval", script)

    assert mailbox.recipients == ["ana@example.com"] * 2


async def test_a_generated_typescript_client_compiles_and_does_the_main_job(node, world):
    tenant, provider, mailbox = world
    provider.script(sending("a@example.com", "Here it is."), "Sent.")
    generate = f"{tenant.url}/openapi.json --output bridle.d.ts --default-non-nullable=false"
    await node("node_modules/.bin/openapi-typescript", *generate.split())
    await node(
        "node_modules/.bin/tsc", *["--strict", "--target", "es2022", "--module", "nodenext", "main_job.ts"]
    )
    places = {
        "BRIDLE_URL": tenant.url,
        "MODEL_URL": provider.url,
        "SMTP_PORT": str(mailbox.connection["port"]),
    }

    printed = await node("node", "main_job.js", BRIDLE_ADMIN_KEY=ADMIN_KEY, **places)

    assert json.loads(printed) == ["Here it is.", "approved", "completed", "done", 1]


async def test_the_example_frontend_chats_and_approves(world, tmp_path):
    from playwright.async_api import async_playwright, expect

    tenant, provider, _ = world
    provider.script(sending("a@example.com", "Here it is. <img src=x>"), "It is sent.")
    command = [sys.executable, "-m", "uvicorn", "examples.frontend.backend:app", "--port", str(PAGE_PORT)]
    backend = subprocess.Popen(command, cwd=ROOT, env=environment(url=tenant.url, api_key=tenant.key))
    try:
        servers.wait_until(lambda: servers.accepts(PAGE_PORT), backend)
        async with async_playwright() as playwright:
            chromium = shutil.which("chromium") or shutil.which("google-chrome")
            page = await (
                await playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)
            ).new_page()
            await page.goto(f"http://127.0.0.1:{PAGE_PORT}")
            await page.get_by_label("Agent").select_option("email")
            await page.get_by_label("Message").fill("Announce the sale to a@example.com")
            await page.keyboard.press("Enter")
            await page.get_by_role("button", name="Approve").wait_for()
            await page.screenshot(path=tmp_path / "frontend.png")
            await page.get_by_role("button", name="Approve").click()
            await expect(page.get_by_role("log")).to_contain_text("It is sent.", timeout=30_000)
            await expect(page.get_by_role("log")).to_contain_text("<img src=x>")
    finally:
        backend.kill()
        backend.wait()
    [approval] = await tenant.list("/v1/approvals")
    assert approval["decision"]["by"] == "demo"
    assert [each["status"] for each in await tenant.list("/v1/effects")] == ["done"]
