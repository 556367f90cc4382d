"""A card's clocks, throttling and energy, from NVML. They need no root."""

from contextlib import suppress
from functools import cache
from typing import Any

from microbench.extension import Clocks, Sensors

_REASONS = {
    0x02: "an application clock",
    0x04: "the power cap",
    0x08: "a hardware slowdown",
    0x10: "a sync group",
    0x20: "its temperature",
    0x40: "its temperature",
    0x80: "the power brake",
}


class NVML(Sensors):
    """Each reading takes a millisecond or more."""

    def __init__(self, nvml: Any, handle: object) -> None:
        self._nvml, self._handle = nvml, handle

    def clocks(self) -> Clocks:
        nvml, handle = self._nvml, self._handle
        bits = nvml.nvmlDeviceGetCurrentClocksThrottleReasons(handle)
        return Clocks(
            nvml.nvmlDeviceGetClockInfo(handle, nvml.NVML_CLOCK_SM),
            nvml.nvmlDeviceGetClockInfo(handle, nvml.NVML_CLOCK_MEM),
            tuple(dict.fromkeys(words for bit, words in _REASONS.items() if bits & bit)),
        )

    def joules(self) -> float:
        try:
            return float(self._nvml.nvmlDeviceGetTotalEnergyConsumption(self._handle)) / 1000
        except self._nvml.NVMLError:
            raise NotImplementedError from None


@cache
def of_card(card: str) -> NVML | None:
    """Those of the card at a PCI address, if NVML is there and can read its clocks."""
    try:
        import pynvml
    except ImportError:  # As under a --python that lacks it.
        return None
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        if pynvml.nvmlDeviceGetCount() == 1:  # A virtual machine may give it two addresses.
            handle = pynvml.nvmlDeviceGetHandleByIndex(0)
        else:
            handle = pynvml.nvmlDeviceGetHandleByPciBusId(f"{card}.0")
        (sensors := NVML(pynvml, handle)).clocks()
        return sensors
    return None
