"""Writing the outcome of a visit into its case."""

from dataclasses import replace

import numpy as np

from microbench.engine.hiding import scrubbed
from microbench.engine.post_mortem import last_lines
from microbench.engine.round import Outcome
from microbench.fixture.remarks import EXTRA_UNITS
from microbench.plan.planned import PlannedCase
from microbench.plan.secrets import Secrets
from microbench.result.model import Case, Process
from microbench.worker.protocol import Failure, Measurement, Visit


def keep(
    plan: PlannedCase, outcome: Outcome, round_number: int, secrets: Secrets
) -> Failure | None:
    """Add a process to a case, or return the failure that ends it."""
    case, answer = plan.case, outcome.answer
    if isinstance(answer, Failure):
        return answer
    if not case.processes:
        _keep_first(case, answer, secrets.text(outcome.output), secrets)
        plan.memo, plan.counted_calls = answer.memo, answer.counted_calls
    elif case.ranked_on not in answer.samples:
        return Failure("failed", f"it gave {case.ranked_on} in its first process, and none later")
    if plan.target.held and not plan.may_fork:
        case.warn("in-this-process")
    if outcome.in_company:
        plan.shares = None
        case.warn(
            "failed-in-company", reason=secrets.text(outcome.in_company.reason).splitlines()[0]
        )
    process = Process({}, round_number, answer.pid, answer.warmup)
    process.first_call, process.contention = answer.first_call, answer.contention
    case.longest_look = max(case.longest_look, answer.seconds)
    for metric, readings in answer.samples.items():
        samples = np.frombuffer(readings, dtype=np.float64)
        process.samples[metric] = samples[np.isfinite(samples)]
        if discarded := len(samples) - len(process.samples[metric]):
            process.discarded[metric] = discarded
    case.processes.append(process)
    _keep_notices(case, answer, secrets)
    return None


def keep_device(plan: PlannedCase, visit: Visit, answer: Measurement) -> None:
    """Note what any visit has shown of the device that a case uses."""
    case = plan.case
    plan.off_device |= answer.off_device
    case.kernels = answer.remarks.kernels or case.kernels
    if answer.clocks:
        case.clocks["sustained" if visit.long_seconds else "burst"] = answer.clocks
    if (adoption := answer.adoption) and not plan.host.device:
        device = adoption.device
        case.device, case.driver = device.title, f"{device.platform} {device.driver}"
        # Opening takes longer than a visit, so the pool then has several workers do it at once.
        if adoption.opens_early and plan.shares is None and not plan.target.held:
            plan.host = replace(plan.host, device=device, backend=adoption.backend)


def keep_extra(case: Case, answer: Measurement, secrets: Secrets) -> None:
    """Add what a pass for observers, memory or energy saw to a case's latest process."""
    process = case.processes[-1]
    process.observed = process.observed | answer.observed
    process.samples |= {name: np.array(readings) for name, readings in answer.samples.items()}
    case.units = case.units | {name: EXTRA_UNITS[name] for name in answer.samples}
    _keep_notices(case, answer, secrets)


def _keep_first(case: Case, answer: Measurement, output: str, secrets: Secrets) -> None:
    remarks = answer.remarks
    case.batch, case.work = answer.batch, remarks.work
    if case.ranked_on != "host":  # Its group may have settled on the host's clock already.
        case.ranked_on = answer.ranked_on
    case.notes = list(dict.fromkeys(case.notes + scrubbed(remarks.notes, secrets)))
    case.attachments, case.builds = remarks.attachments, scrubbed(remarks.builds, secrets)
    case.sources |= remarks.sources
    case.group, case.extra_info = remarks.group, scrubbed(remarks.extra_info, secrets)
    if output:
        case.warn("printed", ending=last_lines(output))


def _keep_notices(case: Case, answer: Measurement, secrets: Secrets) -> None:
    for notice in answer.remarks.notices:
        case.warn(notice.kind, **scrubbed(notice.facts, secrets))
