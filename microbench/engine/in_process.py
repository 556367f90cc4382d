"""Measuring in the caller's own process, where no fork of it can run the code."""

import io
from contextlib import redirect_stderr, redirect_stdout

from microbench.worker import channel
from microbench.worker.failures import explain
from microbench.worker.protocol import Failure, Measurement, Visit


def visit_here(request: Visit) -> tuple[Measurement | Failure, str]:
    """The answer to a visit that is made in this very process, and what it printed."""
    from microbench.worker.loading import load
    from microbench.worker.visit import visit

    with redirect_stdout(printed := io.StringIO()), redirect_stderr(printed):
        try:
            answer: Measurement | Failure = visit(request)
        except (Exception, SystemExit) as error:
            answer = explain(error, channel.phase)
        finally:
            load.cache_clear()  # It would keep the user's objects alive.
    return answer, printed.getvalue()
