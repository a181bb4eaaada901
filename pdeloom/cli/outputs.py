"""Where results go. A place is checked before the work, and no earlier result is lost unasked."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path

from pdeloom.datasets.files import check_writable
from pdeloom.errors import InputError


def check_file(path: Path, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give --out a file.")
    refuse_existing([path], overwrite)
    check_writable(path.parent, path)


def refuse_existing(paths: Iterable[Path], overwrite: bool) -> None:
    for path in paths:
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")


def unused_name(path: Path) -> Path:
    """`path`, or if another command has taken it since it was checked, NAME-2, NAME-3, …"""
    return next(p for p in _numbered(path.parent, path.stem, path.suffix) if not p.exists())


@contextmanager
def output_folder(chosen: Path | None, default: Path) -> Iterator[Path]:
    """The chosen folder, or else a new one: `default`, then -2, -3, …

    The new one is made at once, so that commands run side by side each get their own.
    """
    if chosen:
        check_writable(chosen, chosen)
        yield chosen
        return
    check_writable(default.parent, default)
    default.parent.mkdir(exist_ok=True)
    for folder in _numbered(default.parent, default.name):
        with suppress(FileExistsError):
            folder.mkdir()
            break
    try:
        yield folder
    finally:
        with suppress(OSError):  # It goes only if nothing was put in it.
            folder.rmdir()


def last_folder(default: Path) -> Path | None:
    """Of those that `output_folder` has made, the one that was written to last."""
    made = takewhile(Path.is_dir, _numbered(default.parent, default.name))
    return max(made, key=lambda folder: folder.stat().st_mtime_ns, default=None)


def _numbered(folder: Path, stem: str, suffix: str = "") -> Iterator[Path]:
    yield folder / f"{stem}{suffix}"
    yield from (folder / f"{stem}-{number}{suffix}" for number in count(2))
