"""Noticing what spoils a whole run, and must not be laid on the case at hand."""

from pathlib import Path

from microbench.engine.scratch import check_room
from microbench.engine.workspace import Workspace
from microbench.errors import RunSpoiled
from microbench.result.model import Case
from microbench.worker.digest import digest
from microbench.worker.protocol import Measurement


def check_sources(workspace: Workspace, case: Case, answer: Measurement) -> None:
    """Stop if a visit ran other code than the run began with. Notes files that are new to it."""
    imported = {file: digest for file, (digest, _) in answer.imported.items()}
    for file, now in (imported | answer.remarks.sources).items():
        if (workspace.sources.get(file) or case.sources.get(file, now)) != now:
            raise _changed(file)
    if not case.processes:
        new = {file: now for file, now in answer.imported.items() if file not in workspace.sources}
        case.sources |= workspace.predating(new)


def check_surroundings(workspace: Workspace, case: Case) -> None:
    """Stop if a case's failure is explained by an edit, or by a lack of room."""
    check_room(workspace.scratch)
    for file, before in (workspace.sources | case.sources).items():
        if file not in workspace.data and not (
            Path(file).is_file() and digest(Path(file)) == before
        ):
            raise _changed(file)


def _changed(file: str) -> RunSpoiled:
    return RunSpoiled(f"{file} was changed during the run, so the run has stopped. Run it again.")
