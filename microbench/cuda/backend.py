"""The CUDA back end. The parent imports this, which loads no driver."""

import ctypes
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from time import perf_counter_ns
from typing import Any

from microbench.cuda import driver
from microbench.cuda.work import Work
from microbench.extension import Backend, CaseFailed, Device, Diagnosis, Probed, Remarks, Sensors

_NO_DEVICE = 100
_PROBE_NANOSECONDS = 2_000_000
"""A hundred times what launching and waiting add to the host's reading."""


class CUDA(Backend):
    """It works through the driver alone, and so with whatever library a fixture uses."""

    title = "CUDA"
    packages = ("torch", "triton", "jax", "nvidia-cuda-cupti")
    variables = ("CUDA_", "PYTORCH_", "TRITON_", "CUPY_")
    optional = True
    library = driver.LIBRARY
    dispatch_page = "microbench.cuda.dispatch:CUDAPage"

    def devices(self) -> list[Device]:
        try:
            status = driver.library().cuInit(0)
        except OSError:
            return []
        if status == _NO_DEVICE:
            return []
        driver.check(status, "cuInit")
        return [driver.describe(ordinal) for ordinal in range(driver.device_count())]

    def open(self, device: Device, scratch: Path) -> None:
        driver.call("cuInit", 0)
        self._device, self._context = device, driver.primary_context(driver.ordinal_of(device))

    def probe(self, device: Device) -> float | None:
        with driver.inside(self._context):
            kernel = driver.load_kernel(Path(__file__).with_name("probe.ptx").read_text(), "probe")
            out, spun, ratios = driver.get("cuMemAlloc_v2", 8), ctypes.c_uint64(), []
            for _ in range(3):
                start = perf_counter_ns()
                driver.launch(kernel, out, _PROBE_NANOSECONDS)
                driver.call("cuMemcpyDtoH_v2", ctypes.byref(spun), out, 8)
                ratios.append(spun.value / (perf_counter_ns() - start))
                if spun.value < _PROBE_NANOSECONDS:
                    raise CaseFailed("the probe kernel gave a wrong answer")
        return max(ratios)  # Delays only lengthen the host's reading.

    def attach(self, fixture: Any, remarks: Remarks) -> Work:
        driver.call("cuCtxSetCurrent", self._context)
        fixture.device = self._device
        return Work(remarks)

    def adopt(self, remarks: Remarks) -> Work | None:
        return Work(remarks) if driver.contexts_in_use() else None

    def sensors(self, device: Device) -> Sensors | None:
        from microbench.cuda.sensors import of_card

        return of_card(device.card) if device.card else None

    def confined_to(self, device: Device) -> Mapping[str, str]:
        count, number = device.address
        return {"CUDA_VISIBLE_DEVICES": f"GPU-{uuid.UUID(int=number)}"} if count > 1 else {}

    def remedy(self) -> str:
        return "CUDA needs an NVIDIA GPU and its driver; `nvidia-smi` should list it."

    def diagnose(self, probed: list[Probed]) -> Iterable[Diagnosis]:
        from microbench.cuda.cupti import installed

        for major in {int(each.device.driver.partition(".")[0]) for each in probed}:
            if files := installed(major):
                yield Diagnosis("ok", f"CUPTI, for device time: {files[0]}")
            else:
                fix = "pip install microbench-cl[cuda], or nvidia-cuda-cupti-cu12 for CUDA 12"
                yield Diagnosis("warning", "No CUPTI, so CUDA work gets host time alone", fix)
