import os
import re
import sqlite3
import subprocess

import httpx
import pytest

from bridle_services.cli import main
from tests.support import servers
from tests.support.client import MODEL_KEY, Client, onboard
from tests.support.process import ADMIN_KEY, BRIDLE, SECRET_KEY, Command, Server, environment
from tests.support.provider import Say


def refusal(*arguments, **settings):
    command = [BRIDLE, "serve", "--port", str(servers.free_port()), *arguments]
    done = subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    return done.stderr


def test_the_demos_printed_commands_send_mail_across_a_restart(tmp_path):
    unset = {"admin_key": None, "secret_key": None, "allowed_private_hosts": None}
    with Command(tmp_path, arguments=["--demo"], **unset) as server:
        welcome = server.errors_path.read_text()
        exports, ask, look, approve, read = re.split(r"\n# \d\..*\n", welcome[welcome.index("export ") :])

        def paste(commands):
            return subprocess.run(
                ["bash", "-ec", exports + commands], check=True, capture_output=True, text=True
            ).stdout

        assert "SCRIPTED" in welcome and "run.paused" in paste(ask)
        server.kill()
        server.start()
        assert '"status": "pending"' in paste(look)
        paste(approve)
        servers.wait_until(lambda: server.logs("run.completed"), server.process)
        mail = paste(read)

    assert sorted(re.findall(r"^To: (\S+)", mail, re.M)) == ["a@example.com", "b@example.com"]


async def test_generated_keys_are_private_and_no_secret_is_stored_in_the_clear(tmp_path, http, provider):
    with Command(tmp_path, admin_key=None, secret_key=None) as server:
        data = tmp_path / "data"
        tenant = await onboard(Client(http, server.url, (data / "admin_key").read_text().strip()), provider)
        issued = await tenant.post("/v1/keys", {"role": "viewer"}, headers={"Idempotency-Key": "k"})
        await tenant.run("lab", "Something confidential")
        provider.script(Say("A findable answer."))
        await tenant.run("lab")

    stored = b"".join(path.read_bytes() for path in data.glob("bridle.db*"))
    assert b"A findable answer." in stored
    for secret in (MODEL_KEY, tenant.key, issued["api_key"], "confidential"):
        assert secret.encode() not in stored
    assert [path.stat().st_mode & 0o77 for path in (data, data / "admin_key", data / "secret_key")] == [
        0,
        0,
        0,
    ]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"admin_key": "short-planted"}, "BRIDLE_ADMIN_KEY"),
        ({"database_url": "postgresql://u:planted@127.0.0.1/x"}, "BRIDLE_SECRET_KEY"),
        ({"database_url": "mysql://127.0.0.1/x"}, "postgresql://"),
        ({"redis_url": "redis://u:planted/x@127.0.0.1"}, "Percent-encode"),
        ({"redis_url": "redis://u:planted@127.0.0.1?family=0"}, "'family'"),
        ({"allowed_private_hosts": "http://127.0.0.1/"}, "BRIDLE_ALLOWED_PRIVATE_HOSTS"),
        ({"platform_providers": '[{"kind": "openai", "api_key": "planted"}]'}, "models"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, monkeypatch, capsys, settings, cause):
    monkeypatch.setattr(os, "environ", environment(data_dir=tmp_path, **settings))
    with pytest.raises(SystemExit, match="1"):
        main(["serve", "--port", str(servers.free_port())])

    message = capsys.readouterr().err
    assert cause in message and "planted" not in message


def test_the_admin_key_may_be_a_phrase_read_from_a_file(tmp_path, monkeypatch, capsys):
    phrase = "zwölf Boxkämpfer jagen Viktor quer über den Deich"
    with Server(tmp_path, admin_key=f"{phrase}\n") as server:
        for path in ("/v1/tenants", "/metrics"):
            sent = (phrase.encode(), phrase.encode("latin-1"), phrase.encode("ascii", "replace"))
            replies = [
                httpx.get(server.url + path, headers={"Authorization": b"Bearer " + it}) for it in sent
            ]
            assert [reply.status_code for reply in replies] == [200, 200, 401]
        monkeypatch.setattr(os, "environ", environment(admin_key=f"{phrase}\n", url=server.url))
        with pytest.raises(SystemExit, match="0"):
            main(["tenants", "create", "Acme"])

    assert "bk_" in capsys.readouterr().out


def test_a_taken_port_a_missing_database_a_wrong_key_and_a_newer_schema_are_refused(tmp_path):
    keys = {"admin_key": ADMIN_KEY, "secret_key": SECRET_KEY}
    with Command(tmp_path) as server:
        assert "--port" in refusal("--port", str(server.port), data_dir=tmp_path / "data", **keys)
    nowhere = f"postgresql://u:planted@127.0.0.1:{servers.free_port()}/x"
    assert "BRIDLE_DATABASE_URL" in refusal(database_url=nowhere, **keys)
    malformed = refusal(database_url=nowhere.replace("planted", "planted/x"), **keys)
    assert "Percent-encode" in malformed and "planted" not in malformed
    assert "BRIDLE_SECRET_KEY" in refusal(data_dir=tmp_path / "data", secret_key="x" * 32)

    with sqlite3.connect(tmp_path / "data/bridle.db") as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "Upgrade Bridle" in refusal(data_dir=tmp_path / "data", **keys)
