"""Starting workers: fresh interpreters, the imports that they hold, and forks of those."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

from microbench.engine.worker import START_SECONDS, Worker, call_all
from microbench.plan.host import Host, Interpreter
from microbench.worker.protocol import Call, Imported, Target

_SLOW_IMPORT_SECONDS = 0.5
"""Of CPU time. numpy and a driver's binding together stay under it; JAX and PyTorch do not."""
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

    def worth_keeping(self, need: Need) -> bool:
        """Whether it should serve another round, to save importing again."""
        cost = self.imported.cpu_seconds if self.imported and self.source.usable else 0
        young = monotonic() - self.born < (1 + _SERVICE) * cost
        return young and (need.in_driver or cost > _SLOW_IMPORT_SECONDS)

    def close(self) -> None:
        """End it, with every worker that came from it."""
        try:
            self.source.close()
        finally:
            self.keeper.close()


def new_template(need: Need) -> Template:
    """An interpreter that is starting. `prepare` waits for it."""
    keeper = Worker(None if need.is_held else need.host.interpreter)
    return Template(keeper, keeper)


def prepare(starting: Sequence[tuple[Template, Need]]) -> list[str]:
    """Configure new templates and import their fixtures, all at once. Returns any refusals."""
    call_all([(each.keeper, _configuration(need.host.interpreter)) for each, need in starting])
    refusals = [text for each, _ in starting if each.keeper.usable for text in each.keeper.answer]
    importing = [(each, need) for each, need in starting if need.target and need.may_fork]
    for template, _ in importing:
        template.source = Worker(template.keeper)
    call_all(
        [(t.source, Call("microbench.worker.template:prepare", (n.target,))) for t, n in importing],
        max((need.timeout for _, need in importing), default=0),
    )
    for template, _ in importing:
        if template.source.usable:
            template.imported, template.output = template.source.answer, template.source.output
    return refusals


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
