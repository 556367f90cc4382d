"""Settling what each case's output must be, before anything is timed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import uuid4

import cloudpickle
import numpy as np

from microbench import InputError
from microbench.extension import unknown
from microbench.extension.commands import Call, Failure, PlannedCase, Session, numbers, split_file
from microbench.opencl.kernel.arguments import Binder
from microbench.opencl.kernel.launch import Expectation, Launch
from microbench.opencl.kernel.spec import KernelSpec

UNVERIFIED = "unverified: nothing to compare with"


@dataclass
class Baseline:
    """A case whose outputs the others must match."""

    plan: PlannedCase
    files: dict[str, str]
    others: list[PlannedCase]


@dataclass
class Verifier:
    """Gives each launch its check: from --expect, from --reference, or from a first clean case."""

    spec: KernelSpec
    binder: Binder
    expect: Mapping[str, str]
    reference_launch: Callable[[PlannedCase], Launch]
    """The launch of a .cl reference that does the same job as a case."""
    shared: list[Baseline] | None = None
    """The baselines of all the sides of a comparison."""
    _baselines: list[Baseline] = field(default_factory=list)

    def establish(self, session: Session, plans: list[PlannedCase]) -> None:
        """Set the check and the wording of every case that can run."""
        jobs: dict[object, list[list[PlannedCase]]] = defaultdict(list)
        for plan in plans:
            if plan.case.status == "ok":
                plan.case.verification = (
                    UNVERIFIED if self.spec.verify else "unverified: --no-verify"
                )
                groups = jobs[plan.job_key]
                if not (group := next((g for g in groups if _comparable(g[0], plan)), None)):
                    groups.append(group := [])
                group.append(plan)
        for done, groups in enumerate(jobs.values() if self.spec.verify else ()):
            session.workspace.progress("Finding the right outputs", done / len(jobs))
            for cohort, group in enumerate(groups):
                if self.expect or self.spec.reference is not None:
                    self._against_given(session, group)
                    continue
                self._against_baseline(session, group)
                for plan in group if len(groups) > 1 else ():
                    plan.cohort = cohort
                    plan.case.warn(
                        "ranked-apart",
                        text="Cases whose buffers differ in name, type or length can't be checked "
                        "against each other, so they are ranked apart. Give a --reference.",
                    )

    def finish(self) -> None:
        """Say of each baseline how many other cases gave the same outputs."""
        for baseline in self._baselines:
            if agreeing := sum(other.case.measured for other in baseline.others):
                verb = "agrees" if agreeing == 1 else "agree"
                baseline.plan.case.verification = f"baseline; {agreeing} more {verb}"
            else:
                text = "unverified: no case agrees" if baseline.others else UNVERIFIED
                baseline.plan.case.verification = text

    def _against_given(self, session: Session, group: list[PlannedCase]) -> None:
        data, hint = group[0].payload.data, ""
        files = self._files(session, group[0])
        if self.expect:
            against, files = "--expect", dict(self.expect)
            for name, file in files.items():
                self.binder.check_file(file, name, data[name].dtype, data[name].length)
        else:
            against, files = "the reference", self._from_reference(session, group[0], files)
            if str(self.spec.reference).endswith(".cl") and not self.spec.reference_global:
                hint = "The reference ran at the first case's sizes; see --reference-global."
        for name in set(self.spec.outputs) - files.keys():
            raise InputError(f"--output {name}: {against} does not give {name}.")
        if not files:
            raise InputError("The reference gave no output that the kernel writes.")
        self._require(group, files, against, against, hint)

    def _against_baseline(self, session: Session, group: list[PlannedCase]) -> None:
        same_job = (each for each in self.shared or () if _same_job(each.plan, group[0]))
        if baseline := next(same_job, None):
            baseline.others += group
        elif not (baseline := self._first_clean(session, group)):
            return
        both = [baseline.plan, *group]
        varied = (n for n in self.spec.defines if len({p.case.params.get(n) for p in both}) > 1)
        hint = "The baseline may be the one at fault: --expect or --reference settles that."
        if listed := ",".join(varied):
            hint += f" If a define changes the job itself, declare it: --job-define {listed}"
        self._require(group, baseline.files, baseline.plan.case.name, "the baseline", hint)

    def _first_clean(self, session: Session, group: list[PlannedCase]) -> Baseline | None:
        for index, plan in enumerate(group[:-1] if self.shared is None else group):
            if not (files := self._files(session, plan)):
                return None
            if failure := _try_once(session, plan, replace(plan.payload, capture=files)):
                session.fail(plan.case, failure)
                continue
            if all(np.isnan(np.load(file, mmap_mode="r")).all() for file in files.values()):
                text = "Every output is NaN, so other cases that agree show nothing."
                plan.case.warn("all-nan", text=text)
            self._baselines.append(baseline := Baseline(plan, files, group[index + 1 :]))
            if self.shared is not None:
                self.shared.append(baseline)
            return baseline
        return None

    def _files(self, session: Session, plan: PlannedCase) -> dict[str, str]:
        """A new file for each output of a case."""
        data = plan.payload.data
        for name in {*self.expect, *self.spec.outputs} - data.keys():
            raise unknown("buffer to compare", name, data)
        outputs = self.spec.outputs or [name for name in data if data[name].writable]
        return {name: str(session.workspace.scratch / f"{uuid4().hex}.npy") for name in outputs}

    def _require(
        self,
        group: Iterable[PlannedCase],
        files: dict[str, str],
        against: str,
        title: str,
        hint: str,
    ) -> None:
        spec = self.spec
        rtol, atol = (
            None if each is None else numbers.real(each) for each in (spec.rtol, spec.atol)
        )
        for plan in group:
            if own := {name: file for name, file in files.items() if name in plan.payload.data}:
                check = Expectation(own, against, rtol, atol, hint, chosen=bool(spec.outputs))
                plan.payload = replace(plan.payload, check=check)
                plan.case.verification = f"matches {title}"

    def _from_reference(
        self, session: Session, plan: PlannedCase, files: dict[str, str]
    ) -> dict[str, str]:
        reference = self.spec.reference
        function: bytes | tuple[str, str]
        if callable(reference):
            function = cloudpickle.dumps(reference)
        elif named := split_file(str(reference)):
            function = str(Path(named[0]).resolve()), named[1]
        else:
            launch = self.reference_launch(plan)
            files = {name: file for name, file in files.items() if name in launch.data}
            if failure := _try_once(session, plan, replace(launch, capture=files)):
                raise InputError(f"The reference {reference} is {failure.status}: {failure.reason}")
            return files
        defines = {name: plan.case.params[name] for name in self.spec.job_defines}
        arguments = function, replace(plan.payload, capture=files), defines, session.workspace.seed
        call = Call("microbench.opencl.kernel.running.reference:compute", arguments)
        timeout = plan.options.timeout
        answers = session.workspace.call_each(plan.host, plan.target, [(0, call)], timeout)
        answer: dict[str, str] | Failure = dict(answers)[0]
        if isinstance(answer, Failure):
            raise InputError(f"The reference failed: {answer.reason}")
        return answer


def _try_once(session: Session, plan: PlannedCase, launch: Launch) -> Failure | None:
    return dict(session.trials([plan], [launch]))[plan]


def _comparable(first: PlannedCase, second: PlannedCase) -> bool:
    """Whether two launches start from the same buffers. One may have more, such as scratch."""
    fewer, more = sorted((first.payload.data, second.payload.data), key=len)
    return bool(fewer.items() <= more.items())


def _same_job(first: PlannedCase, second: PlannedCase) -> bool:
    """Whether cases from two sides of a comparison should give the same outputs."""
    ours, theirs = (dict(plan.job_key) for plan in (first, second))
    # Sides may run on other devices, and may cover the same work with another formula.
    free = {"device"} | {"global" for job in (ours, theirs) if str(job["global"])[0].isalpha()}
    alike = all(ours[name] == theirs[name] for name in (ours.keys() & theirs.keys()) - free)
    other_side = first.case.side != second.case.side
    return (
        other_side
        and first.case.benchmark == second.case.benchmark
        and alike
        and _comparable(first, second)
    )
