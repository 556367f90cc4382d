"""Starting workers: fresh interpreters, the imports that they hold, and forks of those."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

from microbench.engine.worker import START_SECONDS, Worker, call_all
from microbench.plan.host import Host, Interpreter
from microbench.worker.protocol import SLOW_IMPORT_SECONDS, Call, Imported, Target

_SERVICE = 3
"""A slow import serves for this many times its cost, so that importing takes a quarter of a run."""


@dataclass(frozen=True)
class Need:
    """A kind of worker."""

    host: Host
    target: Target | None = None
    """The fixture to have imported."""
    may_fork: bool = True
    timeout: float = START_SECONDS
    """For that import."""
    in_driver: bool = False
    """Its time is spent in a driver, which each fork loads anew, and hardly in the interpreter."""

    @property
    def is_held(self) -> bool:
        """Whether its target is an object of this process. Without forking, it runs right here."""
        return bool(self.target and self.target.held)

    @property
    def kind(self) -> tuple[object, ...]:
        """Equal for the needs that one template can meet."""
        return self.host.interpreter, self.target and self.target.origin


@dataclass(eq=False)
class Template:
    """A fresh interpreter that workers are forked from."""

    keeper: Worker
    source: Worker
    """The process to fork: a child of the keeper that has imported a fixture, or the keeper."""
    imported: Imported | None = None
    output: str = ""
    """What the import printed."""
    born: float = field(default_factory=monotonic)
    libraries: Worker | None = None
    """Where those were slow to import, a parent of `source` that holds only them."""
    spare: Worker | None = None
    """It has imported the module too, and so can't be forked. It can still make one visit."""

    @property
    def is_whole(self) -> bool:
        """Whether its forks have the fixture's module."""
        return self.source not in (self.keeper, self.libraries)

    def with_module(self) -> Worker:
        """A worker in which to import the fixture's module, if it has not already."""
        if self.source is self.libraries:
            self.spare = self.spare or Worker(self.source)
        return self.spare or self.source

    def fork(self) -> Worker:
        """A worker for one visit."""
        worker, self.spare = self.spare or Worker(self.source), None
        return worker

    def worth_keeping(self, need: Need) -> bool:
        """Whether it should serve another round, to save importing again."""
        cost = self.imported.cpu_seconds if self.imported and self.source.usable else 0
        young = monotonic() - self.born < (1 + _SERVICE) * cost
        return young and (need.in_driver or cost > SLOW_IMPORT_SECONDS)

    def close(self) -> None:
        """End it, with every worker that came from it."""
        with ExitStack() as stack:
            for worker in filter(None, (self.keeper, self.libraries, self.source, self.spare)):
                stack.callback(worker.close)


def new_template(need: Need) -> Template:
    """An interpreter that is starting. `prepare` waits for it."""
    keeper = Worker(None if need.is_held else need.host.interpreter)
    return Template(keeper, keeper)


def prepare(starting: Sequence[tuple[Template, Need]]) -> list[str]:
    """Configure new templates and import their fixtures, all at once. Returns any refusals."""
    call_all([(each.keeper, _configuration(need.host.interpreter)) for each, need in starting])
    refusals = [text for each, _ in starting if each.keeper.usable for text in each.keeper.answer]
    importing = [(each, need) for each, need in starting if need.target and need.may_fork]
    _import(importing, whole=False)
    staged = [(t, need) for t, need in importing if t.imported and t.imported.only_libraries]
    libraries = [template.imported for template, _ in staged]
    for template, _ in staged:
        template.libraries = template.source
    _import(staged, whole=True)
    for (template, _), first in zip(staged, libraries, strict=True):
        if first and template.libraries and (rest := template.imported):
            if not rest.forkable:
                template.spare, template.source = template.source, template.libraries
            template.imported = Imported(True, first.cpu_seconds + rest.cpu_seconds * rest.forkable)
    return refusals


def _import(templates: Sequence[tuple[Template, Need]], whole: bool) -> None:
    for template, _ in templates:
        template.source = Worker(template.source)
    function = "microbench.worker.template:prepare"
    call_all(
        [(template.source, Call(function, (need.target, whole))) for template, need in templates],
        max((need.timeout for _, need in templates), default=0),
    )
    for template, _ in templates:
        template.imported = template.source.answer if template.source.usable else None
        template.output = f"{template.output}\n{template.source.output}".strip()


def equip(workers: Sequence[tuple[Worker, Need]], scratch: Path) -> None:
    """Have new workers open their devices, and import what their templates did not."""
    opening = "microbench.worker.devices:open_device"
    hosts = ((worker, need.host) for worker, need in workers if need.host.device)
    call_all([(w, Call(opening, (host.backend, host.device, scratch))) for w, host in hosts])
    unforked = [(worker, need) for worker, need in workers if need.target and not need.may_fork]
    call_all(
        [(w, Call("microbench.worker.loading:preload", (need.target,))) for w, need in unforked],
        max((need.timeout for _, need in unforked), default=0),
    )


def _configuration(interpreter: Interpreter) -> Call:
    """The parent's own interpreter gets the parent's path, after any PYTHONPATH from --env."""
    extra = filter(None, dict(interpreter.env).get("PYTHONPATH", "").split(":"))
    path = None if interpreter.python else [*extra, *sys.path]
    return Call("microbench.worker.serve:configure", (path, interpreter.cpus, interpreter.niceness))
