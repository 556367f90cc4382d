"""A device as plain data, which passes between workers and the parent."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Device:
    """One OpenCL device."""

    index: int
    platform_index: int
    index_in_platform: int
    name: str
    kind: str
    """gpu, accelerator, cpu or other."""
    platform: str
    driver: str
    compute_units: int
    memory: int
    clock_ratio: float | None = None
    """Device time over host time for one long kernel; None until probed, or with no stamps."""

    @property
    def title(self) -> str:
        """The device and its driver, for people."""
        return f"{self.name} ({self.platform}, {self.driver})"

    @property
    def compiles_at_launch(self) -> bool:
        """PoCL makes machine code at the first launch of each local size, and caches it."""
        return self.platform == "Portable Computing Language"

    @property
    def clock_is_sound(self) -> bool:
        """Whether its stamps agree with the host's clock."""
        return self.clock_ratio is not None and 0.5 <= self.clock_ratio <= 1.1
