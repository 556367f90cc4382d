"""The job of measuring a user's kernels over a grid."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from microbench import InputError, Options
from microbench.extension import unknown
from microbench.extension.commands import (
    Case,
    Failure,
    Host,
    Job,
    PlannedCase,
    Session,
    Workspace,
    device_param,
    label,
    live,
    numbers,
)
from microbench.opencl.kernel import inputs
from microbench.opencl.kernel.arguments import Binder, spelled
from microbench.opencl.kernel.building import TARGET, Kernels, build_all, pick, precompile
from microbench.opencl.kernel.launch import (
    BufferArgument,
    KernelParameter,
    Launch,
    LocalArgument,
    ScalarArgument,
    Source,
)
from microbench.opencl.kernel.space import Point, Space
from microbench.opencl.kernel.spec import KernelSpec, compiler_words, shape_text
from microbench.opencl.kernel.verification import Verifier


@dataclass
class KernelJob(Job):
    """One or more .cl files that do the same job, and the configurations to try."""

    spec: KernelSpec
    options: Options = field(default_factory=Options)
    benchmark: str = ""
    _verifier: Verifier | None = None

    def plan(self, workspace: Workspace) -> list[PlannedCase]:
        spec = self.spec
        self._check_settings()
        buffers = inputs.buffers_in(spec.args, workspace)
        self._space = space = Space(spec, buffers)
        points = space.points(workspace.seed)
        self._binder = Binder(space, buffers)
        self._expect = inputs.as_text(spec.expect, workspace)
        self._include, self._flags = map(tuple, compiler_words(spec))
        expected = {f"expect {name}": file for name, file in self._expect.items()}
        defined = (value for name in spec.defines for value in space.axes[name])
        inputs.record(spec, buffers | expected, defined, workspace)

        tunable = (name for name in spec.defines if name not in spec.job_defines)
        variants = ("file", "kernel", "local", *tunable)
        swept = [name for name, values in space.axes.items() if len({*map(repr, values)}) > 1]
        shown = ("device", *swept)
        sizes = tuple(name for name in swept if name in (*space.scalars, "global"))
        self._points: dict[PlannedCase, Point] = {}
        hosts = workspace.hosts(self.options, "opencl", TARGET)
        for host in hosts:
            for point in points:
                params = point.params | device_param(host, hosts)
                file = str(params["file"] if "file" in swept else params.pop("file"))
                title = self.benchmark or ("" if "file" in swept else Path(file).name)
                case = Case(
                    fixture="kernel" if "file" in swept else Path(file).name,
                    params=params,
                    name=label(title, {k: v for k, v in params.items() if k in shown}),
                    benchmark=self.benchmark,
                    status="skipped" if point.problem else "ok",
                    reason=point.problem,
                    device=host.device.title if host.device else None,
                    iteration_name="launch",
                    ranked_on="device",
                )
                plan = PlannedCase(case, TARGET, host, self.options, shown, sizes, variants)
                plan.shares = (
                    True  # Each case restores its buffers, and no Python of a user's runs.
                )
                self._points[plan] = point
        return list(self._points)

    def prepare(self, session: Session, plans: list[PlannedCase]) -> None:
        waiting: dict[Host, dict[Source, list[PlannedCase]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for plan in plans:
            if plan.case.status == "ok":
                point = self._points[plan]
                waiting[plan.host][self._source(str(point.params["file"]), point)].append(plan)
        signatures: dict[str, None] = {}
        for host, by_source in waiting.items():
            for source, built in build_all(session, host, by_source, self.options.timeout):
                for plan in by_source[source]:
                    if isinstance(built, Failure):
                        session.fail(plan.case, built)
                    else:
                        plan.payload = self._launch(source, built, self._points[plan], signatures)
        self._check_names(plans, signatures)
        for host in waiting:
            precompile(
                session, host, [p for p in live(plans) if p.host == host and not p.case.processes]
            )
        shared = session.workspace.shared.setdefault(__name__, []) if self.side else None
        self._verifier = Verifier(
            self.spec, self._binder, self._expect, partial(self._reference, session), shared
        )
        self._verifier.establish(session, plans)

    def finish(self, plans: list[PlannedCase]) -> None:
        if self._verifier:
            self._verifier.finish()
        for plan in plans:
            if not plan.case.measured:
                plan.case.verification = None

    def command(self, plan: PlannedCase) -> list[str] | None:
        return self.spec.rerun_words(self._points[plan].params | plan.case.params)

    def _check_settings(self) -> None:
        spec = self.spec
        if spec.expect and spec.reference is not None:
            raise InputError("Give --expect or --reference, not both.")
        if not spec.verify and (spec.expect or spec.reference is not None):
            raise InputError("--no-verify contradicts --expect and --reference.")
        if any(numbers.real(each) < 0 for each in (spec.rtol, spec.atol) if each is not None):
            raise InputError("--rtol and --atol can't be negative.")

    def _source(self, file: str, point: Point) -> Source:
        defines = tuple((name, point.params[name]) for name in self.spec.defines)
        return Source(os.path.abspath(file), defines, self._include, self._flags)  # noqa: PTH100

    def _launch(
        self, source: Source, built: Kernels, point: Point, seen: dict[str, None]
    ) -> Launch:
        kernel = pick(built, point.params.get("kernel"), source.file)
        seen[signature := spelled(kernel, built[kernel])] = None
        try:
            arguments = self._binder.bind(built[kernel], point)
        except InputError as error:
            strays = "".join(
                f" {name} is not in the signature." for name in self._strays(built[kernel])
            )
            raise InputError(f"{error}{strays}\n  {signature}") from None
        amounts = {"bytes": self.spec.bytes, "operations": self.spec.operations}
        work = {
            name: float(self._space.evaluate.size(str(text), point.scope))
            for name, text in amounts.items()
            if text is not None
        }
        return Launch(source, kernel, point.size, point.local, arguments, work, self.spec.cold)

    def _strays(
        self, taken: Iterable[KernelParameter | ScalarArgument | LocalArgument | BufferArgument]
    ) -> Iterator[str]:
        """The given arguments that no kernel takes and no expression uses."""
        known = {each.name for each in taken} | (self._space.used_names() & {*self._space.scalars})
        return (name for name in self.spec.args if name not in known)

    def _check_names(self, plans: list[PlannedCase], signatures: dict[str, None]) -> None:
        taken = [each for plan in plans if plan.payload for each in plan.payload.arguments]
        for name in self.spec.types.keys() - self._binder.typed if signatures else ():
            problem = f"--type {name}: no argument with a typedef has that name or type."
            raise InputError("\n  ".join([problem, *list(signatures)[:5]]))
        for name in self._strays(taken) if signatures else ():
            error = unknown("argument", name, {each.name for each in taken})
            raise InputError("\n  ".join([str(error), *list(signatures)[:5]]))

    def _reference(self, session: Session, plan: PlannedCase) -> Launch:
        """A .cl reference runs with a case's defines, arguments and sizes."""
        point = self._points[plan]
        size = self.spec.reference_global
        params = point.params | ({"global": shape_text(size)} if size else {})
        if size and not (self.spec.pad or self._space.needs_local):
            params.pop("local", None)
        params.pop("kernel", None)
        own = self._space.point(params, filtered=False)
        if not own or own.problem:
            raise InputError(f"The reference can't be launched: {own and own.problem}.")
        source = self._source(str(self.spec.reference), own)
        built = dict(build_all(session, plan.host, [source], self.options.timeout))[source]
        if isinstance(built, Failure):
            raise InputError(f"The reference {self.spec.reference}: {built.reason}")
        if plan.payload.kernel in built:
            built = {plan.payload.kernel: built[plan.payload.kernel]}
        return self._launch(source, built, replace(own, items=point.items, scope=point.scope), {})
