"""From an exception in a worker to a status and a reason that shows only the user's code."""

import os
import traceback

from microbench.errors import CaseFailed, CaseSkipped, InputError, MicrobenchError, WrongOutput
from microbench.worker.protocol import Failure

_PACKAGE = __file__.rsplit(os.sep, 2)[0] + os.sep
LONGEST_REASON = 8000
"""Characters kept of a reason: a long traceback or build log, but not a flood."""


def is_ours(filename: str) -> bool:
    """Whether a frame belongs to microbench or to the import system."""
    return filename.startswith((_PACKAGE, "<frozen ")) or filename.endswith(
        ("importlib/__init__.py", "/pkgutil.py")
    )


def explain(error: BaseException, phase: str) -> Failure:
    """The failure that an exception in this phase stands for."""
    if isinstance(error, CaseSkipped):
        return Failure("skipped", str(error), harmless=True)
    if isinstance(error, CaseFailed | MicrobenchError):
        return Failure("failed", str(error)[:LONGEST_REASON], True, isinstance(error, InputError))
    if isinstance(error, WrongOutput):
        return Failure("wrong", str(error))

    report = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = report
    while link is not None:
        link.stack[:] = [frame for frame in link.stack if not is_ours(frame.filename)]
        link = link.__cause__ or link.__context__
    if phase == "run" and report.stack and report.stack[0].name in ("reset", "metrics"):
        phase = report.stack[0].name
    if isinstance(error, SystemExit):
        headline = f"{phase} called exit({error.code!r})"
    else:
        message = str(error).strip().partition("\n")[0][:300]
        headline = f"{phase} raised {type(error).__name__}" + (f": {message}" if message else "")
    shown = report.stack or isinstance(error, SyntaxError)
    details = "".join(report.format())[-LONGEST_REASON:] if shown else ""
    wrong = phase == "verify" and isinstance(error, Exception)
    return Failure("wrong" if wrong else "failed", f"{headline}\n{details}".strip())
