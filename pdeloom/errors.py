"""The errors that a user can cause. The command line prints them and exits with status 2."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the place, the cause and, where there is one, the fix."""


class UnsupportedError(InputError):
    """Valid input that this method or solver cannot take. The message is the reason."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to a mistyped one, or else lists them."""
    names = list(valid)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    if close := difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5):
        return f"Did you mean '{by_lower_case[close[0]]}'?"
    if not names:
        return "There is none to choose from."
    return f"Valid names: {', '.join(names[:20])}{', …' if len(names) > 20 else ''}."
