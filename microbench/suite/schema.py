"""The keys of a suite file. docs/suites.md describes them."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

Texts = str | list[str]


class Kernel(Struct):
    """A [benchmark.kernel] table: the options of `microbench kernel`."""

    files: str | Annotated[list[str], Meta(min_length=1)]
    global_size: Any = field(name="global")
    local: Any = None
    defines: dict[str, Any] = {}
    args: dict[str, Any] = {}
    types: dict[str, str] = {}
    kernel: Texts = []
    include: Texts = []
    build_options: Texts = []
    where: Texts = []
    pad: bool = False
    cold: bool = False
    bytes: str | float | None = None
    operations: str | float | None = None
    verify: bool = True
    expect: dict[str, str] = {}
    reference: str | None = None
    reference_global: str | int | None = None
    outputs: Texts = []
    job_defines: Texts = []
    rtol: float | None = None
    atol: float | None = None
    budget: int | None = None


class Benchmark(Struct):
    """A [[benchmark]] table."""

    name: str = ""
    fixture: str = ""
    params: dict[str, Any] = {}
    kernel: dict[str, Any] | None = None
    zip: list[list[str]] = []
    threshold: str | int | float | None = None
    options: dict[str, Any] = {}


class SuiteFile(Struct):
    """The top level."""

    benchmark: Annotated[list[dict[str, Any]], Meta(min_length=1)]
    options: dict[str, Any] = {}
    threshold: str | int | float | None = None
    filter: Texts = []
