"""The commands are those of the manual, run by a shell."""

import asyncio
import os
import re
import shlex
from urllib.parse import urlsplit

import pytest

from tests.support import servers
from tests.support.client import admin_of, campaign, onboard
from tests.support.knowledge import found, upload
from tests.support.operating import database
from tests.support.process import ROOT, Server, environment
from tests.support.provider import Call

MANUAL = (ROOT / "docs/reference/backups.md").read_text()


async def propose(tenant, provider, to, subject="Sale"):
    provider.script(Call(("send_campaign_email", campaign(*to, subject=subject))))
    return await tenant.run("email")


async def follow(comment, server, folder):
    """Run the manual's line that has this comment."""
    kind = "PostgreSQL" if server.settings.get("database_url") else "SQLite"
    line = re.search(rf"^(.+?) +# {kind}: {comment}$", MANUAL, re.M)[1]
    if line.startswith("bridle database"):
        action, name = shlex.split(line)[2:]
        await database(server, action, folder / name)
        return
    path = f"{servers.postgres_programs()}{os.pathsep}{os.environ['PATH']}"
    env = environment(**server.settings) | {"PATH": path}
    shell = await asyncio.create_subprocess_shell(line, cwd=folder, env=env)
    assert await shell.wait() == 0


async def test_a_restored_server_repeats_nothing_unasked(
    http, tmp_path, new_database_url, redis, provider, mailbox
):
    everyone = [f"u{number}@example.com" for number in range(12)]
    with Server(tmp_path, database_url=new_database_url(), redis_url=redis, lease_seconds=2) as server:
        tenant = await onboard(admin_of(http, server), provider, mailbox)
        await upload(tenant, "help.md", "Wax leather boots.")
        waiting = await propose(tenant, provider, to=["ann@example.com"], subject="Waiting")
        sending = await propose(tenant, provider, to=everyone)
        mailbox.hold = asyncio.Event()
        await tenant.decide(sending["approvals"][0])
        await mailbox.holding.wait()

        await follow("back up", server, tmp_path)

        mailbox.hold.set()
        await tenant.reaches(sending, "completed")
        await tenant.decide(waiting["approvals"][0])
        await tenant.reaches(waiting, "completed")
        lost = await propose(tenant, provider, to=["bob@example.com"], subject="Lost")
        [[old_id]] = await server.sql("SELECT value FROM installation WHERE name = 'id'")
        if not server.settings["database_url"]:
            assert "Stop it first" in await database(server, "restore", tmp_path / "bridle.backup", expect=1)

    server.settings["database_url"] = new_database_url()
    await follow("restore", server, tmp_path)

    with server:
        again = (await tenant.reaches(sending, "paused"))["approvals"][0]
        assert again["id"] != sending["approvals"][0]["id"]
        assert "may have been carried out already" in " ".join(again["preview"]["warnings"])
        pending = await tenant.get(f"/v1/approvals/{waiting['approvals'][0]['id']}")
        assert pending["status"] == "pending" and "was restored" in pending["preview"]["warnings"][0]
        await tenant.get(f"/v1/runs/{lost['id']}", expect=404)
        assert await found(tenant, "boots") == ["Wax leather boots."]
        # Redis is as the lost life left it, and its queue and channels are named by the id.
        assert await server.sql("SELECT name FROM installation WHERE value = $1", old_id) == []

        await tenant.decide(pending, "reject")
        await tenant.reaches(waiting, "completed")
        assert sorted(mailbox.recipients) == sorted([*everyone, "ann@example.com"])

        # Approved again, it leaves out those whom the backup knows of.
        on_record = {effect["key"] for effect in await tenant.list("/v1/effects")}
        mailbox.mails.clear()
        await tenant.decide(again)
        await tenant.reaches(sending, "completed")
        assert on_record and sorted(mailbox.recipients) == sorted(set(everyone) - on_record)

    restored = await server.sql("SELECT restored_at FROM tenants")
    await database(server, "id")
    assert await server.sql("SELECT restored_at FROM tenants") == restored
    await database(server, "mark-restored")
    assert await server.sql("SELECT restored_at FROM tenants") > restored


async def test_a_link_works_after_a_restore_from_before_the_first_mail(http, tmp_path, provider, mailbox):
    with Server(tmp_path) as server:
        tenant = await onboard(admin_of(http, server), provider, mailbox)
        await follow("back up", server, tmp_path)
        run = await propose(tenant, provider, to=["ann@example.com"])
        await tenant.decide(run["approvals"][0])
        await tenant.reaches(run, "completed")
    await follow("restore", server, tmp_path)

    with server:
        link = urlsplit(mailbox.mails[0].unsubscribe_url)
        await http.post(f"{server.url}{link.path}?{link.query}")
        assert [each["address"] for each in await tenant.list("/v1/suppressions")] == ["ann@example.com"]


@pytest.mark.drill
async def test_a_bad_backup_replaces_nothing_and_a_good_one_replaces_a_ruin(tmp_path):
    server, backup, bad = Server(tmp_path), tmp_path / "backup", tmp_path / "bad"
    await database(server, "id")
    await database(server, "backup", backup)
    (live := tmp_path / "data/bridle.db").write_bytes(b"ruined" * 1000)

    for content in (b"", backup.read_bytes()[:-5000]):
        bad.write_bytes(content)
        assert "whole database" in await database(server, "restore", bad, expect=1)
    assert "BRIDLE_SECRET_KEY" in await database(server, "restore", backup, secret_key="x" * 32, expect=1)
    assert [path.name for path in live.parent.iterdir()] == ["bridle.db"]

    await database(server, "restore", backup)
    assert await database(server, "id")
    assert [path.read_bytes()[:6] for path in live.parent.glob("replaced-*/bridle.db")] == [b"ruined"]
