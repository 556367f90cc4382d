"""What the jobs of one run share, and who is watching it."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from microbench.engine.devices import choose
from microbench.engine.pool import Pool
from microbench.engine.scratch import scratch_folder
from microbench.engine.templates import Need
from microbench.errors import InputError, LoadError
from microbench.plan.host import Host, Interpreter
from microbench.plan.options import Options
from microbench.plan.secrets import Secrets
from microbench.plugins.registry import Registry
from microbench.worker.checkout import CHECKOUT
from microbench.worker.loading import held
from microbench.worker.protocol import Call, Description, Failure, Imports, Target

K = TypeVar("K")
Listener = Callable[[str, float], None]
"""Hears of progress between visits: what is going on, and the share of it that is done."""

_tokens: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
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
    on_exit: ExitStack = field(default_factory=ExitStack)
    _answers: dict[tuple[Call, Interpreter], Any] = field(default_factory=dict)
    _hosts: dict[object, list[Host]] = field(default_factory=dict)

    @property
    def scratch(self) -> Path:
        """A folder that workers can read, and that is removed after the run."""
        return self.pool.scratch

    def predating(self, files: Imports) -> dict[str, str]:
        """The hashes of those imported files that were there before the run, not made by it."""
        return {file: digest for file, (digest, made) in files.items() if made < self.started}

    def share_with_forks(self, thing: object) -> str:
        """Let forks find an object during this run. Returns text that stands for it in a result."""
        held[id(thing)] = thing
        self.on_exit.callback(held.pop, id(thing), None)
        try:
            return _tokens.setdefault(thing, uuid.uuid4().hex)
        except TypeError:  # It can't be told again, so its run can't be resumed.
            return uuid.uuid4().hex

    def describe(self, name: str, target: Target, options: Options) -> Description:
        """Inspect a fixture in a worker."""
        description: Description = self.inspect(name, target, options, description_call(target))
        return description

    def inspect(self, name: str, target: Target, options: Options, call: Call) -> Any:
        """The answer to a call that changes nothing, from a worker that has loaded a target."""
        if (key := (call, Interpreter.of(options))) not in self._answers:
            need = Need(Host(Interpreter.of(options)), target, timeout=options.timeout)
            self._answers[key] = self.pool.ask_template(need, call)
        if isinstance(answer := self._answers[key], Failure):
            raise (InputError if answer.bad_input else LoadError)(
                f"Can't load {name}: {answer.reason}"
            )
        return answer

    def forget_imports(self, under: Path) -> None:
        """Start afresh on a folder, whose files have been changed on purpose."""
        self._answers = {
            (call, interpreter): answer
            for (call, interpreter), answer in self._answers.items()
            if dict(interpreter.env).get(CHECKOUT) != str(under)
        }
        self.sources = {f: h for f, h in self.sources.items() if not Path(f).is_relative_to(under)}
        self.pool.retire_all()
        self.started = time.time_ns()

    def hosts(self, options: Options, backend: str | None, via: Target | None = None) -> list[Host]:
        """A host for each working device that the options ask for; one where there is no back end.

        `via` is a fixture whose import touches no driver, and so can be reused for the probe.
        """
        plain = Host(Interpreter.of(options))
        if backend is None:
            return self._plain_hosts(options, plain)
        if (key := (plain, backend, options.device)) not in self._hosts:
            devices = choose(self.pool, self.registry, backend, Need(plain, via), options.device)
            reference, confined = (
                self.registry.backends[backend],
                self.registry.backend(backend).confined_to,
            )
            self._hosts[key] = [
                Host(Interpreter.of(options.updated({"env": confined(each)})), each, reference)
                for each in devices
            ]
        return self._hosts[key]

    def _plain_hosts(self, options: Options, plain: Host) -> list[Host]:
        """Plain code is steered to a device only by a `--device` that names its back end."""
        name, _ = self.registry.split_device(str(options.device or "").split(",")[0])
        if not (name and self.registry.backend(name).library):
            return [plain]
        first, *others = self.hosts(options, name)
        if others:
            raise InputError("Plain code takes one --device. To compare several, use `ab`.")
        return [Host(first.interpreter)]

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
    with scratch_folder() as scratch, Pool(scratch) as pool:
        token = _current.set(workspace := Workspace(pool, Registry()))
        try:
            with workspace.on_exit:
                yield workspace
        finally:
            _current.reset(token)
