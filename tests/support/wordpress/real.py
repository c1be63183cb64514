"""A private WordPress, from `apt-get install wordpress php-cli php-mysql mariadb-server-core`."""

import getpass
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import pytest

from tests.support.servers import accepts, free_port, wait_until

_SCRIPT = Path(__file__).with_name("index.php")


@dataclass
class RealWordPress:
    url: str
    passwords: dict

    async def answer(self, method, query, login, fields):
        options = {"params": query, "json": fields, "headers": {"Authorization": login}}
        async with aiohttp.request(method, self.url, **options) as reply:
            return reply.status, await reply.json(), reply.headers.get("X-WP-Total")


@contextmanager
def real_wordpress():
    database = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not (database and shutil.which("php") and Path("/usr/share/wordpress").exists()):
        pytest.skip(__doc__)
    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        (folder / "data").mkdir()
        environment = {**os.environ, "FOLDER": str(folder), "SITE": f"http://127.0.0.1:{port}"}

        def start(*command):
            process = stack.enter_context(
                subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        private = ("--no-defaults", "--skip-networking", "--skip-grant-tables", f"--user={getpass.getuser()}")
        process = start(database, *private, f"--datadir={folder}/data", f"--socket={folder}/socket")
        wait_until((folder / "socket").exists, process)
        passwords = json.loads(subprocess.check_output(["php", _SCRIPT], env=environment))
        process = start("php", "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{port}", "-t", folder, _SCRIPT)
        wait_until(lambda: accepts(port), process)
        yield RealWordPress(f"{environment['SITE']}/", passwords)
