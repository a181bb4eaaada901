"""Workers on this machine: one for each GPU, or one alone on the CPU, so that times are fair."""

import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import wait
from typing import Any

import cloudpickle

from pdeloom.comparisons.jobs import Job
from pdeloom.comparisons.outcome import Outcome
from pdeloom.errors import InputError

Finished = Generator[tuple[Job, Outcome], None, None]


def request(function: str, *arguments: object) -> bytes:
    """A call of a function in `measuring`. Classes from a script or a notebook go by value."""
    try:
        return cloudpickle.dumps((function, arguments))
    except Exception as error:
        raise InputError(f"A method cannot be sent to a worker: {error}.") from error


class Worker:
    """The near end of a `server`, which starts when it is first needed, and again if it dies.

    It is no child of `multiprocessing`, which would run the user's script again, and which a Dask
    worker may not use.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def send(self, call: bytes) -> None:
        if self._process is None or self._process.poll() is not None:
            self._start()
        with suppress(ConnectionError):  # `receive` tells of it.
            self.connection.send_bytes(call)

    def receive(self) -> Any:
        """The call's value, or the exception that it ended in."""
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            self.close()
            return RuntimeError("The worker died.")

    def outcome(self) -> Outcome:
        answer = self.receive()
        return answer if isinstance(answer, Outcome) else Outcome.from_error(answer)

    def close(self) -> None:
        """End the server, and with it any run."""
        if self._process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self.connection.close()
            self._process = None

    def _start(self) -> None:
        self.close()
        self.connection, far_end = multiprocessing.Pipe()
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.server", str(far_end.fileno())],
                pass_fds=[far_end.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=2,  # What a user's module prints must not spoil --json.
                process_group=0,  # Ctrl-C would end a run early, and pass that for its result.
            )


def run_locally(jobs: Sequence[Job], device: str) -> Finished:
    """Each job with its outcome, as it ends."""
    with ExitStack() as stack:
        first = stack.enter_context(closing(Worker()))
        first.send(request("devices", device))
        if isinstance(devices := first.receive(), Exception):
            raise InputError(str(devices))
        others = [stack.enter_context(closing(Worker())) for _ in devices[1:]]
        yield from share_out(jobs, dict(zip([first, *others], devices, strict=True)))


def share_out(jobs: Sequence[Job], devices: dict[Worker, str]) -> Finished:
    waiting = iter(jobs)
    busy: dict[Worker, Job] = {}
    while True:
        for worker in (worker for worker in devices if worker not in busy):
            if job := next(waiting, None):
                worker.send(request("measure", job, devices[worker]))
                busy[worker] = job
        if not busy:
            return
        ready = wait([worker.connection for worker in busy])
        for worker in [worker for worker in busy if worker.connection in ready]:
            yield busy.pop(worker), worker.outcome()
