"""A user's buffers on the host: their first content, and how close an output must be."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microbench.opencl.kernel.launch import BufferArgument
from microbench.opencl.sharing import shared_array

_RTOL = {2: 1e-2, 4: 1e-4, 8: 1e-9}
"""By a float's size: loose enough for sums taken in another order, and for fused multiply-adds."""
_CHUNK = 2**16


def content(data: BufferArgument, seed: int) -> NDArray[Any]:
    """What a buffer holds before a launch. It is the same in every case and process."""
    if data.origin == "zeros":
        return np.zeros(data.length, data.dtype)
    if data.origin == "random":
        key = data.name, data.dtype, data.length, data.span
        return shared_array(
            key, lambda: random(data.name, seed, data.dtype, data.length, data.span)
        )
    return np.ascontiguousarray(np.load(data.origin, mmap_mode="r"), data.dtype)


def random(
    name: str, seed: int, dtype: str, length: int, span: tuple[float, float] | None
) -> NDArray[Any]:
    """Uniform values from the span's start to just below its end, different for each name."""
    rng, kind = np.random.default_rng([seed, zlib.crc32(name.encode())]), np.dtype(dtype)
    if kind.kind != "f":
        low, high = span or (0, min(256, np.iinfo(kind).max + 1))
        return np.asarray(rng.integers(int(low), int(high), length, kind))
    values = rng.random(length, np.float64 if kind.itemsize == 8 else np.float32)
    return (values * (span[1] - span[0]) + span[0] if span else values).astype(kind, copy=False)


def difference(
    name: str, got: NDArray[Any], expected: NDArray[Any], rtol: float | None, atol: float | None
) -> str | None:
    """What is wrong with a flat output, if anything. NaN matches only NaN."""
    if got.dtype.kind == "f":
        rtol = _RTOL[got.itemsize] if rtol is None else rtol
        atol = rtol * _typical_size(expected) / 10 if atol is None else atol
    first, count = 0, 0
    for start in range(0, len(got), _CHUNK):  # In pieces that stay in cache.
        ours, theirs = got[start : start + _CHUNK], expected[start : start + _CHUNK]
        same = ours == theirs
        if (rtol or atol or got.dtype.kind == "f") and not same.all():
            wide = np.promote_types(got.dtype, np.float32)
            ours, theirs = ours.astype(wide, copy=False), theirs.astype(wide, copy=False)
            with np.errstate(all="ignore"):
                same = np.isclose(ours, theirs, rtol or 0, atol or 0, equal_nan=True)
        if wrong := len(same) - np.count_nonzero(same):
            first, count = first if count else start + int(same.argmin()), count + int(wrong)
    if not count:
        return None
    tolerance = f", with --rtol {rtol or 0:g} and --atol {atol or 0:.3g}" if rtol or atol else ""
    return (
        f"{name}[{first}] is {got[first]!s}, not {expected[first]!s} "
        f"({count:,} of {len(got):,} differ{tolerance})"
    )


def _typical_size(values: NDArray[Any]) -> float:
    """The scale for the absolute tolerance, so that tiny outputs are not all taken as equal."""
    sizes = np.abs(values[:: len(values) // 10_007 | 1].astype(np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.median(sizes)) if len(sizes) else 0.0
