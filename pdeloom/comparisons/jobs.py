"""A run with all that it needs, so that it can be sent anywhere, and the store of finished runs."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from pdeloom.api.sources import is_run
from pdeloom.comparisons.answer_key import AnswerKey
from pdeloom.comparisons.outcome import FAILED, Outcome
from pdeloom.comparisons.provenance import code_version, versions
from pdeloom.datasets import atomic_path
from pdeloom.errors import InputError
from pdeloom.problems import Problem
from pdeloom.solvers.results.report import SOLUTION_FILE
from pdeloom.solvers.settings import Settings


@dataclass(eq=False)
class Job:
    """`start` is the content of the run that training starts from, if any."""

    problem: Problem
    settings: Settings
    key: AnswerKey | None
    start: bytes
    is_drawn: bool
    keeps_model: bool = False
    code: str = field(default_factory=code_version)

    @cached_property
    def identity(self) -> str | None:
        """A hash of all that the outcome depends on, or None if that cannot be known.

        A user's own module may depend on any code and any data.
        """
        if not isinstance(self.settings.method, str):
            return None
        truth = self.key and self.key.digest
        stated = json.dumps([self.problem.fingerprint, self.settings.as_json(), truth, versions()])
        return hashlib.sha256(stated.encode() + self.start).hexdigest()[:32]

    def is_served_by(self, outcome: Outcome) -> bool:
        """Whether an earlier outcome of the same run holds all that is asked for now."""
        lacks_pictures = self.is_drawn and outcome.pictures is None
        lacks_model = self.keeps_model and outcome.model is None
        return not (outcome.is_finished and (lacks_pictures or lacks_model))


def read_start(settings: Settings) -> bytes:
    if settings.init_from is None:
        return b""
    path = Path(settings.init_from)
    file = path / SOLUTION_FILE if path.is_dir() else path
    if not file.is_file() or not is_run(file):
        raise InputError(f"There is no run at {path}: give the folder that `solve` wrote.")
    return file.read_bytes()


class Store:
    """A file for each outcome, named by its job's identity. Without a folder it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        if folder:
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"Cannot write {folder}: {error.strerror}.") from error

    def load(self, job: Job) -> Outcome | None:
        if path := self._path(job):
            with suppress(FileNotFoundError, ValueError, TypeError):  # If damaged, it is run again.
                return Outcome(**json.loads(path.read_text(encoding="utf-8")))
        return None

    def save(self, job: Job, outcome: Outcome) -> None:
        """A failure may be the machine's, so it is not kept, and is tried again next time."""
        if (path := self._path(job)) and outcome.status != FAILED:
            with atomic_path(path) as temporary:
                temporary.write_text(json.dumps(asdict(outcome)), encoding="utf-8")

    def _path(self, job: Job) -> Path | None:
        return self._folder / f"{job.identity}.json" if self._folder and job.identity else None
