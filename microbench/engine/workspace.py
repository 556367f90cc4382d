"""What the jobs of one run share, and who is watching it."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from microbench.engine.devices import choose
from microbench.engine.pool import Pool
from microbench.engine.templates import Need
from microbench.errors import InputError
from microbench.plan.host import Host, Interpreter
from microbench.plan.options import Options
from microbench.plan.secrets import Secrets
from microbench.plugins.registry import Registry
from microbench.worker.protocol import Call, Description, Failure, Imports, Target

K = TypeVar("K")
Listener = Callable[[str, float], None]
"""Hears of progress between visits: what is going on, and the share of it that is done."""

_current: ContextVar["Workspace | None"] = ContextVar("workspace", default=None)


@dataclass
class Workspace:
    """The workers, plugins and files of one run."""

    pool: Pool
    registry: Registry
    command: str | None = None
    """The command line that asked for the run, if one did."""
    progress: Listener = lambda title, share: None
    seed: int = 0
    sources: dict[str, str] = field(default_factory=dict)
    """The hash of each file that the run depends on."""
    settings: list[Any] = field(default_factory=list)
    """Whatever defines the work but is not among the cases' parameters."""
    data: set[str] = field(default_factory=set)
    """Those of the sources that are not code, and that a fixture may well change."""
    secrets: Secrets = field(default_factory=Secrets)
    started: int = field(default_factory=time.time_ns)
    shared: dict[str, Any] = field(default_factory=dict)
    """Where the jobs of a run can leave things for each other."""
    _descriptions: dict[object, Description] = field(default_factory=dict)
    _hosts: dict[object, list[Host]] = field(default_factory=dict)

    @property
    def scratch(self) -> Path:
        """A folder that workers can read, and that is removed after the run."""
        return self.pool.scratch

    def predating(self, files: Imports) -> dict[str, str]:
        """The hashes of those imported files that were there before the run, not made by it."""
        return {file: digest for file, (digest, made) in files.items() if made < self.started}

    def describe(self, name: str, target: Target, options: Options) -> Description:
        """Inspect a fixture in a worker."""
        interpreter = Interpreter.of(options)
        if (target, interpreter) not in self._descriptions:
            need = Need(Host(interpreter), target, timeout=options.timeout)
            answer = self.pool.ask_template(need, description_call(target))
            if isinstance(answer, Failure):
                raise InputError(f"Can't load {name}: {answer.reason}")
            self._descriptions[target, interpreter] = answer
        return self._descriptions[target, interpreter]

    def hosts(self, options: Options, backend: str | None, via: Target | None = None) -> list[Host]:
        """A host for each working device that the options ask for; one where there is no back end.

        `via` is a fixture whose import touches no driver, and so can be reused for the probe.
        """
        plain = Host(Interpreter.of(options))
        if backend is None:
            return [plain]
        if (key := (plain, backend, options.device)) not in self._hosts:
            devices = choose(self.pool, self.registry, backend, Need(plain, via), options.device)
            reference = self.registry.backends[backend]
            self._hosts[key] = [Host(plain.interpreter, device, reference) for device in devices]
        return self._hosts[key]

    def call_each(
        self,
        host: Host,
        target: Target | None,
        calls: Iterable[tuple[K, Call]],
        timeout: float,
        width: int = 1,
        clean: bool = False,
    ) -> Iterator[tuple[K, Any]]:
        """Make untimed calls in `width` workers that have imported a target and opened a device.

        Each answer, or a Failure, comes with its call's key as soon as it is there. Calls are
        `clean` if they run nothing of a user's; their workers can then go on to time cases.
        """
        return self.pool.map(Need(host, target), calls, timeout, width, clean)


def description_call(target: Target) -> Call:
    """The call that describes a fixture."""
    return Call("microbench.worker.loading:describe", (target,))


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    """The workspace of an enclosing block, or a new one whose workers and files end with this.

    The command line opens one around its call of the Python API, and watches the run through it.
    """
    if workspace := _current.get():
        yield workspace
        return
    with Pool() as pool:
        token = _current.set(workspace := Workspace(pool, Registry()))
        try:
            yield workspace
        finally:
            _current.reset(token)
