"""`microbench ab`: sides measured in paired, randomly ordered rounds."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import count

from microbench.analysis import verdicts
from microbench.analysis.figures import BETWEEN_PROCESSES
from microbench.analysis.rounds import common_metric, side_by_side
from microbench.analysis.verdicts import Criteria
from microbench.engine.job import Job
from microbench.engine.run import Run
from microbench.engine.session import Session
from microbench.engine.shared_modules import SharedModuleCheck
from microbench.engine.stopping import CHECKS, Budget, repeat_rounds
from microbench.errors import InputError, LoadError
from microbench.fixture.parameters import Value
from microbench.fixture.remarks import MEMORY_METRICS
from microbench.plan.options import Options
from microbench.plan.planned import PlannedCase, live
from microbench.result.conclusions import Figure
from microbench.result.model import Case, Result
from microbench.stats.estimate import Estimate
from microbench.stats.paired import fewest_pairs, paired_ratio

_ONE_PAIR_SECONDS = 6.0
"""What a comparison of one pair may take. Most settle long before it is spent."""
_VISIT_SECONDS = 0.025
"""Short, so that the two sides of a pair meet the machine in the same state."""

# The 5% chance of a wrong interval is shared out beforehand: half over the early looks, in
# shrinking parts, and half for the look when time is up. So stopping early can't add to it.
_EARLY_ALPHA = {rounds: 0.01 * 0.6**look for look, rounds in enumerate(CHECKS)}
_LAST_ALPHA = 0.025
_SUSPICION_ALPHA, _EXTRA_TIME = 0.3, 4
"""A gate that sees this much sign of a slowdown, and can't yet show it, takes so many times as
many rounds. Its two last looks then share that half of the chance."""


class LiveComparison(Run):
    """Each later side against the first."""

    divisible = True
    only: str | None = None
    """Where set, the name of the one later case to measure."""

    def __init__(
        self, jobs: Sequence[Job], options: Options, criteria: Criteria, gate: bool
    ) -> None:
        super().__init__(jobs, options if criteria.figures else options.updated({"memory": True}))
        self._criteria, self._gate = criteria, gate
        self._alpha = 0.05 if options.processes else _LAST_ALPHA
        self._clocks = 0
        """How many further clocks are judged, which only a visit shows."""
        self._pairs: list[tuple[int | None, int | None]] = []

    def check(self, session: Session) -> None:
        self._pairs = list(_pairs(cases := session.result.cases))
        if self.only is not None:
            self._pairs = [
                (a, b) for a, b in self._pairs if b is not None and cases[b].name == self.only
            ]
            self.keep(session, {session.plans[i] for p in self._pairs for i in p if i is not None})
        pairs = self.groups(session.plans)
        if not pairs:
            for case in (case for case in session.result.cases if case.status != "ok"):
                raise LoadError(f"The sides have no case in common. {case.name}: {case.reason}")
            raise InputError("The sides have no case in common. Sweep the same values on each.")
        self._compared = len(pairs)
        needed = fewest_pairs(self._share(self._alpha))
        if self._gate and (self.options.processes or needed) < needed:
            raise InputError(
                f"With --processes {self.options.processes} this gate could never trip: a verdict "
                f"needs at least {needed} processes."
            )
        session.partners = {b: a for a, b in pairs}
        session.check_modules = SharedModuleCheck.of(session)
        # An interpreter's layout of memory can favour its code by a few percent. If each side had
        # its own for many rounds, that would be taken for a difference between the sides.
        session.reuse_imports = all(
            (a.host.interpreter, a.target.origin) == (b.host.interpreter, b.target.origin)
            for a, b in pairs
        )

    def keep(self, session: Session, kept: Collection[PlannedCase]) -> None:
        places = dict(zip((i for i, plan in enumerate(session.plans) if plan in kept), count()))
        pairs = (pair for pair in self._pairs if places.keys() & pair)
        self._pairs = [
            (None if a is None else places[a], None if b is None else places[b]) for a, b in pairs
        ]
        super().keep(session, kept)

    def groups(self, plans: list[PlannedCase]) -> list[tuple[PlannedCase, PlannedCase]]:
        return [(plans[a], plans[b]) for a, b in self._pairs if a is not None and b is not None]

    def measure(self, session: Session) -> None:
        plans = session.plans
        pairs = self.groups(plans)
        budget = Budget.of(
            self.options.max_time,
            len(pairs) or 1,
            _ONE_PAIR_SECONDS,
            len(plans) / (len(plans) + session.elsewhere),
        )

        may_go_on = self._gate and not (budget.strict or self.options.processes)
        self._alpha, extended = self._alpha / (2 if may_go_on else 1), 0

        def rule(rounds: int, most: int) -> str | None:
            nonlocal extended
            both = [(a.case, b.case) for a, b in pairs if len(live([a, b])) == 2]
            self._count_clocks(both)
            if rounds and not both:
                return "nothing to compare"
            if (alpha := _EARLY_ALPHA.get(rounds)) and all(
                verdicts.settled(self._all_ratios(a, b, alpha), self._criteria.threshold_for(a))
                for a, b in both
            ):
                self._alpha = alpha
                return "settled"
            # Two more than the fewest, so that one odd round can't hide all.
            enough = 0 if budget.strict else fewest_pairs(self._share(self._alpha)) + 2
            if rounds < max(most, enough, extended):
                return None
            if may_go_on and not extended and self._suspects_slowdown(both):
                extended = _EXTRA_TIME * rounds
                return None
            return "time"

        seconds = budget.visit_seconds(len(plans), _VISIT_SECONDS)
        repeat_rounds(session, plans, self.options, budget, seconds, rule)

    def _count_clocks(self, pairs: list[tuple[Case, Case]]) -> None:
        counts = (len(verdicts.other_clock(pair, self._criteria)) for pair in pairs)
        self._clocks = max(counts, default=0)

    def _suspects_slowdown(self, pairs: list[tuple[Case, Case]]) -> bool:
        def slower(alpha: float) -> bool:
            return any(
                verdicts.verdict(ratio, self._criteria.threshold_for(a)) == "slower"
                for a, b in pairs
                for ratio in self._all_ratios(a, b, alpha)
            )

        return slower(_SUSPICION_ALPHA) and not slower(self._alpha)

    def conclude(self, result: Result, plans: list[PlannedCase]) -> None:
        cases = result.cases
        for case in cases:  # Pairing cancels what these warn of.
            case.notices = [each for each in case.notices if each.kind not in BETWEEN_PROCESSES]
        self._count_clocks([(a.case, b.case) for a, b in self.groups(plans)])
        too_little = f"a verdict needs at least {fewest_pairs(self._share(self._alpha))} processes"
        for a, b in self._pairs:
            name = cases[next(index for index in (b, a) if index is not None)].name
            comparison = verdicts.begin(name, cases, a, b, self._criteria)
            if a is None or b is None or comparison.reason:
                result.comparisons.append(comparison)
                continue
            comparison.metric = common_metric(both := [cases[a], cases[b]])
            verdicts.judge(comparison, self._ratios(cases[a], cases[b], self._alpha), too_little)
            ratio = partial(self._other_ratio, cases[a], cases[b], self._alpha)
            result.comparisons += verdicts.with_others(
                comparison, both, self._criteria, ratio, too_little
            )
        if any(each.ratio and each.verdict == "inconclusive" for each in result.comparisons):
            result.notes.append(
                "Inconclusive means that the data shows neither a change nor its absence. "
                "Try more time, or a larger threshold."
            )

    def _share(self, alpha: float) -> float:
        """The part of an error rate that falls to one figure of one pair."""
        return alpha / (
            self._compared * (len(self._criteria.figures) + len(self._memory) + self._clocks)
        )

    @property
    def _memory(self) -> tuple[str, ...]:
        return self._criteria.memory if self.options.memory else ()

    def _all_ratios(self, a: Case, b: Case, alpha: float) -> list[Estimate]:
        metrics = *verdicts.other_clock([a, b], self._criteria), *self._memory
        others = (self._other_ratio(a, b, alpha, metric) for metric in metrics)
        return [*self._ratios(a, b, alpha).values(), *filter(None, others)]

    def _other_ratio(self, a: Case, b: Case, alpha: float, metric: str) -> Estimate | None:
        sizes = side_by_side([a.by_round(metric), b.by_round(metric)]).clip(
            verdicts.LEAST_BYTES * (metric in MEMORY_METRICS)
        )
        return paired_ratio(sizes[:, 0], sizes[:, 1], self._share(alpha)) if len(sizes) else None

    def _ratios(self, a: Case, b: Case, alpha: float) -> dict[Figure, Estimate]:
        metric = common_metric([a, b])
        times = {
            figure: side_by_side([a.by_round(metric, figure), b.by_round(metric, figure)])
            for figure in self._criteria.figures_for([a, b])
        }
        share = self._share(alpha)
        return {name: paired_ratio(t[:, 0], t[:, 1], share) for name, t in times.items() if len(t)}


def _pairs(cases: list[Case]) -> Iterator[tuple[int | None, int | None]]:
    """Match by benchmark and by swept parameters. Outside suites, a lone A meets every case."""
    first = {index: case for index, case in enumerate(cases) if case.side == "A"}
    taken: dict[tuple[str, str, str], set[Value]] = defaultdict(set)
    # A file's only fixture has no benchmark's name, but may be one of several on another side.
    named = {case.benchmark for case in cases}
    names = {case: case.benchmark or case.fixture * (case.fixture in named) for case in cases}
    for case in cases:
        if case.side == "A" or case.benchmark:
            for name, value in case.params.items():
                taken[case.side, names[case], name].add(value)
    swept = dict.fromkeys(key[1:] for key, values in taken.items() if len(values) > 1)

    def key(case: Case) -> tuple[object, ...]:
        if len(first) == 1 and not all(names.values()):
            return ()
        return names[case], *(case.params.get(n) for owner, n in swept if owner == names[case])

    partners = {key(case): index for index, case in first.items()}
    pairs = [(partners.get(key(case)), b) for b, case in enumerate(cases) if b not in first]
    yield from pairs
    yield from ((a, None) for a in sorted(first.keys() - {a for a, _ in pairs}))
