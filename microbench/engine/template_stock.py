"""Which template serves each round, and which kinds of worker can't be forked at all."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from microbench.engine.templates import Need, Template, new_template, prepare

_MOST_KEPT = 8
"""Templates that wait for a later round. Each may hold some hundred megabytes."""


class TemplateStock:
    """Each round has templates of its own, so that the layout of memory and the hash seed vary."""

    def __init__(self, warnings: dict[str, None]) -> None:
        self.round = 0
        self.reuse = True
        """Whether a template whose import was slow serves several rounds."""
        self._warnings = warnings
        self._open: set[Template] = set()
        self._assigned: dict[tuple[int, object], Template] = {}
        """The template of each round and kind of need."""
        self._unforkable: set[object] = set()

    @property
    def overfull(self) -> bool:
        """Whether more templates are waiting than memory should be spent on."""
        return len(self._assigned) > _MOST_KEPT

    def forks(self, need: Need) -> bool:
        """Whether such a worker is forked after the import."""
        return need.may_fork and need.kind not in self._unforkable

    def avoid_forking(self, need: Need) -> None:
        """From now on, give each worker of this kind an interpreter of its own."""
        self._unforkable.add(need.kind)
        self._assigned = {key: t for key, t in self._assigned.items() if key[1] != need.kind}

    def existing(self, number: int, need: Need) -> Template | None:
        """The running template that would serve a need in a round."""
        if template := self._assigned.get((number, need.kind)):
            return template
        current = self._assigned.get((self.round, need.kind))
        return current if current and self.reuse and current.worth_keeping(need) else None

    def provide(self, wanted: Sequence[tuple[int, Need]], judge: bool = True) -> list[Template]:
        """A template for each, started if need be. With `judge`, never one that can't be forked."""
        found, starting = [], []
        for number, need in wanted:
            forks = self.forks(need) or not judge
            if not (template := self.existing(number, need) if forks else None):
                self._open.add(template := new_template(need))
                starting.append((template, replace(need, may_fork=forks)))
            if forks:
                self._assigned[number, need.kind] = template
            found.append(template)
        self._warnings |= dict.fromkeys(prepare(starting))
        unsafe = [need for t, need in starting if judge and t.imported and not t.imported.forkable]
        self._unforkable.update(need.kind for need in unsafe)
        return self.provide(wanted) if unsafe else found

    def drop(self, need: Need) -> Template | None:
        """Use this round's template for a need no more."""
        return self._assigned.pop((self.round, need.kind), None)

    def release(self, need: Need) -> None:
        """This round is done with a template. One that is worth keeping passes to the next."""
        template = self.drop(need)
        has_room = self.reuse and len(self._assigned) < _MOST_KEPT
        if template and has_room and template.worth_keeping(need):
            self._assigned.setdefault((self.round + 1, need.kind), template)

    def next_round(self) -> None:
        """Drop all of this round's."""
        self._assigned = {key: t for key, t in self._assigned.items() if key[0] != self.round}
        self.round += 1

    def close_unused(self, in_use: Iterable[Template]) -> None:
        """End those that no round is waiting for, and that have no worker left."""
        for template in self._open - {*self._assigned.values(), *in_use}:
            self._open.remove(template)
            template.close()

    def take_all(self) -> set[Template]:
        """Every open template, for the caller to close."""
        templates, self._open, self._assigned = self._open, set(), {}
        return templates
