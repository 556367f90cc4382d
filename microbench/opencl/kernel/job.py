"""The job of measuring a user's kernels over a grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from microbench import InputError, Options
from microbench.extension import Value
from microbench.extension.commands import (
    Case,
    Failure,
    Host,
    Job,
    PlannedCase,
    Session,
    Workspace,
    device_param,
    host_of,
    label,
    live,
    numbers,
)
from microbench.opencl.kernel import inputs, lengths, reading
from microbench.opencl.kernel.arguments import Binder
from microbench.opencl.kernel.building import TARGET, Builder
from microbench.opencl.kernel.casting import Converter
from microbench.opencl.kernel.launch import Built, Launch, Source
from microbench.opencl.kernel.launches import Launcher, NoSuchKernel
from microbench.opencl.kernel.notices import Notices
from microbench.opencl.kernel.references import reference_launch
from microbench.opencl.kernel.space import Space
from microbench.opencl.kernel.spec import KernelSpec
from microbench.opencl.kernel.verification import Verifier


@dataclass
class KernelJob(Job):
    """One or more programs that do the same job, and the configurations to try."""

    spec: KernelSpec
    options: Options = field(default_factory=Options)
    benchmark: str = ""
    _verifier: Verifier | None = None

    def plan(self, workspace: Workspace) -> list[PlannedCase]:
        self._check_settings()
        self.exhaustive, self._programs = self.spec.exhaustive, inputs.programs(self.spec)
        self._builder = Builder(workspace, self.options.timeout)
        converter, given = (
            Converter(workspace.scratch),
            inputs.buffers_in(self.spec.args, workspace),
        )
        measurer = lengths.Measurer(
            self.spec, given, self._programs, converter, self._builder, self.options
        )
        self._spec, buffers = measurer.resolved()
        self._space = space = Space(self._spec, buffers, list(self._programs))
        self._launcher = Launcher(
            Binder(space, buffers, converter, measurer.lengths), self._programs
        )
        self._notices = Notices(self._launcher)
        self._expect = inputs.as_text(self._spec.expect, workspace)
        expected = {f"expect {name}": file for name, file in self._expect.items()}
        defined = (value for name in self._spec.defines for value in space.axes[name])
        inputs.record(self._spec, buffers | expected, defined, workspace)

        self._swept = [name for name, values in space.axes.items() if len({*map(repr, values)}) > 1]
        self._params: dict[PlannedCase, dict[str, Value]] = {}
        self._hosts = workspace.hosts(self.options, "opencl", TARGET)
        plans = space.grid().plan(self, workspace, self._hosts, self._case)
        if self.searches:  # Their cases are not there yet to show what the job is.
            workspace.settings.append({name: list(map(str, v)) for name, v in space.axes.items()})
            self._builder.searching = True
        return plans

    def plan_case(self, workspace: Workspace, params: Mapping[str, Value]) -> PlannedCase:
        return self._case(host_of(params, self._hosts), params)

    def prepare(self, session: Session, plans: list[PlannedCase]) -> None:
        waiting = [plan for plan in plans if plan.case.status == "ok"]
        first = not any(plan.payload for plan in self._params)
        hosts = dict.fromkeys(plan.host for plan in waiting)
        for host in hosts:
            own = [plan for plan in waiting if plan.host == host]
            sources = [self._launcher.source(self._params[plan]) for plan in own]
            for plan, built in zip(
                own, self._builder.build(host, sources, session.progress), strict=True
            ):
                if (
                    failure := built
                    if isinstance(built, Failure)
                    else self._bind(plan, built, first)
                ):
                    session.fail(plan.case, failure)
        # A search's first batch may lack the one file or kernel that takes some argument.
        if first and not (self.searches and {"file", "kernel"} & {*self._swept}):
            self._launcher.check_names()
        for host in hosts:
            new = [plan for plan in live(waiting) if plan.host == host and not plan.case.processes]
            self._builder.precompile(session, host, new)
        if not self._verifier:
            shared = session.workspace.shared.setdefault(__name__, []) if self.side else None
            reference = partial(self._reference, session)
            self._verifier = Verifier(
                self._spec, self._launcher.binder.converter, self._expect, reference, shared
            )
        self._verifier.establish(session, [plan for plan in waiting if plan.case.status == "ok"])

    def finish(self, plans: list[PlannedCase]) -> None:
        self._notices.finish()
        if self._verifier:
            self._verifier.finish()
        for plan in plans:
            if not plan.case.measured:
                plan.case.verification, plan.case.recipe = None, {}

    def ceilings(self) -> Mapping[str, Mapping[str, Value]]:
        return {"operations": {"type": self.spec.peak}}

    def command(self, plan: PlannedCase) -> list[str] | None:
        return self._spec.rerun_words(self._params[plan] | plan.case.params)

    def _check_settings(self) -> None:
        spec = self.spec
        reference = spec.reference is not None or spec.reference_kernel is not None
        if (count := sum([bool(spec.expect), reference, spec.check is not None])) > 1:
            raise InputError("Give only one of --expect, --reference and --check.")
        if not spec.verify and count:
            raise InputError("--no-verify contradicts --expect, --reference and --check.")
        if spec.check is not None and not inputs.function_of(spec.check):
            raise InputError(f"--check {spec.check}: give FILE.py or FILE.py:function.")
        if any(numbers.real(each) < 0 for each in (spec.rtol, spec.atol) if each is not None):
            raise InputError("--rtol and --atol can't be negative.")

    def _case(self, host: Host, point: Mapping[str, Value]) -> PlannedCase:
        space, swept = self._space, self._swept
        whole = {name: point.get(name, values[0]) for name, values in space.axes.items()}
        space.check_conditions(whole)
        problem, params = space.problem(whole), whole | device_param(host, self._hosts)
        name = "kernel" if "file" in swept else Path(str(params.pop("file"))).name
        shown = ("device", *swept)
        title = self.benchmark or ("" if "file" in swept else name)
        case = Case(
            fixture=name,
            params=params,
            name=label(title, {key: value for key, value in params.items() if key in shown}),
            benchmark=self.benchmark,
            status="skipped" if problem else "ok",
            reason=problem,
            device=host.device.title if host.device else None,
            iteration_name="launch",
            ranked_on="device",
        )
        sizes = tuple(key for key in swept if key in (*space.scalars, "global"))
        plan = PlannedCase(case, TARGET, host, self.options, shown, sizes, space.variants)
        # Each case restores its buffers, and no Python of a user's runs while any is timed.
        plan.shares = plan.warm_from_setup = True
        self._params[plan] = whole
        return plan

    def _bind(self, plan: PlannedCase, built: Built, first: bool) -> Failure | None:
        """Give a case its launch. Once a search is under way, a bad one costs only its row."""
        params, case = self._params[plan], plan.case
        try:
            plan.payload = launch = self._launcher.launch(built, params, self._space.calls(params))
        except InputError as error:
            if isinstance(error, NoSuchKernel) and self._is_elsewhere(params):
                return Failure("skipped", "its kernel is in another of the files")
            if first:
                raise
            return Failure("failed", str(error))
        case.units = dict.fromkeys(launch.stage_names, "ns") if len(launch.stages) > 1 else {}
        case.recipe = self._launcher.recipe(launch, params, plan.host)
        self._notices.add(plan, built)
        return None

    def _is_elsewhere(self, params: Mapping[str, Value]) -> bool:
        others = (parts for name, parts in self._programs.items() if name != params["file"])
        codes = (self._launcher.code(self._launcher.source(params, parts)) for parts in others)
        wanted = tuple(call.kernel or "" for call in self._space.calls(params))
        return any(not reading.unused(wanted, code) for code in codes)

    def _reference(self, session: Session, plan: PlannedCase) -> Launch:
        def build(source: Source) -> Built | Failure:
            return next(self._builder.build(plan.host, [source], session.progress))

        return reference_launch(self._launcher, build, self._params[plan], plan.payload)
