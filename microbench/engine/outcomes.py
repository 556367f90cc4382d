"""Writing the outcome of a visit into its case."""

import numpy as np

from microbench.engine.post_mortem import last_lines
from microbench.engine.round import Outcome
from microbench.plan.planned import PlannedCase
from microbench.result.model import Case, Process
from microbench.worker.protocol import Failure, Measurement


def keep(plan: PlannedCase, outcome: Outcome, round_number: int) -> Failure | None:
    """Add a process to a case, or return the failure that ends it."""
    case, answer = plan.case, outcome.answer
    if isinstance(answer, Failure):
        return answer
    if not case.processes:
        _keep_first(case, answer, outcome.output)
    elif case.ranked_on not in answer.samples:
        return Failure("failed", f"it gave {case.ranked_on} in its first process, and none later")
    if outcome.in_company:
        plan.shares = None
        case.warn("failed-in-company", reason=outcome.in_company.reason.splitlines()[0])
    process = Process({}, round_number, outcome.pid, answer.warmup)
    for metric, readings in answer.samples.items():
        samples = np.frombuffer(readings, dtype=np.float64)
        process.samples[metric] = samples[np.isfinite(samples)]
        if discarded := len(samples) - len(process.samples[metric]):
            process.discarded[metric] = discarded
    case.processes.append(process)
    _keep_notices(case, answer)
    return None


def keep_observations(case: Case, answer: Measurement) -> None:
    """Add what observers saw to a case's latest process."""
    case.processes[-1].observed = answer.observed
    _keep_notices(case, answer)


def _keep_first(case: Case, answer: Measurement, output: str) -> None:
    remarks = answer.remarks
    case.batch, case.work = answer.batch, remarks.work
    if case.ranked_on != "host":  # Its group may have settled on the host's clock already.
        case.ranked_on = answer.ranked_on
    case.notes = list(dict.fromkeys(case.notes + remarks.notes))
    case.attachments, case.builds, case.sources = (
        remarks.attachments,
        remarks.builds,
        remarks.sources,
    )
    if output:
        case.warn("printed", ending=last_lines(output))


def _keep_notices(case: Case, answer: Measurement) -> None:
    for notice in answer.remarks.notices:
        case.warn(notice.kind, **notice.facts)
