"""A user's buffers on the host: their first content, and how close an output must be."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microbench.opencl.kernel.elements import leaves
from microbench.opencl.kernel.launch import BufferArgument
from microbench.opencl.sharing import shared_array

_RTOL = {2: 1e-2, 4: 1e-4, 8: 1e-9}
"""By a float's size: loose enough for sums taken in another order, and for fused multiply-adds."""
_CHUNK = 2**16


def content(data: BufferArgument, seed: int) -> NDArray[Any]:
    """What a buffer holds before a launch. It is the same in every case and process."""
    if data.origin == "full":
        array = np.zeros(data.length, data.dtype)
        for _, leaf in leaves(array) if data.span[0] else ():
            leaf[...] = data.span[0] if leaf.dtype.kind != "V" else leaf
        return array
    if data.origin == "random":
        key = data.name, data.dtype, data.length, data.span
        return shared_array(
            key, lambda: random(data.name, seed, data.dtype, data.length, data.span)
        )
    return np.asarray(np.load(data.origin, mmap_mode="r"))


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A flat view that can be uploaded, whatever gaps its type has."""
    return array.reshape(-1).view(np.uint8)


def random(
    name: str, seed: int, dtype: np.dtype[Any], length: int, span: tuple[Any, ...] = ()
) -> NDArray[Any]:
    """Uniform values from the span's start to just below its end, different for each name."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    if dtype.kind == "V":
        array = np.zeros(length, dtype)
        for path, leaf in leaves(array):
            if leaf.dtype.kind != "V":
                leaf[...] = random(name + path, seed, leaf.dtype, leaf.size, span).reshape(
                    leaf.shape
                )
        return array
    if dtype.kind == "b":
        return np.asarray(rng.random(length) < 0.5)
    if dtype.kind != "f":
        low, high = span or (0, min(256, np.iinfo(dtype).max + 1))
        return np.asarray(rng.integers(int(low), int(high), length, dtype))
    values = rng.random(length, np.float64 if dtype.itemsize == 8 else np.float32)
    return (values * (span[1] - span[0]) + span[0] if span else values).astype(dtype, copy=False)


def difference(
    data: BufferArgument,
    got: NDArray[Any],
    expected: NDArray[Any],
    rtol: float | None = None,
    atol: float | None = None,
) -> str | None:
    """What is wrong with a flat output, if anything. NaN matches only NaN, and padding anything."""
    if got.size != expected.size:
        return f"{data.name} has {got.size:,} values, not {expected.size:,}"
    expected = expected.reshape(-1)
    if data.lanes == 3:
        got = np.where(np.arange(got.size) % 4 == 3, expected, got)
    for (path, ours), (_, theirs) in zip(leaves(got), leaves(expected), strict=True):
        if found := _differing(ours.reshape(-1), theirs.reshape(-1), rtol, atol):
            index, text = found
            return f"{data.name}[{index // (ours.size // got.size)}]{path} {text}"
    return None


def _differing(
    got: NDArray[Any], expected: NDArray[Any], rtol: float | None, atol: float | None
) -> tuple[int, str] | None:
    """The first value that differs, and how."""
    if got.dtype.kind == "f":
        rtol = _RTOL[got.itemsize] if rtol is None else rtol
        atol = rtol * _typical_size(expected) / 10 if atol is None else atol
    first, count = 0, 0
    for start in range(0, len(got), _CHUNK):  # In pieces that stay in cache.
        ours, theirs = got[start : start + _CHUNK], expected[start : start + _CHUNK]
        same = ours == theirs
        if (rtol or atol or got.dtype.kind == "f") and got.dtype.kind != "V" and not same.all():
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
        first,
        f"is {got[first]!s}, not {expected[first]!s} ({count:,} of {len(got):,} differ{tolerance})",
    )


def _typical_size(values: NDArray[Any]) -> float:
    """The scale for the absolute tolerance, so that tiny outputs are not all taken as equal."""
    sizes = np.abs(values[:: len(values) // 10_007 | 1].astype(np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.median(sizes)) if len(sizes) else 0.0
