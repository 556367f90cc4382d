"""The made-up GPU's sensors. It draws 500 W, and its counter moves every 50 ms."""

import time

import made_up_gpu

NVML_CLOCK_SM, NVML_CLOCK_MEM = 1, 2
NVMLError = OSError


def nvmlInit(): ...


def nvmlDeviceGetCount():
    return 2


def nvmlDeviceGetHandleByPciBusId(text):
    assert text == "0000:3b:00.0"


def nvmlDeviceGetCurrentClocksThrottleReasons(handle):
    return 0x4 if made_up_gpu.is_throttled() else 0x1


def nvmlDeviceGetClockInfo(handle, which):
    return 2619 if which == NVML_CLOCK_MEM else 1500 if made_up_gpu.is_throttled() else 1980


def nvmlDeviceGetTotalEnergyConsumption(handle):
    return int(time.monotonic() * 20) * 25_000
