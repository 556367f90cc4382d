"""Opening a saved result."""

import os

from microbench.result import journal
from microbench.result.files import parse, read_text
from microbench.result.model import Result


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result file, or the journal of a run that was killed. No code in it is run."""
    if not os.fspath(path).endswith(journal.SUFFIX):
        return parse(read_text(path), path)

    from microbench.analysis.figures import conclude  # Imports scipy, which a result does not need.

    result = journal.replay(path)
    for case in result.cases:
        case.stopped = case.stopped or "interrupted"
        conclude(case)
    return result
