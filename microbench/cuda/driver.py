"""The driver's C interface, through ctypes: it must work in any environment that has a driver."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from microbench.extension import Device

LIBRARY = "libcuda.so.1"
MULTIPROCESSORS, COMPUTE_MODE, L2_BYTES, _PCI = 16, 20, 38, (50, 33, 34)
"""Attributes of a device."""


class CUDAError(RuntimeError):
    """A call of the driver failed. After an error in a kernel, all later ones in the process do."""


@cache
def library() -> ctypes.CDLL:
    """The driver. It raises OSError where there is none."""
    return ctypes.CDLL(LIBRARY)


def check(status: int, function: str) -> None:
    """Raise unless a status is success."""
    if status:
        library().cuGetErrorName(status, ctypes.byref(name := ctypes.c_char_p()))
        raise CUDAError(f"{function} gave {(name.value or b'status').decode()} ({status})")


def call(function: str, *arguments: Any) -> None:
    """Call the driver. Whole numbers go as 64-bit words, which suits handles and sizes alike."""
    words = (ctypes.c_void_p(each) if isinstance(each, int) else each for each in arguments)
    check(getattr(library(), function)(*words), function)


def get(function: str, *arguments: Any, kind: Any = ctypes.c_uint64) -> int:
    """Call a function that puts a handle or a number in its first argument."""
    call(function, ctypes.byref(answer := kind()), *arguments)
    return int(answer.value)


def attribute(ordinal: int, which: int) -> int:
    """One of a device's attributes."""
    return get("cuDeviceGetAttribute", which, ordinal, kind=ctypes.c_int)


def device_count() -> int:
    """How many devices this process sees."""
    return get("cuDeviceGetCount", kind=ctypes.c_int)


def version() -> int:
    """The newest CUDA that the driver supports, as 13000 for 13.0."""
    return get("cuDriverGetVersion", kind=ctypes.c_int)


def describe(ordinal: int) -> Device:
    """A device as plain data. Its address is the number of devices, and its UUID."""
    name, uuid = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
    call("cuDeviceGetName", name, len(name), ordinal)
    call("cuDeviceGetUuid_v2", uuid, ordinal)
    return Device(
        index=ordinal,
        name=name.value.decode(errors="replace"),
        kind="gpu",
        platform="CUDA",
        driver=f"{version() // 1000}.{version() % 1000 // 10}",
        compute_units=attribute(ordinal, MULTIPROCESSORS),
        memory=get("cuDeviceTotalMem_v2", ordinal),
        address=(device_count(), int.from_bytes(uuid.raw)),
        card="{:04x}:{:02x}:{:02x}".format(*(attribute(ordinal, each) for each in _PCI)),
    )


def ordinal_of(device: Device) -> int:
    """A device's number in this process, which may see fewer devices than were listed."""
    for ordinal in range(device_count()):
        if describe(ordinal).address[1] == device.address[1]:
            return ordinal
    raise CUDAError(f"{device.name} is not visible; see CUDA_VISIBLE_DEVICES.")


@cache
def primary_context(ordinal: int) -> int:
    """The context that all libraries share on a device. Made if need be, and never released."""
    return get("cuDevicePrimaryCtxRetain", ordinal)


def contexts_in_use() -> dict[int, int]:
    """The device of each context that this process has made, the current one first."""
    if library().cuCtxGetCurrent(ctypes.byref(current := ctypes.c_uint64())):
        return {}  # A library has loaded the driver, and never started it.
    found = {current.value: get("cuCtxGetDevice", kind=ctypes.c_int)} if current.value else {}
    for ordinal in range(device_count()):
        flags, active = ctypes.c_uint(), ctypes.c_int()
        call("cuDevicePrimaryCtxGetState", ordinal, ctypes.byref(flags), ctypes.byref(active))
        found |= {primary_context(ordinal): ordinal} if active.value else {}
    return found


@contextmanager
def inside(context: int) -> Iterator[None]:
    """Make a context current for a while."""
    call("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        library().cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_uint64()))


def load_kernel(ptx: str, name: str) -> int:
    """Have the driver compile some PTX in the current context. Returns a kernel's handle."""
    return get("cuModuleGetFunction", get("cuModuleLoadData", ptx.encode()), name.encode())


def launch(kernel: int, *arguments: int, stream: int = 0) -> None:
    """Launch one thread of a kernel whose parameters are 64-bit words."""
    words = [ctypes.c_uint64(each) for each in arguments]
    pointers = (ctypes.c_void_p * len(words))(*map(ctypes.addressof, words))
    call("cuLaunchKernel", kernel, *[1] * 6, 0, stream, pointers if words else 0, 0)
