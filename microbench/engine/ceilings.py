"""`--ceilings`: a device's peak rates, measured in the same rounds as what they bound."""

from collections.abc import Iterator
from dataclasses import dataclass

from microbench.engine.fixture_job import FixtureJob
from microbench.engine.job import Job
from microbench.engine.session import Session
from microbench.errors import InputError
from microbench.plan.host import Host
from microbench.plan.options import Options
from microbench.plugins.registry import resolve


@dataclass
class _Peak(FixtureJob):
    work: str = ""


def jobs_for(session: Session) -> list[Job]:
    """A job for each peak of each device that the run uses."""
    if any(job.side for job in session.jobs):
        raise InputError("--ceilings is for a single run, and not for a comparison.")
    used = {(plan.host, id(job)): job for plan, job in session.owners.items()}
    used |= {(search.host, id(search.job)): search.job for search in session.searches}
    peaks = {_key(peak): peak for (host, _), job in used.items() for peak in _peaks(host, job)}
    if not peaks:
        raise InputError("--ceilings needs work on a device whose back end knows its peaks.")
    return list(peaks.values())


def add_to_cases(session: Session) -> None:
    """Give each case the peaks of its device."""
    peaks = {_key(job): job for job in session.jobs if isinstance(job, _Peak)}
    for plan, job in session.owners.items() if peaks else ():
        for wanted in () if isinstance(job, _Peak) else _peaks(plan.host, job):
            cases = (each.case for each in session.plans_of(peaks[_key(wanted)]))
            if rates := [case.rates[wanted.work].value for case in cases if case.measured]:
                plan.case.ceilings[wanted.work] = max(rates)


def _peaks(host: Host, job: Job) -> Iterator[_Peak]:
    if not (host.backend and host.device):
        return
    options = Options(device=host.device.index, python=job.options.python, env=job.options.env)
    for work, (fixture, usual) in resolve(host.backend).ceilings.items():
        given = {**usual, **job.ceilings().get(work, {})}
        yield _Peak(fixture, given, options, benchmark=f"ceiling of {work}", work=work)


def _key(peak: _Peak) -> str:
    return repr((peak.fixture, peak.given, peak.options))
