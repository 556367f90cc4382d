"""What the parent and its workers say to each other."""

import pickle
import struct
from array import array
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from microbench.fixture.device import Device
from microbench.fixture.parameters import Parameter, Value
from microbench.fixture.remarks import Clocks, Remarks

Imports: TypeAlias = dict[str, tuple[str, int]]
"""The SHA-256 and the time of modification that some files had when imported, by path."""

HEADER = struct.Struct("!Q")
BEAT_SECONDS = 0.25
"""How often a busy worker shows progress: seldom enough that a default visit has no beat."""
SLOW_IMPORT_SECONDS = 0.5
"""Of CPU time. numpy and a driver's binding together stay under it; JAX and PyTorch do not."""


def frame(message: object) -> bytes:
    """A message, after its length."""
    body = pickle.dumps(message, protocol=5)
    return HEADER.pack(len(body)) + body


@dataclass(frozen=True)
class Call:
    """Asks a worker to call `module:function`. Names, since the parent must not import drivers."""

    function: str
    arguments: tuple[Any, ...] = ()


FORK = "fork"
"""A call that comes with a socket and a pipe for a new worker, and is answered with its pid. Its
arguments are the pids of earlier ones that have exited."""


@dataclass(frozen=True)
class Progress:
    """The worker is alive and in this phase."""

    phase: str


@dataclass(frozen=True)
class Failure:
    """A call that gave no answer."""

    status: Literal["skipped", "wrong", "failed", "crashed", "timeout"]
    reason: str
    harmless: bool = False
    """The worker can be trusted to go on."""
    bad_input: bool = False
    lacked_threads: bool = False
    """It is a fork of the parent, and waited for a thread that only the parent has."""


@dataclass(frozen=True)
class Target:
    """Where a worker finds a fixture class or a function: in a module, in a file, or pickled."""

    name: str
    module: str | None = None
    file: str | None = None
    pickled: bytes | None = field(default=None, repr=False)
    folder: str | None = None
    """Where to look first for `module`."""
    held: int | None = None
    """The id of an object in the parent, whose workers must then be forks of it."""
    arguments: tuple[Hashable, ...] | None = None
    """Where given, the name is of a function that makes the class from these."""
    preamble: str = ""
    """Where it has no file, the source that loading it will run."""
    visitor: str = "microbench.worker.visit:visit"
    """The function that makes its visits."""

    @property
    def is_named_in_module(self) -> bool:
        """Whether importing its module or file is all that it takes to have it."""
        return bool(self.module or self.file) and self.arguments is None

    @property
    def origin(self) -> tuple[object, ...]:
        """Equal for the classes that one import brings."""
        return self.module, self.file, self.pickled, self.folder, self.held, self.arguments


@dataclass(frozen=True)
class Imported:
    """A template's answer once it has imported a fixture."""

    forkable: bool
    """The import left no thread, open file, shared memory or child process."""
    cpu_seconds: float
    only_libraries: bool = False
    """It stopped after the slow imports that the module begins with."""


@dataclass(frozen=True)
class Description:
    """What the parent knows of a fixture class."""

    name: str
    doc: str
    parameters: dict[str, Parameter]
    runs_on: str | None
    """Its back end's name."""
    shares_process: bool
    needs_fresh_interpreter: bool
    may_batch: bool
    """Its iterations can follow each other with no untimed step in between."""
    ranked_on: str
    iteration_name: str
    units: dict[str, str]
    python: str
    """The worker's version."""
    file: str | None
    imported: Imports
    """The user's files that its import ran."""
    is_class: bool = True
    """It was written as a fixture, so its parameters must keep clear of the runner's options."""


@dataclass(frozen=True)
class Visit:
    """Asks for one case to be measured in one process. Counts that are None are automatic."""

    target: Target
    fixture: str
    params: dict[str, Value]
    """As the result shows them."""
    payload: Any
    """Where given, the fixture gets this as `payload`, in place of parameters."""
    seed: int
    first: bool
    seconds: float
    iterations: int | None
    warmup: int | None
    batch: int | None
    settle: float = 0
    """Seconds to run before the warm-up, for work that takes long to reach its steady state."""
    long_seconds: float = 0
    """Where given, the time to sample for. `seconds` then only sets the warm-up."""
    host_only: bool = False
    observers: dict[str, str] = field(default_factory=dict)
    """Plugins to observe it, by name. Its times are then of no use."""
    purpose: Literal["time", "memory", "profile", "energy"] = "time"
    memo: Any = None
    """What the case's first visit left for the others."""
    counted_calls: bool | None = None
    """For a test that counts its own calls: whether to report just those, once that is known."""
    last: bool = True
    """No other visit will follow in this process."""
    copy_pages: bool = False
    """The work touches much of what its template made, so a fork is to copy all that first."""
    may_fork: bool = True
    list_modules: bool = False
    adopters: tuple[tuple[str, str], ...] = ()
    """The library and the class of each back end whose devices the fixture may turn out to use."""
    cold: bool = False
    read_clocks: bool = False


@dataclass(frozen=True)
class Adoption:
    """The device whose work a visit waited for, as a whole."""

    backend: str
    device: Device
    opens_early: bool


@dataclass
class Measurement:
    """The answer to a visit. Samples are per iteration."""

    ranked_on: str
    """The fixture's choice, or "host" where its back end has no device time for such work."""
    remarks: Remarks
    imported: Imports
    """The user's files that the process ran."""
    samples: dict[str, "array[float]"] = field(default_factory=dict)
    batch: int = 1
    warmup: int = 0
    observed: dict[str, float] = field(default_factory=dict)
    seconds: float = 0
    """How long the host samples took."""
    first_call: float | None = None
    contention: list[float] = field(default_factory=list)
    slowed_by_fork: bool = False
    adoption: Adoption | None = None
    off_device: bool = False
    """The process uses a device, but `run` does not."""
    clocks: Clocks | None = None
    must_exit: bool = False
    """Its process, though shared, must serve no other visit."""
    pid: int = 0
    memo: Any = None
    counted_calls: bool | None = None
    profile: bytes = b""
    """In the form of a pstats file."""
    modules: dict[str, str] = field(default_factory=dict)
    """On request, the file of each imported module that is not Python's own."""
