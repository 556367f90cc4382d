"""A GPU on the made-up clock, behind the C interfaces of CUDA's driver and of CUPTI.

`start` and `launch` are what a library such as PyTorch would do with it.
"""

import ctypes
import os
import struct
import time
from collections import defaultdict
from types import SimpleNamespace

import made_up_clock as clock

LAUNCH, WAIT = 2000, 1000
"""The host's nanoseconds."""
WORD = ctypes.c_uint64
state = SimpleNamespace(owner=None, current=0, error=0, kinds=set(), busy=0, throttles=False)
free_at, records, names, calls = defaultdict(int), [], {}, []


def start():
    assert state.owner in (None, os.getpid()), "a fork can't use its parent's device"
    if not state.owner:
        state.held = os.open(__file__, os.O_RDONLY)  # As the driver holds its device open.
    state.owner, state.current = os.getpid(), 7


def is_throttled():
    return state.throttles and state.busy > 0.3e9


def launch(nanoseconds, stream=0, name=b"_Z4workIfEvv", kind=10, value=0):
    assert state.owner == os.getpid()
    clock.spend(LAUNCH + 3000 * bool(state.kinds))
    begin, nanoseconds = max(clock.now, free_at[stream]), nanoseconds * (4 + is_throttled()) // 4
    free_at[stream], state.busy = begin + nanoseconds, state.busy + nanoseconds
    if kind in state.kinds:
        text = ctypes.addressof(names.setdefault(name, ctypes.create_string_buffer(name)))
        records.append(struct.pack("=II8xQQ72xQ", kind, value, begin, free_at[stream], text))


def synchronise(*_):
    clock.spend(max([clock.now, *free_at.values()]) - clock.now + WAIT)
    return state.error


def put(address, value, kind=ctypes.c_int):
    kind.from_address(address).value = value


def flush(*_):
    if records:
        address, size, most = WORD(), WORD(), WORD()
        lend = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(state.callbacks[0])
        lend(*map(ctypes.addressof, (address, size, most)))
        ctypes.memmove(address.value, data := b"".join(records), len(data))
        records.clear()
        ctypes.CFUNCTYPE(None, *[WORD] * 5)(state.callbacks[1])(0, 0, address, size, len(data))


def next_record(buffer, used, at, *_):
    current = WORD.from_address(at).value
    put(at, following := current + 112 if current else buffer, WORD)
    return 12 * (following >= buffer + used)


def probe_answer(to, *_):
    time.sleep(0.002)
    put(to, 2_000_000, WORD)


ERROR = ctypes.create_string_buffer(b"CUDA_ERROR_ILLEGAL_ADDRESS")
FUNCTIONS = {
    "cuCtxSynchronize": synchronise,
    "cuCtxGetCurrent": lambda to, *_: put(to, state.current, WORD) if state.owner else 3,
    "cuDeviceGetCount": lambda to, *_: put(to, 1),
    "cuDriverGetVersion": lambda to, *_: put(to, 13000),
    "cuDeviceGetName": lambda to, *_: ctypes.memmove(to, b"Made-up GPU", 11) and 0,
    "cuDeviceGetAttribute": lambda to, which, *_: put(to, {33: 0x3B, 38: 2**20}.get(which, 0)),
    "cuDevicePrimaryCtxGetState": lambda _, __, to, *___: put(to, bool(state.owner)),
    "cuDevicePrimaryCtxRetain": lambda to, *_: start() or put(to, 7, WORD),
    "cuMemsetD8_v2": lambda _, value, size, *__: launch(size, kind=2, value=value),
    "cuMemsetD32_v2": lambda _, value, *__: launch(800, kind=2, value=value),
    "cuMemcpyDtoH_v2": probe_answer,
    "cuGetErrorName": lambda _, to, *__: put(to, ctypes.addressof(ERROR), WORD),
    "cuptiSubscribe": lambda *_: 39 * (os.environ.get("GPU_CUPTI") == "in use"),
    "cuptiActivityRegisterCallbacks": lambda *two: setattr(state, "callbacks", two),
    "cuptiActivityEnable": lambda kind, *_: state.kinds.add(kind & 0xFF),
    "cuptiActivityDisable": lambda kind, *_: state.kinds.discard(kind & 0xFF),
    "cuptiActivityFlushAll": flush,
    "cuptiActivityGetNextRecord": next_record,
}


class Library:
    """Any other function succeeds, and does nothing. Each is a real C function pointer."""

    def __getattr__(self, name):
        def function(*words):
            calls.append(name)
            return FUNCTIONS.get(name, lambda *_: 0)(*words) or 0

        code = ctypes.CFUNCTYPE(ctypes.c_int, *[WORD] * 5)(function)
        bare = ctypes.cast(code, ctypes.CFUNCTYPE(ctypes.c_int))
        bare.argtypes, bare.kept = None, code
        setattr(self, name, bare)
        return bare


LIBRARY = Library()
