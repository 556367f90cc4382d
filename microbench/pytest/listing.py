"""What a worker tells the parent of a pytest suite. The parent does not import pytest."""

from dataclasses import dataclass

from microbench.fixture.parameters import Value
from microbench.worker.protocol import Imports


@dataclass(frozen=True)
class Test:
    """One benchmark."""

    name: str
    file: str
    params: dict[str, Value]
    family: str
    """Its marker's group, or else its function, whose cases may give themselves one."""
    shared_fixtures: str
    """Equal for the tests that one setting-up of shared fixtures can serve."""


@dataclass(frozen=True)
class Broken:
    """A file or a class that could not be collected."""

    name: str
    file: str
    reason: str


@dataclass(frozen=True)
class Listing:
    """What collection found."""

    tests: list[Test]
    broken: list[Broken]
    files: list[str]
    """Those of the tests, and each conftest.py."""
    imported: Imports
    ignored_options: list[str]
    python: str
