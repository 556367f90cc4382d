"""Giving a user's array the type and layout that a kernel expects."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.lib import recfunctions
from numpy.typing import NDArray

from microbench import InputError
from microbench.opencl.kernel.elements import Element, is_opaque, leaves
from microbench.opencl.kernel.files import DataFile


@dataclass(frozen=True)
class Converted:
    """A .npy file that a worker can upload as it is."""

    path: str
    size: int
    doubt: str
    """As `doubt_about` gives it."""


@dataclass
class Converter:
    """Converts each file once for each type."""

    scratch: Path
    _done: dict[object, Converted] = field(default_factory=dict)

    def convert(self, file: DataFile, name: str, element: Element, lossy: bool) -> Converted:
        """With `lossy`, values may change in the cast."""
        if (key := (file, name, element, lossy)) not in self._done:
            array = file.read(name, element)
            try:
                done = as_elements(array, element, lossy)
            except InputError as error:
                raise InputError(f"{file.title(name)} {error}".replace("{name}", name)) from None
            usable = file.path.suffix.lower() == ".npy" and done is array
            path = str(file.path.resolve()) if usable else self.save(done)
            self._done[key] = Converted(path, done.size, doubt_about(array, element))
        return self._done[key]

    def save(self, array: NDArray[Any]) -> str:
        """A new file that holds an array."""
        np.save(path := str(self.scratch / f"{uuid4().hex}.npy"), array)
        return path


def doubt_about(array: NDArray[Any], element: Element) -> str:
    """How an array is read, if its owner may have meant something else."""
    if np.isfortran(array):
        return (
            "came in Fortran order, and was reordered: the kernel gets it row by row. If it "
            "expects columns, give the transpose."
        )
    if element.lanes == 3 and array.ndim == 1 and not (array.size % 3 or array.dtype.names):
        return (
            f"is flat, so each {element} was taken to fill four values. If three, give rows of 3."
        )
    return ""


def normalised(pixels: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """A picture for an image of some type. Floats run from 0 to 1, as read_imagef has them."""
    scaled = dtype.kind == "f" and pixels.dtype.kind == "u"
    return (pixels / np.iinfo(pixels.dtype).max).astype(dtype) if scaled else pixels


def as_elements(array: NDArray[Any], element: Element, lossy: bool) -> NDArray[Any]:
    """An array in C order and of a kernel's type; the very same one if it is so already."""
    if not array.size:
        raise InputError("holds no values, but {name} needs some.")
    done = _cast(array, element.dtype, lossy)
    if element.lanes == 3 and done.ndim > 1 and done.shape[-1] == 3:
        done = np.pad(done, [(0, 0)] * (done.ndim - 1) + [(0, 1)])
    elif element.lanes == 4 and done.ndim > 1 and done.shape[-1] == 3:
        raise InputError(f"has rows of 3, but {{name}} needs {element}.")
    if done.size % element.stored:
        raise InputError(f"has {done.size:,} values: not a whole number of {element}.")
    return done if done.flags.c_contiguous else done.copy(order="C")


def _cast(array: NDArray[Any], dtype: np.dtype[Any], lossy: bool) -> NDArray[Any]:
    if array.dtype == dtype:
        return array
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], axis=-1)
    if dtype.kind == "V":
        return _structs(array, dtype, lossy)
    if names := list(array.dtype.names or ()):
        if {name.lower() for name in names} <= {*"xyzw"}:
            names.sort(key=lambda name: "xyzw".index(name.lower()))
        array = recfunctions.structured_to_unstructured(array[names])
    if array.dtype.kind not in "biuf":
        raise InputError(f"holds {array.dtype}, which is not numbers.")
    with np.errstate(all="ignore"):
        cast = array.astype(dtype, order="C")
        # Whole numbers go by their values. A float is narrowed only on request, whatever it holds.
        exact = (
            np.can_cast(array.dtype, dtype)
            if array.dtype.kind == "f"
            else (np.array_equal(cast, array) and np.array_equal(cast.astype(array.dtype), array))
        )
    if not (exact or lossy):
        raise InputError(
            f"holds {array.dtype.newbyteorder('=')}, but {{name}} needs {dtype}. If values may "
            "change in the cast, add --cast {name}."
        )
    return cast


def _structs(array: NDArray[Any], dtype: np.dtype[Any], lossy: bool) -> NDArray[Any]:
    """Fields are matched by name, or in order where no name is the same."""
    ours, theirs = dtype.names or (), array.dtype.names or ()
    if is_opaque(dtype) and array.itemsize == dtype.itemsize:
        return array.view(dtype)
    if is_opaque(dtype) or is_opaque(array.dtype):
        row = array.itemsize * (
            1 if array.dtype.kind == "V" else array.shape[-1:][0] if array.ndim else 1
        )
        if row != dtype.itemsize:
            raise InputError(
                f"has elements of {row} bytes, but those of {{name}} have {dtype.itemsize}."
            )
        return np.ascontiguousarray(array).reshape(-1).view(np.uint8).view(dtype)
    if not theirs:
        return _from_columns(array, dtype, lossy)
    alike = {name.lower(): name for name in theirs}
    named = [name if name in theirs else alike.get(name.lower(), "") for name in ours]
    if not all(named) and (any(named) or len(ours) != len(theirs)):
        raise InputError(f"has the fields {', '.join(theirs)}, but {{name}} has {', '.join(ours)}.")
    done = np.zeros(array.shape, dtype)
    for name, other in zip(ours, named if all(named) else theirs, strict=True):
        values, place = _cast(array[other], dtype[name].base, lossy), done[name]
        if values.shape[:-1] == place.shape[:-1] and {*values.shape[-1:], *place.shape[-1:]} == {
            3,
            4,
        }:
            values, place = values[..., :3], place[..., :3]  # One of them shows a vector's padding.
        if values.size != place.size:
            raise InputError(f"has another shape in its field {other} than {{name}} has.")
        place[...] = values.reshape(place.shape)
    return done


def _from_columns(array: NDArray[Any], dtype: np.dtype[Any], lossy: bool) -> NDArray[Any]:
    """Structs from a plain array that has a column for each of their numbers."""
    widths = [leaf.size for _, leaf in leaves(np.zeros(1, dtype))]
    if array.size % sum(widths) or (array.ndim > 1 and array.shape[-1] != sum(widths)):
        raise InputError(
            f"has the shape {array.shape}, but each struct of {{name}} holds {sum(widths)} numbers."
        )
    columns = np.split(array.reshape(-1, sum(widths)), np.cumsum(widths)[:-1], axis=1)
    done = np.zeros(len(columns[0]), dtype)
    for (_, leaf), values in zip(leaves(done), columns, strict=True):
        leaf[...] = _cast(values, leaf.dtype, lossy).reshape(leaf.shape)
    return done
