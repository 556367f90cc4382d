"""Where a case runs: an interpreter with its settings, and perhaps a device."""

from dataclasses import dataclass
from typing import cast

from microbench.fixture.device import Device
from microbench.plan.options import Options


@dataclass(frozen=True)
class Interpreter:
    """How to start a worker."""

    python: str | None = None
    env: tuple[tuple[str, str], ...] = ()
    cpus: tuple[int, ...] = ()
    niceness: int | None = None

    @classmethod
    def of(cls, options: Options) -> "Interpreter":
        """The one that some options ask for."""
        return cls(
            python=options.python,
            env=tuple(sorted((options.env or {}).items())),
            cpus=cast(tuple[int, ...], options.affinity or ()),
            niceness=cast(int | None, options.priority),
        )


@dataclass(frozen=True)
class Host:
    """The kind of worker that a case needs."""

    interpreter: Interpreter
    device: Device | None = None
    backend: str | None = None
    """The "module:Class" that opens the device."""
