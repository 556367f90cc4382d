"""Like with like: whatever is compared, ranked or fitted gets one batch and one clock."""

from collections.abc import Iterable, Iterator

import numpy as np

from microbench.analysis.rounds import common_metric
from microbench.plan.planned import PlannedCase

_ROUND_ALLOWANCE = 0.3e9
"""Nanoseconds that one sample of each case in a group may take together, however short a visit."""


def merged(groups: Iterable[Iterable[PlannedCase]]) -> list[list[PlannedCase]]:
    """The same cases, with groups that overlap joined into one."""
    homes: dict[PlannedCase, list[PlannedCase]] = {}
    for group in groups:
        parts = {id(home): home for plan in group if (home := homes.setdefault(plan, [plan]))}
        largest, *others = sorted(parts.values(), key=len, reverse=True)
        for other in others:
            largest += other
            homes |= dict.fromkeys(other, largest)
    return list({id(home): home for home in homes.values()}.values())


def agree_beforehand(group: list[PlannedCase]) -> None:
    """Settle what is known before any visit: a batch that was given, or that some can't have."""
    given = {plan.options.batch for plan in group if plan.options.batch}
    if len(given) == 1 or not (given or all(plan.may_batch for plan in group)):
        for plan in group:
            plan.batch = plan.batch or max(given, default=1)


def agree(group: list[PlannedCase], seconds: float) -> Iterator[PlannedCase]:
    """Settle what first visits have shown, and yield the cases that this changes.

    The batch is the largest that any case needs. Where the slowest could not afford that, each
    keeps its own, and the group is judged on means, which do not depend on the batch.
    """
    seen = [plan for plan in group if plan.case.status == "ok" and plan.case.processes]
    if seen and common_metric([plan.case for plan in seen]) == "host":
        for plan in seen:
            if (own := plan.case.ranked_on) != "host":
                plan.case.ranked_on = "host"
                plan.case.warn("host-in-common", metric=own)
                yield plan
    seen = [plan for plan in seen if not (plan.screening or plan.case.stopped == "dropped")]
    if {plan.counted_calls for plan in seen} >= {True, False}:  # Cold calls against warm ones.
        for plan in seen:
            plan.counted_calls, plan.case.processes = True, []
            yield plan
        return
    batches = {plan.case.batch for plan in seen}
    if len(batches) < 2 or any(plan.options.batch or _keeps_its_batch(plan) for plan in seen):
        return
    cost = max(batches) * sum(np.mean(plan.case.processes[-1].samples["host"]) for plan in seen)
    if cost <= max(_ROUND_ALLOWANCE, 2e9 * seconds * len(seen)):
        for plan in seen:
            # A lone first visit goes too, even at the right batch, so that rounds stay paired.
            if plan.case.batch != max(batches) or len(plan.case.processes) == 1:
                plan.batch, plan.case.processes = max(batches), []
                yield plan


def _keeps_its_batch(plan: PlannedCase) -> bool:
    """A pytest benchmark that counts its own calls may ignore the batch that it is given."""
    return plan.batch not in (None, plan.case.batch)
