"""Settling what each case's output must be, before it is timed."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from microbench import InputError
from microbench.extension import unknown
from microbench.extension.commands import Call, Failure, PlannedCase, Session, numbers
from microbench.opencl.kernel.casting import Converter, normalised
from microbench.opencl.kernel.elements import Element
from microbench.opencl.kernel.files import DataFile
from microbench.opencl.kernel.inputs import function_of
from microbench.opencl.kernel.launch import BufferArgument, Captured, Expectation, Launch
from microbench.opencl.kernel.spec import KernelSpec

UNVERIFIED = "unverified: nothing to compare with"
_RUNNING = "microbench.opencl.kernel.running"


@dataclass(eq=False)
class Cohort:
    """Cases of one job that start from the same buffers, and so can be compared."""

    buffers: dict[str, BufferArgument]
    """Those of all its members."""
    members: list[PlannedCase] = field(default_factory=list)
    right: Expectation | None = None
    baseline: PlannedCase | None = None
    """The case that gave the right outputs, if one did."""
    idle: set[PlannedCase] = field(default_factory=set)
    """Members that have been seen to change no output."""
    told: int = 0
    """How many of the members have been given their check."""


@dataclass
class Verifier:
    """Gives each launch its check: the user's, or the outputs of a first clean case."""

    spec: KernelSpec
    converter: Converter
    expect: Mapping[str, str]
    reference_launch: Callable[[PlannedCase], Launch]
    """The launch of a reference kernel that does the same job as a case."""
    shared: list[Cohort] | None = None
    """Those that have a baseline, on all the sides of a comparison."""
    _jobs: dict[object, list[Cohort]] = field(default_factory=lambda: defaultdict(list))

    def establish(self, session: Session, plans: list[PlannedCase]) -> None:
        """Set the check and the wording of some more cases."""
        spec, function = self.spec, function_of(self.spec.check)
        for plan in plans:
            plan.case.verification = UNVERIFIED if spec.verify else "unverified: --no-verify"
            if function:
                plan.payload = replace(plan.payload, check=Expectation(function=function))
                plan.case.verification = "passes --check"
        if function or not spec.verify:
            return
        given = bool(self.expect) or spec.reference is not None or bool(spec.reference_kernel)
        grown = dict.fromkeys(map(self._join, plans))
        for done, cohort in enumerate(grown):
            session.progress("Finding the right outputs", done / len(grown))
            if not cohort.right:
                (self._from_given if given else self._from_baseline)(session, cohort)
            if cohort.right:
                for plan in _working(cohort.members[cohort.told :]):
                    self._require(session, plan, cohort, cohort.right)
                cohort.told = len(cohort.members)
        for key in () if given else {plan.job_key for plan in plans}:
            _rank_apart(self._jobs[key])

    def finish(self) -> None:
        """Say of each baseline how many other cases gave the same outputs."""
        cohorts = [cohort for job in self._jobs.values() for cohort in job]
        for cohort in cohorts:
            if (baseline := cohort.baseline) and baseline in cohort.members:
                alike = {c for c in (cohort, *(self.shared or ())) if c.baseline is baseline}
                others = [plan for each in alike for plan in each.members if plan is not baseline]
                text = "unverified: no case agrees" if others else UNVERIFIED
                if agreeing := sum(plan.case.measured for plan in others):
                    text = f"baseline; {agreeing} more {'agrees' if agreeing == 1 else 'agree'}"
                baseline.case.verification = text
            for plan in () if baseline else cohort.idle:
                plan.case.verification = "unverified: it changes no output"

    def _join(self, plan: PlannedCase) -> Cohort:
        cohorts, own = self._jobs[plan.job_key], self._comparable_buffers(plan.payload)
        if not (cohort := next((each for each in cohorts if _comparable(each.buffers, own)), None)):
            cohorts.append(cohort := Cohort({}))
        cohort.buffers |= own
        cohort.members.append(plan)
        return cohort

    def _comparable_buffers(self, launch: Launch) -> dict[str, BufferArgument]:
        """All but room for partial results, whose length may well differ between variants."""
        outputs = self.spec.outputs or launch.data.keys() - launch.passed_on
        return {
            name: data
            for name, data in launch.data.items()
            if name in outputs or not (data.writable and data.origin == "full")
        }

    def _from_given(self, session: Session, cohort: Cohort) -> None:
        spec, hint = self.spec, ""
        plan = max(cohort.members, key=lambda each: len(each.payload.data))
        files = self._files(session, plan.payload)
        if self.expect:
            against = "--expect"
            expected: Mapping[str, str | None] = {
                n: self._expected(plan.payload.data[n]) for n in self.expect
            }
        elif function := function_of(spec.reference):
            against, defines = "the reference", {n: plan.case.params[n] for n in spec.job_defines}
            expected = _ask(
                session, plan, "python:reference", function, plan.payload, files, defines
            )
        else:
            against, launch = "the reference", self.reference_launch(plan)
            files = {name: file for name, file in files.items() if name in launch.data}
            expected = _ask(session, plan, "fixture:capture", launch, files, bool(spec.outputs))
            if not (spec.reference_global or spec.reference_kernel):
                hint = "The reference ran at the first case's sizes; see --reference-global."
        if isinstance(expected, Failure):
            raise InputError(f"The reference failed: {expected.reason}")
        expected = expected.files if isinstance(expected, Captured) else expected
        for name in set(spec.outputs) - expected.keys():
            raise InputError(f"--output {name}: {against} does not give {name}.")
        if not expected:
            raise InputError("The reference gave no output that the kernel writes.")
        cohort.right = self._expectation(expected, against, hint)

    def _expected(self, data: BufferArgument) -> str:
        if (text := self.expect[data.name]).startswith("full:") and data.dtype.kind != "V":
            value = numbers.real(text.rpartition(":")[2])
            return self.converter.save(np.full(data.length, value, data.dtype))
        if not (file := DataFile.of(text)):
            raise InputError(f"--expect {data.name}: give a numpy array or a file.")
        element = Element(data.dtype, data.lanes)
        if data.image and file.is_picture:
            pixels = normalised(file.read(data.name, element), data.dtype)
            file = DataFile(Path(self.converter.save(pixels)))
        found = self.converter.convert(file, data.name, element, lossy=data.dtype.kind in "fV")
        if found.size != data.length:
            raise InputError(
                f"{file.title(data.name)} holds {found.size:,} values, "
                f"but {data.name} needs {data.length:,}."
            )
        return found.path

    def _from_baseline(self, session: Session, cohort: Cohort) -> None:
        """The first case, on this side or an earlier one, that runs cleanly and has an output."""
        if other := next((each for each in self.shared or () if _same_job(each, cohort)), None):
            cohort.right, cohort.baseline = other.right, other.baseline
        for plan in [] if other else _working(cohort.members):
            alone = all(each is plan or each.case.status != "ok" for each in cohort.members)
            if plan in cohort.idle or (alone and self.shared is None):
                continue
            files = self._files(session, plan.payload, strict=False)
            found = files and _ask(
                session, plan, "fixture:capture", plan.payload, files, bool(self.spec.outputs)
            )
            if isinstance(found, Failure):
                session.fail(plan.case, found)
            elif not (found and any(found.files.values())):
                cohort.idle.add(plan)
            else:
                if found.all_nan:
                    text = "Every output is NaN, so other cases that agree show nothing."
                    plan.case.warn("all-nan", text=text)
                cohort.right, cohort.baseline = (
                    self._expectation(found.files, plan.case.name, self._hint(cohort)),
                    plan,
                )
                break
        if not cohort.baseline:
            self._files(
                session, max((p.payload for p in cohort.members), key=lambda each: len(each.data))
            )
        elif self.shared is not None:
            self.shared.append(cohort)

    def _hint(self, cohort: Cohort) -> str:
        hint = "The baseline may be the one at fault: --expect or --reference settles that."
        varied = (
            n for n in self.spec.defines if len({p.case.params[n] for p in cohort.members}) > 1
        )
        if listed := ",".join(varied):
            hint += (
                " If right outputs may differ, as partial sums do, give a --check. If a define "
                f"changes the job itself, declare it: --job-define {listed}"
            )
        return hint

    def _files(self, session: Session, launch: Launch, strict: bool = True) -> dict[str, str]:
        """A new file for each output of a launch."""
        data = launch.data
        for name in {*self.expect, *self.spec.outputs} - data.keys() if strict else ():
            raise unknown("buffer to compare", name, data)
        outputs = self.spec.outputs or [name for name in data if data[name].writable]
        return {
            n: str(session.workspace.scratch / f"{uuid4().hex}.npy") for n in outputs if n in data
        }

    def _expectation(
        self, expected: Mapping[str, str | None], against: str, hint: str
    ) -> Expectation:
        spec = self.spec
        rtol, atol = (
            None if each is None else numbers.real(each) for each in (spec.rtol, spec.atol)
        )
        return Expectation(dict(expected), against, rtol, atol, hint, chosen=bool(spec.outputs))

    def _require(
        self, session: Session, plan: PlannedCase, cohort: Cohort, right: Expectation
    ) -> None:
        data = plan.payload.data
        if lacking := [name for name, file in right.expected.items() if file and name not in data]:
            reason = (
                f"it lacks {', '.join(lacking)}, which {right.against} changes\n"
                "If that is scratch, name the real outputs with --output."
            )
            session.fail(plan.case, Failure("wrong", reason))
        elif own := {name: file for name, file in right.expected.items() if name in data}:
            plan.payload = replace(plan.payload, check=replace(right, expected=own))
            plan.case.verification = (
                f"matches {'the baseline' if cohort.baseline else right.against}"
            )


