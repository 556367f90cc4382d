"""What the parent and its workers say to each other."""

import pickle
import struct
from array import array
from dataclasses import dataclass, field
from typing import Any, Literal

from microbench.fixture.base import Remarks
from microbench.fixture.parameters import Parameter, Value

HEADER = struct.Struct("!Q")
WORKER_MARK = "MICROBENCH_WORKER"
"""A variable that a worker's descendants inherit, by which they are found and ended."""

BEAT_SECONDS = 0.25
"""How often a busy worker shows progress: seldom enough that a default visit has no beat."""


def frame(message: object) -> bytes:
    """A message, after its length."""
    body = pickle.dumps(message, protocol=5)
    return HEADER.pack(len(body)) + body


@dataclass(frozen=True)
class Call:
    """Asks a worker to call `module:function`. Names, since the parent must not import drivers."""

    function: str
    arguments: tuple[Any, ...] = ()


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


@dataclass(frozen=True)
class Target:
    """Where a worker finds a fixture class: in a module, in a file, or pickled by value."""

    name: str
    module: str | None = None
    file: str | None = None
    pickled: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Description:
    """What the parent knows of a fixture class."""

    name: str
    doc: str
    parameters: dict[str, Parameter]
    needs_device: bool
    ranked_on: str
    iteration_name: str
    units: dict[str, str]
    files: tuple[str, ...]


@dataclass(frozen=True)
class Visit:
    """Asks for one case to be measured in one process. Counts that are None are automatic."""

    target: Target
    fixture: str
    params: dict[str, Value]
    """As the result shows them."""
    payload: Any
    """Where given, the fixture gets this as `_payload`, in place of parameters."""
    seed: int
    first: bool
    seconds: float
    iterations: int | None
    warmup: int | None
    batch: int | None
    observers: tuple[str, ...]


@dataclass(frozen=True)
class Visited:
    """The answer to a visit. Samples are per iteration."""

    samples: dict[str, "array[float]"]
    batch: int
    warmup: int
    remarks: Remarks
    observed: dict[str, float]
