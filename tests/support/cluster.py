"""A real Dask scheduler and its workers, each a process, all on loopback and with no dashboard."""

import subprocess
import sys
from contextlib import ExitStack

from distributed import Client

from support.peers import free_port, listens, wait_until


class Cluster(ExitStack):
    def __init__(self, folder, workers):
        super().__init__()
        self._folder, self._count, self._port = folder, workers, free_port()
        self.address = f"tcp://127.0.0.1:{self._port}"

    def __enter__(self):
        with ExitStack() as stack:
            self.scheduler = self._start(stack, "scheduler", "--port", str(self._port))
            options = ["--nthreads", "1", "--no-nanny", "--local-directory", self._folder]
            self.workers = [self._start(stack, "worker", self.address, *options) for _ in range(self._count)]
            wait_until(lambda: listens(self._port), "the scheduler")
            with Client(self.address, set_as_default=False) as client:
                client.wait_for_workers(self._count, timeout=120)
            self.push(stack.pop_all())
        return self

    def _start(self, stack, *arguments):
        # Even with no dashboard, each serves a few pages, and by default on every interface.
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (self._folder / "dask.log").open("ab") as log:
            command = [sys.executable, "-m", "dask", *arguments, *local]
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
        stack.callback(process.kill)
        return process
