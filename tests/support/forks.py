"""Bridle processes forked from a parent that has imported Bridle, which is most of the cost of a start."""

import atexit
import multiprocessing
import os
import pkgutil
import subprocess
import threading
from pathlib import Path

ROOT = Path(__file__).parents[2]

_FORKS = multiprocessing.get_context("forkserver")
_ROUTES = [
    f"bridle_services.api.{found.name}.routes"
    for found in pkgutil.iter_modules([str(ROOT / "services/bridle_services/api")])
    if found.ispkg
]
_ON_DEMAND = [
    f"bridle_infra.{name}"
    for name in ("database.upgrading", "database.postgres", "broker.queue", "broker.relay")
]
_FORKS.set_forkserver_preload(
    [
        "bridle_services.startup",
        *_ROUTES,
        *_ON_DEMAND,
        "bridle_services.commands.database",
        "sqlalchemy.ext.asyncio",
        "pytest",
        "tests.support.described",
        __name__,
    ]
)


class Forked:
    """`bridle` with these arguments. It has the parts of `subprocess.Popen` that tests use."""

    def __init__(self, arguments, environment, output_path, errors_path):
        for path in (output_path, errors_path):
            path.touch()
        self._process = _FORKS.Process(target=_main, args=(arguments, environment, output_path, errors_path))
        self._process.start()
        self.args, self.pid = arguments, self._process.pid
        self.kill, self.terminate = self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()


def _main(arguments, environment, *paths):
    from bridle_services.cli import main

    os.chdir(ROOT)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(paths, 1):
        with path.open("ab") as file:
            os.dup2(file.fileno(), descriptor)
    threading.Thread(target=_end_with_the_tests, daemon=True).start()
    try:
        main(arguments)
    finally:
        atexit._run_exitfuncs()  # A forked process skips them, and the log's last lines wait on one.


def _end_with_the_tests():
    multiprocessing.parent_process().join()
    os._exit(1)
