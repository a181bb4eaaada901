"""The same runs on a Dask cluster. All travels in messages, so no disk is shared."""

import threading
from collections.abc import Callable, Sequence
from importlib.util import find_spec

from pdeloom.comparisons.jobs import Job
from pdeloom.comparisons.outcome import FAILED, Outcome
from pdeloom.comparisons.workers import Finished, Worker, request
from pdeloom.errors import InputError

# A Dask worker may have many threads, but it makes one run at a time, so that times are fair.
_TURN = threading.Lock()
_WORKER = Worker()


def check_scheduler(address: str) -> None:
    if find_spec("distributed") is None:
        raise InputError(
            'A cluster needs Dask. In a clone of pdeloom, run: pip install ".[cluster]"'
        )
    from distributed.comm import resolve_address

    try:
        resolve_address(address)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{address!r} is not a scheduler's address, such as tcp://127.0.0.1:8786: {error}."
        ) from error


def run_on_cluster(jobs: Sequence[Job], address: str, say: Callable[[str], None]) -> Finished:
    """Each job with its outcome, as it ends. Dask gives a lost worker's jobs to the others."""
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address, set_as_default=False)
    except (OSError, TypeError) as error:  # TLS without its certificates is a TypeError.
        raise InputError(f"Cannot reach a Dask scheduler at '{address}': {error}") from error
    with client:
        if not client.nthreads():
            say("The cluster has no worker yet. Waiting for one.")
        futures = {
            client.submit(_run, request("measure", job, job.settings.device), pure=False): job
            for job in jobs
        }
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = Outcome(FAILED, "Every Dask worker that took this run died.")
            except Exception as error:
                outcome = Outcome(FAILED, f"The cluster lost this run: {error!r}")
            yield futures.pop(future), outcome


def _run(call: bytes) -> Outcome:
    with _TURN:
        _WORKER.send(call)
        return _WORKER.outcome()
