"""The kind of worker that a case needs."""

from dataclasses import dataclass
from typing import cast

from microbench.plan.options import Options
from microbench.worker.device import Device


@dataclass(frozen=True)
class Host:
    """Cases share a worker only where all of this is equal."""

    python: str | None = None
    env: tuple[tuple[str, str], ...] = ()
    cpus: tuple[int, ...] = ()
    niceness: int | None = None
    device: Device | None = None
    scope: str | None = None
    """A fixture's file: two checkouts have modules of the same names, and must not meet."""

    @classmethod
    def of(cls, options: Options, scope: str | None = None) -> "Host":
        """The worker that these options ask for, with no device yet."""
        return cls(
            python=options.python,
            env=tuple(sorted((options.env or {}).items())),
            cpus=cast(tuple[int, ...], options.affinity or ()),
            niceness=cast(int | None, options.priority),
            scope=scope,
        )
