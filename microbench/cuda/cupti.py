"""CUPTI's records of what ran on the devices.

It uses the copy of CUPTI that the process has already loaded, or the one that came with its CUDA
libraries. A binding such as cupti-python is tied to one release, and would replace PyTorch's.
"""

import ctypes
import re
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from microbench.cuda import driver
from microbench.cuda.records import Record
from microbench.extension import NoDeviceTime

_COPY, _FILL, _KERNEL, _PEER_COPY = _KINDS = 1, 2, 10, 22
_KNOWN_RELEASES = range(11, 14)
"""In all of these, each kind of record has its value, start and end, or its name, as below."""
_HEAD, _NAME_AT = struct.Struct("=II8xQQ"), 104
_BUFFER_BYTES = 2**20
_HAS_SUBSCRIBER = 39
_DIRECTIONS = {1: "copy to the device", 2: "copy to the host"}

_WORD = ctypes.c_uint64
_Request = ctypes.CFUNCTYPE(None, *[ctypes.POINTER(_WORD)] * 3)
_Completion = ctypes.CFUNCTYPE(None, *[_WORD] * 5)
_ignore = ctypes.CFUNCTYPE(None)(lambda: None)


class Recorder:
    """There is one in a process, since CUPTI keeps its callbacks for good."""

    def __init__(self, path: Path) -> None:
        self._cupti = ctypes.CDLL(str(path))
        self._lent: dict[int, object] = {}
        self._records: list[Record] = []
        self._callbacks = _Request(self._lend), _Completion(self._take_back)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Record inside this block. Launches cost the host microseconds more meanwhile."""
        subscriber = _WORD()  # Only one client can subscribe, which shows whether there is another.
        self._call("cuptiSubscribe", ctypes.byref(subscriber), _ignore, None)
        try:
            self._call("cuptiActivityRegisterCallbacks", *self._callbacks)
            for kind in _KINDS:
                self._call("cuptiActivityEnable", kind)
            yield
        finally:
            for kind in _KINDS:
                self._cupti.cuptiActivityDisable(kind)
            with suppress(NoDeviceTime):
                self.take()
            self._cupti.cuptiUnsubscribe(subscriber)

    def take(self) -> list[Record]:
        """The records since the last call. The devices must be idle."""
        self._call("cuptiActivityFlushAll", 1)
        records, self._records = self._records, []
        return records

    def _call(self, function: str, *arguments: object) -> None:
        if (status := getattr(self._cupti, function)(*arguments)) == _HAS_SUBSCRIBER:
            raise NoDeviceTime("another profiler is using CUPTI")
        if status:
            self._cupti.cuptiGetResultString(status, ctypes.byref(name := ctypes.c_char_p()))
            raise NoDeviceTime(f"{function} gave {(name.value or b'status').decode()} ({status})")

    def _lend(self, address: Any, size: Any, most: Any) -> None:
        buffer = (_WORD * (_BUFFER_BYTES // 8))()
        self._lent[ctypes.addressof(buffer)] = buffer
        address[0], size[0], most[0] = ctypes.addressof(buffer), _BUFFER_BYTES, 0

    def _take_back(self, context: int, stream: int, address: int, size: int, used: int) -> None:
        at, step = _WORD(), self._cupti.cuptiActivityGetNextRecord
        while used and not step(_WORD(address), _WORD(used), ctypes.byref(at)):
            kind, value, start, end = _HEAD.unpack(ctypes.string_at(at.value, _HEAD.size))
            if kind == _KERNEL:
                name = ctypes.c_char_p.from_address(at.value + _NAME_AT).value or b"kernel"
                self._records.append(Record(start, end, _demangled(name)))
            elif kind == _FILL:
                self._records.append(Record(start, end, "fill", value))
            elif kind in (_COPY, _PEER_COPY):
                self._records.append(Record(start, end, _DIRECTIONS.get(value & 0xFF, "copy")))
        self._lent.pop(address, None)


def installed(newest: int) -> list[Path]:
    """The copies that suit a driver for this major release of CUDA, the best first."""
    folders = [each for entry in sys.path for each in Path(entry).glob("nvidia/*/lib")]
    folders += [Path("/usr/local/cuda", each) for each in ("lib64", "extras/CUPTI/lib64")]
    found = {f: int(f.suffix[1:]) for each in folders for f in each.glob("libcupti.so.[0-9][0-9]")}
    return sorted((file for file in found if found[file] <= newest), key=lambda f: -found[f])


@cache
def recorder() -> Recorder:
    """It raises NoDeviceTime where no CUPTI suits the driver."""
    maps = Path("/proc/self/maps").read_text(errors="replace")
    loaded = [Path(each) for each in re.findall(r" (/.*/libcupti[^/]*\.so[.\d]*)$", maps, re.M)]
    if not (path := next(iter(loaded or installed(driver.version() // 1000)), None)):
        raise NoDeviceTime(
            "there is no CUPTI for this driver. Install microbench-cl[cuda], or for CUDA 12, "
            "nvidia-cuda-cupti-cu12"
        )
    if (release := re.search(r"\.so\.(\d\d)\b", path.name)) and int(
        release[1]
    ) not in _KNOWN_RELEASES:
        raise NoDeviceTime(f"the records of {path.name} are not known to this microbench")
    try:
        return Recorder(path)
    except OSError as error:
        raise NoDeviceTime(f"CUPTI did not load: {error}") from None


@cache
def _demangled(name: bytes) -> str:
    with suppress(OSError):
        demangle = getattr(ctypes.CDLL("libstdc++.so.6"), "__cxa_demangle")
        demangle.restype = ctypes.c_char_p
        name = (demangle(name, None, None, None) if name.startswith(b"_Z") else None) or name
    return name.decode(errors="replace").removeprefix("void ")
