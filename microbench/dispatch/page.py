"""A back end's part of the dispatch page."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from microbench.dispatch.rows import Rows
from microbench.result.conclusions import Finding
from microbench.stats.estimate import Estimate


class DispatchPage:
    """Which cases to measure, and which rows they give. docs/backends.md has the contract."""

    launch_fixture: ClassVar[str]
    spin_fixture: ClassVar[str]
    """It takes `duration`, `launches`, `call` and `events`, and gives `kernel` and `overhead`."""
    second_call: ClassVar[tuple[str, str]]
    """The value of `call` to set beside "native", and who calls in that way, in words."""
    launches: ClassVar[Mapping[str, Mapping[str, Any]]]
    """Parameters by the case's name. "single" and "single-" with that value must be among them."""
    libraries: ClassVar[Mapping[str, tuple[str, Mapping[str, Any]]]] = {}
    """Further cases by name: a fixture that may well fail to import, and its parameters."""
    is_default: ClassVar[bool] = False
    """It is tried first where `--device` names no back end."""

    def findings(self, rows: Rows) -> list[Finding]:
        """The rows above the break-evens."""
        raise NotImplementedError

    def advice(self, times: Mapping[str, Estimate]) -> Iterable[str]:
        """What only this back end's users should do, given the rows' figures by key."""
        return ()

    @property
    def callers(self) -> dict[str, str]:
        """Both ways of calling."""
        return dict([("native", "C"), self.second_call])
