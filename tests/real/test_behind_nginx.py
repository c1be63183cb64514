"""Streams through nginx as it comes, which buffers replies unless they ask it not to."""

import asyncio
import subprocess

import pytest

from tests.support import servers
from tests.support.client import Client, admin_of, new_http, onboard, texts
from tests.support.process import Server
from tests.support.provider import Provider, Say

pytestmark = pytest.mark.real

# The one setting that is not a default cuts the wait: an idle stream must outlast it.
CONFIG = """daemon off; master_process off; pid nginx.pid; error_log stderr; user {user} {group};
events {{}}
http {{
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {url}; proxy_read_timeout 19s; }} }}
}}"""


@pytest.fixture
def proxied(tmp_path):
    port = servers.free_port()
    with Server(tmp_path) as server:
        # Under root it would look for the group `nobody`, which Debian lacks.
        config = CONFIG.format(port=port, url=server.url, user=tmp_path.owner(), group=tmp_path.group())
        (tmp_path / "nginx.conf").write_text(config)
        command = [servers.binary("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command) as nginx:
            try:
                servers.wait_until(lambda: servers.accepts(port), nginx)
                yield server, f"http://127.0.0.1:{port}"
            finally:
                nginx.terminate()


async def test_text_arrives_as_it_is_written_and_silent_streams_stay_open(proxied):
    (server, url), hold = proxied, asyncio.Event()
    async with new_http() as http, Provider() as provider:
        tenant = await onboard(admin_of(http, server), provider)
        ana = Client(http, url, (await tenant.token("ana")).key)
        brief = Client(http, url, (await tenant.token("ana", expires_in=8)).key)
        idle = await ana.run("lab")
        provider.script(Say("First second", hold=hold), Say("Later"))

        async with (
            ana.stream_run("lab") as stream,
            ana.follow_thread(idle) as of_idle,
            brief.follow_thread(idle) as expiring,
        ):
            assert (await asyncio.wait_for(stream.until("text.delta"), 5))["text"] == "First "
            await asyncio.sleep(21)
            hold.set()

            assert texts(await stream.until()) == ["First second"]
            await ana.run("lab", thread_id=idle["thread_id"])
            assert (await of_idle.until("run.completed"))["run"]["output"] == "Later"
            assert await expiring.until() == []
