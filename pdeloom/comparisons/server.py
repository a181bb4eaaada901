"""A worker's own process. It imports torch once, then forks a new process for each call.

So a run has its own peak memory, inherits no state from another, and may crash alone.
"""

import multiprocessing
import pickle
import signal
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from pdeloom.comparisons import measuring
from pdeloom.comparisons.provenance import versions
from pdeloom.errors import InputError


def serve(client: Connection) -> None:
    """Answer each request with a value or an exception, until the client has gone."""
    versions()  # Read now, while the files are still the code that was imported.
    with suppress(EOFError, ConnectionError):
        while True:
            client.send(_in_new_process(client.recv_bytes(), client))


def _in_new_process(request: bytes, client: Connection) -> object:
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_answer, args=(request, writer, client)
    )
    child.start()
    writer.close()
    try:
        # A client says nothing while it waits, so this means that it was killed.
        if client in wait([reader, client]):
            raise ConnectionError
        with suppress(EOFError):
            return reader.recv()
        child.join()
        return RuntimeError(_cause_of_death(child.exitcode or 0))
    finally:
        child.kill()
        child.join()
        reader.close()


def _answer(request: bytes, writer: Connection, client: Connection) -> None:
    client.close()
    try:
        name, arguments = pickle.loads(request)
        answer = getattr(measuring, name)(*arguments)
    except InputError as error:
        answer = error
    except Exception as error:
        # As text, since another process may not know the exception's class.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{place.filename}, line {place.lineno}"
        answer = RuntimeError(f"{type(error).__name__}: {error} ({where})")
    sys.stdout.flush()
    writer.send(answer)


def _cause_of_death(code: int) -> str:
    if code == -signal.SIGKILL:
        return "The run's process was killed; memory may have run out."
    cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    return f"The run's process died: {cause}."


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
