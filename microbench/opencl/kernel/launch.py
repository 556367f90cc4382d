"""A user's kernels and launches, as the parent and its workers describe them to each other."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from microbench.extension import Value
from microbench.opencl.kernel.elements import Element
from microbench.opencl.sources import Part, bare_code

Function: TypeAlias = bytes | tuple[str, str]
"""A user's Python function: pickled, or a file and a name in it."""


@dataclass(frozen=True)
class Source:
    """What to compile."""

    parts: tuple[Part, ...]
    defines: tuple[tuple[str, Value], ...]
    include: tuple[str, ...]
    options: tuple[str, ...]
    appendix: str = ""
    """A kernel of ours that was built with it. Keeping it lets later workers reuse that build."""

    def code(self) -> str:
        """Its text and that of its headers, without comments."""
        return bare_code(self.parts, [*map(Path, self.include)], dict(self.defines).values())


@dataclass(frozen=True)
class KernelParameter:
    """One argument of a kernel's signature."""

    name: str
    type: str
    """As the source spells it, without its `*`."""
    space: str
    """global, constant or local for a pointer, image for an image, and empty for a value."""
    const: bool
    element: Element | None = None
    """What the type stands for. Images, samplers and `void` have none."""

    def __str__(self) -> str:
        if self.space == "image":
            return f"{'read_only' if self.const else 'write_only'} {self.type} {self.name}"
        const = "const " if self.const and self.space == "global" else ""
        return f"{self.space} {const}{self.type} {'*' * bool(self.space)}{self.name}".strip()


@dataclass(frozen=True)
class Built:
    """What the compiler made of a source."""

    source: Source
    kernels: dict[str, tuple[KernelParameter, ...]]
    required: dict[str, tuple[int, ...]]
    """Each kernel's reqd_work_group_size, which is empty where it has none."""
    redefined: tuple[str, ...]
    """Defines to which the source gives a value of its own."""
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ScalarArgument:
    """A number, a vector or a struct, passed by value."""

    name: str
    element: Element
    data: bytes


@dataclass(frozen=True, slots=True)
class LocalArgument:
    """Local memory."""

    name: str
    bytes: int


@dataclass(frozen=True, slots=True)
class SamplerArgument:
    """How a kernel reads an image, in the names of OpenCL's constants."""

    name: str
    normalized: bool
    addressing: str
    filter: str


@dataclass(frozen=True, slots=True)
class ImageFormat:
    """An image's sides, width first, and the names of OpenCL's constants for its pixels."""

    shape: tuple[int, ...]
    order: str
    channel: str


@dataclass(frozen=True, slots=True)
class BufferArgument:
    """A buffer or an image, and its content before each launch."""

    name: str
    dtype: np.dtype[Any]
    length: int
    """In values of `dtype`; a vector counts as several, and a struct as one."""
    origin: str
    """random, full, or the path of a .npy file that holds exactly these values."""
    span: tuple[Any, ...] = ()
    """The range of random values, or the one value of a full buffer."""
    image: ImageFormat | None = None
    lanes: int = field(default=1, compare=False)
    """A vector of three has a fourth value as padding, which may hold anything."""
    writable: bool = field(default=True, compare=False)
    constant: bool = field(default=False, compare=False)
    doubted: bool = field(default=False, compare=False)
    """Its length is a guess, and the source does not show that the kernel stays within it."""

    @property
    def bytes(self) -> int:
        """Its size."""
        return self.length * self.dtype.itemsize


Argument: TypeAlias = ScalarArgument | LocalArgument | SamplerArgument | BufferArgument


@dataclass(frozen=True, slots=True)
class Stage:
    """One kernel's launch."""

    kernel: str
    size: tuple[int, ...]
    local: tuple[int, ...] | None
    arguments: tuple[Argument, ...]


@dataclass(frozen=True)
class Expectation:
    """What the outputs must be."""

    expected: dict[str, str | None] = field(default_factory=dict)
    """A .npy file for each buffer to compare, or None for one that must stay as it was."""
    against: str = ""
    """Where those came from, for messages."""
    rtol: float | None = None
    atol: float | None = None
    hint: str = ""
    chosen: bool = False
    """The user said which buffers to compare, so others that change need no remark."""
    function: Function | None = None
    """The user's own check, in place of all that."""


@dataclass(frozen=True)
class Captured:
    """The outputs of one launch."""

    files: dict[str, str | None]
    """As `Expectation.expected`."""
    all_nan: bool


@dataclass(frozen=True, slots=True)
class Launch:
    """Everything that a worker needs in order to run one configuration."""

    source: Source
    stages: tuple[Stage, ...]
    work: dict[str, float]
    cold: bool
    check: Expectation | None = None

    @property
    def arguments(self) -> list[Argument]:
        """Those of every stage."""
        return [argument for stage in self.stages for argument in stage.arguments]

    @property
    def data(self) -> dict[str, BufferArgument]:
        """The buffers and images by name."""
        return {each.name: each for each in self.arguments if isinstance(each, BufferArgument)}

    @property
    def passed_on(self) -> set[str]:
        """The buffers that one stage can write and a later one takes."""
        taken = [{each.name for each in stage.arguments} for stage in self.stages]
        writable = (name for name, data in self.data.items() if data.writable)
        return {name for name in writable if sum(name in names for names in taken) > 1}

    @property
    def stage_names(self) -> list[str]:
        """The metric that holds each stage's time, where there are several."""
        return [f"stage {at} {stage.kernel}" for at, stage in enumerate(self.stages, start=1)]
