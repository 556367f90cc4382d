"""The errors that microbench raises on purpose. Their messages are written for the user."""

import difflib
from collections.abc import Iterable


class MicrobenchError(Exception):
    """The run can't go on. The command line prints the message and exits with status 1."""


class InputError(MicrobenchError, ValueError):
    """An option, parameter or file is at fault. The command line exits with status 2."""


class LoadError(InputError):
    """Importing a user's code failed."""


class NoDeviceError(MicrobenchError):
    """No device works."""


class RunSpoiled(MicrobenchError):
    """Something that is no case's fault has stopped the run. The visits before it still stand."""


class Incomparable(MicrobenchError):
    """The sides of a comparison did not run the code that they stand for. Nothing of it stands."""


class CaseSkipped(Exception):
    """Raised in a worker: this case can't run here."""


class CaseFailed(Exception):
    """Raised in a worker: this case failed without harming the process, as a build does."""


class WrongOutput(Exception):
    """Raised in a worker: this case's output is wrong. The message needs no traceback."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """An error for a name that does not exist, which points to the nearest one that does."""
    names = sorted(valid)
    message = f"Unknown {kind} {name!r}."
    if nearest := difflib.get_close_matches(name, names, n=1, cutoff=0.5):
        message += f" Did you mean {nearest[0]!r}?"
    if 0 < len(names) <= 25:
        message += f" Choose from: {', '.join(names)}."
    return InputError(message)
