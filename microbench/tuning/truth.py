"""Settling what each case's output must be, before anything is timed."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from uuid import uuid4

from microbench.errors import InputError, unknown
from microbench.plan import numbers
from microbench.plan.planned import Planned
from microbench.scheduler.session import Session
from microbench.tuning.arguments import Binder
from microbench.tuning.spec import KernelSpec, names
from microbench.worker.launch import Check, Data, Launch
from microbench.worker.protocol import Call, Failure

UNVERIFIED = "unverified: nothing to compare with"


@dataclass
class Baseline:
    """A case whose outputs the others must match."""

    plan: Planned
    files: dict[str, str]
    others: list[Planned]


@dataclass
class Truth:
    """Gives each launch its check: from --expect, from --reference, or from a first clean case."""

    spec: KernelSpec
    binder: Binder
    expect: Mapping[str, str]
    reference_launch: Callable[[Planned], Launch]
    """The launch of a .cl reference that does the same job as a case."""
    shared: dict[object, Baseline] | None = None
    _baselines: list[Baseline] = field(default_factory=list)

    def establish(self, session: Session, plans: list[Planned]) -> None:
        """Set the check and the wording of every case that can run."""
        groups: dict[object, list[Planned]] = defaultdict(list)
        for plan in plans:
            if plan.case.status == "ok":
                plan.case.verification = (
                    UNVERIFIED if self.spec.verify else "unverified: --no-verify"
                )
                groups[plan.job_key, *_data(plan.payload).values()].append(plan)
        if self.spec.verify:
            for done, group in enumerate(groups.values()):
                session.listener("Finding the right outputs", done / len(groups))
                self._establish(session, group)

    def finish(self) -> None:
        """Say of each baseline whether any other case bore it out."""
        for baseline in self._baselines:
            agreeing = sum(other.case.measured for other in baseline.others)
            text = f"baseline; {agreeing} more agree" if agreeing else "unverified: no case agrees"
            baseline.plan.case.verification = text.replace("; 1 more agree", "; 1 more agrees")

    def _establish(self, session: Session, group: list[Planned]) -> None:
        first, reference = group[0], self.spec.reference
        data, hint = _data(first.payload), ""
        for name in (*self.expect, *names(self.spec.outputs)):
            if name not in data:
                raise unknown("buffer to compare", name, data)
        writable = (name for name in data if any(_data(p.payload)[name].writable for p in group))
        outputs = names(self.spec.outputs) or list(writable)
        files = {name: str(session.pool.scratch / f"{uuid4().hex}.npy") for name in outputs}

        if self.expect:
            against, files = "--expect", dict(self.expect)
            for name, file in files.items():
                self.binder.check_file(file, name, data[name].dtype, data[name].length)
        elif not files:
            return
        elif reference is not None:
            against, files = "the reference", self._from_reference(session, first, files)
        elif baseline := self._from_first_clean(session, group, files):
            against, files = baseline.plan.case.name, baseline.files
            hint = self._hint([baseline.plan, *group])
        else:
            return
        if not files:
            raise InputError("The reference gave no output that the kernel writes.")
        rtol, atol = (
            None if t is None else numbers.real(t) for t in (self.spec.rtol, self.spec.atol)
        )
        check = Check(files, against, rtol, atol, hint)
        for plan in group:
            plan.payload = replace(plan.payload, check=check)
            plan.case.verification = f"matches {'the baseline' if hint else against}"

    def _from_first_clean(
        self, session: Session, group: list[Planned], files: dict[str, str]
    ) -> Baseline | None:
        # Sides may run on other devices, and may cover the same work with another formula.
        job = (
            (name, value)
            for name, value in group[0].job_key
            if name != "device" and not (name == "global" and str(value)[0].isalpha())
        )
        key = group[0].case.benchmark, frozenset(job), *_data(group[0].payload).values(), *files
        if self.shared and key in self.shared:
            self.shared[key].others += group
            return self.shared[key]
        for index, plan in enumerate(group[:-1] if self.shared is None else group):
            if failure := session.try_once(plan, replace(plan.payload, capture=files)):
                session.fail(plan.case, failure)
                continue
            self._baselines.append(baseline := Baseline(plan, files, group[index + 1 :]))
            if self.shared is not None:
                self.shared[key] = baseline
            return baseline
        return None

    def _from_reference(
        self, session: Session, plan: Planned, files: dict[str, str]
    ) -> dict[str, str]:
        reference = self.spec.reference
        assert reference is not None
        if callable(reference):
            import cloudpickle

            function: bytes | tuple[str, str] = cloudpickle.dumps(reference)
        elif ".py" in os.path.basename(reference):  # noqa: PTH119
            function = python_reference(os.fspath(reference))
        else:
            launch = self.reference_launch(plan)
            files = {name: file for name, file in files.items() if name in _data(launch)}
            if failure := session.try_once(plan, replace(launch, capture=files)):
                raise InputError(f"The reference {reference} is {failure.status}: {failure.reason}")
            return files
        defines = {name: plan.case.params[name] for name in names(self.spec.job_defines)}
        arguments = function, replace(plan.payload, capture=files), defines, session.seed
        call = Call("microbench.opencl.kernel.reference:compute", arguments)
        answer: dict[str, str] | Failure = session.pool.call(plan.host, call, plan.options.timeout)
        if isinstance(answer, Failure):
            raise InputError(f"The reference failed: {answer.reason}")
        return answer

    def _hint(self, group: list[Planned]) -> str:
        varied = (n for n in self.spec.defines if len({p.case.params.get(n) for p in group}) > 1)
        text = "The baseline may be the one at fault: --expect or --reference settles that."
        if listed := ",".join(varied):
            text += f" If a define changes the job itself, declare it: --job-define {listed}"
        return text


def python_reference(text: str) -> tuple[str, str]:
    """The file and the function's name, if any, in `file.py:name`."""
    file, _, name = text.rpartition(".py")
    return os.path.abspath(f"{file}.py"), name.removeprefix(":")  # noqa: PTH100


def _data(launch: Launch) -> dict[str, Data]:
    found = (each for each in launch.arguments if isinstance(each, Data))
    return {each.name: each for each in sorted(found, key=lambda each: each.name)}
