"""Private PostgreSQL and Redis servers: containers where a Docker engine runs, and local binaries elsewhere.

`python -m tests.support.servers` installs the binaries if they are needed and missing.
"""

import asyncio
import fcntl
import functools
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import asyncpg
import psutil

# Outside the checkout, because PostgreSQL refuses to run as root and `nobody` may not reach the checkout.
PREFIX = Path(tempfile.gettempdir()) / f"bridle-test-servers-{os.getuid()}"
UNPRIVILEGED = "nobody" if os.geteuid() == 0 else None


@functools.cache
def docker_runs():
    return (
        bool(shutil.which("docker"))
        and subprocess.run(["docker", "info"], capture_output=True).returncode == 0
    )


def binary(name, package=None):
    """A program from PATH, or else from conda-forge, installed under PREFIX."""
    return shutil.which(name) or str(conda_prefix(package or name) / "bin" / name)


@functools.cache
def postgres_programs():
    """The folder of a PostgreSQL that has pgvector: the one on PATH if it does, or else conda-forge's."""
    if initdb := shutil.which("initdb"):
        folder = Path(initdb).resolve().parent
        with suppress(OSError, subprocess.CalledProcessError):
            shared = subprocess.check_output([folder / "pg_config", "--sharedir"], text=True).strip()
            if Path(shared, "extension", "vector.control").exists():
                return folder
    return conda_prefix("postgresql", "pgvector") / "bin"


def conda_prefix(*packages):
    PREFIX.mkdir(mode=0o755, exist_ok=True)
    if PREFIX.stat().st_uid != os.getuid():
        raise RuntimeError(f"{PREFIX} belongs to another user. Remove it.")
    home = PREFIX / "-".join(packages)
    with (PREFIX / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Tests that run side by side may all find it missing.
        if not (home / "installed").exists():
            subprocess.run([sys.executable, "-P", __file__, *packages], check=True)
    return home


async def _install(packages):
    import rattler

    home = PREFIX / "-".join(packages)
    print(f"Installing {' and '.join(packages)} from conda-forge into {PREFIX}", flush=True)
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, home, show_progress=False)
    (home / "installed").touch()


def free_port():
    """A port below the range that the system hands out to clients, so none takes it during a restart."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port


def wait_until(ready, process, seconds=60):
    deadline = time.monotonic() + seconds
    while not ready():
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"{process.args} did not start")
        time.sleep(0.03)


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def frozen(process):
    """Stop a process and its children where they stand. Their connections stay open and say nothing."""
    parent = psutil.Process(process.pid)
    parent.suspend()
    children = parent.children(recursive=True)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.suspend()
    try:
        yield
    finally:
        for each in (*children, parent):
            with suppress(psutil.NoSuchProcess):
                each.resume()


class LocalPostgres:
    """Without `fsync` it still survives its own crash, though not the machine's. Benchmarks need it."""

    def __init__(self, *, fsync=True, certificate=None):
        self._options = [] if fsync else ["-F"]
        self._certificate = certificate
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self._bin = postgres_programs()

    def __enter__(self):
        self._data = tempfile.mkdtemp(prefix="bridle-postgres-")
        if UNPRIVILEGED:
            shutil.chown(self._data, UNPRIVILEGED)
        setup = [
            self._bin / "initdb",
            "-A",
            "trust",
            "-U",
            "postgres",
            "-E",
            "UTF8",
            "--no-sync",
            "-D",
            self._data,
        ]
        subprocess.run(setup, user=UNPRIVILEGED, cwd=self._data, check=True, capture_output=True)
        if self._certificate:
            self._serve_tls()
        self.start()
        return self

    def _serve_tls(self):
        path = Path(self._data, "server.key")
        self._certificate.private_key_and_cert_chain_pem.write_to_path(path)
        path.chmod(0o600)
        shutil.chown(path, UNPRIVILEGED or os.getuid())
        self._options += ["-c", "ssl=on", "-c", f"ssl_cert_file={path}"]

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._data)

    def start(self):
        command = [
            self._bin / "postgres",
            "-D",
            self._data,
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
            *self._options,
        ]
        self.process = subprocess.Popen(command, user=UNPRIVILEGED, cwd=self._data, stderr=subprocess.DEVNULL)
        probe = [self._bin / "pg_isready", "-q", "-d", self.url]
        wait_until(lambda: subprocess.run(probe).returncode == 0, self.process)

    def stop(self):
        """As abruptly as PostgreSQL can, so that the next start recovers from its log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()


class LocalRedis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [binary("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: accepts(self.port), self.process)

    def stop(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def postgres_url(*, fsync=True):
    if docker_runs():
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer("pgvector/pgvector:pg18", driver=None) as container:
            yield container.get_connection_url()
    else:
        with LocalPostgres(fsync=fsync) as server:
            yield server.url


@contextmanager
def redis_url():
    if docker_runs():
        from testcontainers.redis import RedisContainer

        with RedisContainer("redis:8") as container:
            yield f"redis://{container.get_container_host_ip()}:{container.get_exposed_port(6379)}"
    else:
        with LocalRedis() as server:
            yield server.url


def new_database(url):
    """The URL of an empty database on the same server."""
    name = f"test_{os.urandom(6).hex()}"

    async def create():
        connection = await asyncpg.connect(url)
        await connection.execute(f"CREATE DATABASE {name}")
        await connection.close()

    with ThreadPoolExecutor(1) as thread:  # The caller's thread may be running an event loop.
        thread.submit(asyncio.run, create()).result()
    return f"{url.rpartition('/')[0]}/{name}"


if __name__ == "__main__":
    if sys.argv[1:]:
        asyncio.run(_install(sys.argv[1:]))
    elif not docker_runs():
        print("Using", postgres_programs(), "and", binary("redis-server"))
