"""A user's kernel and its launch, as the parent and its workers describe them to each other."""

from dataclasses import dataclass, field

from microbench.extension import Value


@dataclass(frozen=True)
class Source:
    """What to compile."""

    file: str
    defines: tuple[tuple[str, Value], ...]
    include: tuple[str, ...]
    options: tuple[str, ...]


@dataclass(frozen=True)
class KernelParameter:
    """One argument of a kernel's signature."""

    name: str
    type: str
    """Without its `*`."""
    space: str
    """global, constant or local for a pointer; empty for a value."""
    const: bool

    def __str__(self) -> str:
        const = "const " if self.const and self.space == "global" else ""
        return f"{self.space} {const}{self.type} {'*' * bool(self.space)}{self.name}".strip()


@dataclass(frozen=True, slots=True)
class ScalarArgument:
    """A value or a vector."""

    name: str
    dtype: str
    data: bytes


@dataclass(frozen=True, slots=True)
class LocalArgument:
    """Local memory."""

    name: str
    bytes: int


@dataclass(frozen=True, slots=True)
class BufferArgument:
    """A buffer and its content before each launch."""

    name: str
    dtype: str
    length: int
    """In values of `dtype`; a vector counts as several."""
    origin: str
    """random, zeros, or the path of a .npy file."""
    span: tuple[float, float] | None = None
    lanes: int = field(default=1, compare=False)
    """A vector of three has a fourth value as padding, which may hold anything."""
    writable: bool = field(default=True, compare=False)
    constant: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Expectation:
    """What the outputs must be."""

    expected: dict[str, str] = field(default_factory=dict)
    """A .npy file for each buffer to compare."""
    against: str = ""
    """Where those came from, for messages."""
    rtol: float | None = None
    atol: float | None = None
    hint: str = ""
    chosen: bool = False
    """The user said which buffers to compare, so others that change need no remark."""


@dataclass(frozen=True, slots=True)
class Launch:
    """Everything that a worker needs in order to run one configuration."""

    source: Source
    kernel: str
    size: tuple[int, ...]
    local: tuple[int, ...] | None
    arguments: tuple[ScalarArgument | LocalArgument | BufferArgument, ...]
    work: dict[str, float]
    cold: bool
    check: Expectation | None = None
    capture: dict[str, str] | None = None
    """Save these buffers, as they are after one launch, to these files."""

    @property
    def data(self) -> dict[str, BufferArgument]:
        """The buffers by name."""
        return {each.name: each for each in self.arguments if isinstance(each, BufferArgument)}