def _working(plans: list[PlannedCase]) -> list[PlannedCase]:
    return [plan for plan in plans if plan.case.status == "ok"]


def _ask(session: Session, plan: PlannedCase, function: str, *arguments: object) -> Any:
    """Call a function of the worker's half, with the run's seed after its arguments."""
    call = Call(f"{_RUNNING}.{function}", (*arguments, session.workspace.seed))
    timeout = plan.options.timeout
    return dict(session.workspace.call_each(plan.host, plan.target, [(0, call)], timeout))[0]


def _rank_apart(cohorts: list[Cohort]) -> None:
    for number, cohort in enumerate(cohorts if len(cohorts) > 1 else ()):
        for plan in cohort.members:
            plan.cohort = number
            plan.case.warn(
                "ranked-apart",
                text="Cases whose buffers differ in name, type or length can't be checked against "
                "each other, so they are ranked apart. Give a --reference or a --check.",
            )


def _comparable(first: Mapping[str, BufferArgument], second: Mapping[str, BufferArgument]) -> bool:
    """Whether two sets of buffers start the same. One may have more, such as scratch."""
    fewer, more = sorted((first, second), key=len)
    return bool(fewer.items() <= more.items())


def _same_job(first: Cohort, second: Cohort) -> bool:
    """Whether cases from two sides of a comparison should give the same outputs."""
    one, other = first.members[0], second.members[0]
    ours, theirs = dict(one.job_key), dict(other.job_key)
    # Sides may run on other devices, and may cover the same work with another formula.
    free = {"device"} | {"global" for job in (ours, theirs) if str(job.get("global"))[0].isalpha()}
    return (
        one.case.side != other.case.side
        and one.case.benchmark == other.case.benchmark
        and all(ours[name] == theirs[name] for name in (ours.keys() & theirs.keys()) - free)
        and _comparable(first.buffers, second.buffers)
    )
