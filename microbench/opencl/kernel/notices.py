"""What a user should know about a configuration that has been built."""

from collections import defaultdict
from dataclasses import dataclass, field

from microbench.extension.commands import PlannedCase
from microbench.opencl.kernel import reading
from microbench.opencl.kernel.launch import Built
from microbench.opencl.kernel.launches import Launcher

_MOST_WARNINGS = 3


@dataclass
class Notices:
    """Warns of defines that have no effect, of what the compiler said, and of doubtful data."""

    launcher: Launcher
    _by_program: dict[object, dict[PlannedCase, Built]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def add(self, plan: PlannedCase, built: Built) -> None:
        """What one case shows alone."""
        self._by_program[built.source.parts][plan] = built
        if built.warnings:
            more = len(built.warnings[_MOST_WARNINGS:])
            lines = [*built.warnings[:_MOST_WARNINGS], *[f"and {more} more"] * bool(more)]
            plan.case.warn("compiler-warning", text=f"The compiler warned: {'; '.join(lines)}")
        for name in plan.payload.data:
            if doubt := self.launcher.binder.doubts.get(name):
                plan.case.warn(f"data of {name}", text=f"{name} {doubt}")

    def finish(self) -> None:
        """Mark the defines that change nothing, which takes all the cases of a program."""
        in_sizes = self.launcher.used_names
        for cases in self._by_program.values():
            unused = {plan: self._unused(plan, built) for plan, built in cases.items()}
            never = set.intersection(*unused.values()) - in_sizes
            overruled = self._overruled(cases)
            for plan, built in cases.items():
                again = sorted({*built.redefined, *overruled})
                plan.inert = tuple({*unused[plan], *again} - in_sizes)
                causes = [
                    f"-D {n} has no effect: the source never uses it in what is run."
                    for n in sorted(never)
                ]
                causes += [f"-D {n} has no effect: the source defines it again." for n in again]
                if causes:
                    plan.case.warn(f"no-effect {sorted(never)} {again}", text=" ".join(causes))

    def _unused(self, plan: PlannedCase, built: Built) -> set[str]:
        idle = frozenset(built.kernels.keys() - {stage.kernel for stage in plan.payload.stages})
        code = reading.without(idle, self.launcher.code(built.source))
        values = " ".join(value for _, value in built.source.defines if isinstance(value, str))
        return set(reading.unused(tuple(self.launcher.spec.defines), f"{code}\n{values}"))

    def _overruled(self, cases: dict[PlannedCase, Built]) -> set[str]:
        """Defines that are defined again at every value but one, which must be the source's own."""
        names = {name for built in cases.values() for name in built.redefined}
        kept = {
            name: {dict(b.source.defines)[name] for b in cases.values() if name not in b.redefined}
            for name in names
        }
        return {name for name, values in kept.items() if len(values) <= 1}
