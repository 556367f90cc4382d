"""Images and samplers, from what a user gave and from how the source uses them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microbench import InputError
from microbench.extension import unknown
from microbench.opencl.kernel.elements import Element, built_in
from microbench.opencl.kernel.launch import ImageFormat, KernelParameter, SamplerArgument

_ORDERS = {1: "R", 2: "RG", 4: "RGBA"}
_CHANNELS = {
    "f": {"f4": "FLOAT", "f2": "HALF_FLOAT", "u1": "UNORM_INT8", "u2": "UNORM_INT16"}
    | {"i1": "SNORM_INT8", "i2": "SNORM_INT16"},
    "ui": {f"u{size}": f"UNSIGNED_INT{8 * size}" for size in (4, 2, 1)},
    "i": {f"i{size}": f"SIGNED_INT{8 * size}" for size in (4, 2, 1)},
}
"""By the ending of the functions that read and write it. The first of each is the default."""
_ADDRESSING = ("clamp-to-edge", "clamp", "repeat", "mirrored-repeat", "none")


@dataclass(frozen=True)
class Pixels:
    """The type of an image's pixels, so far as it is known."""

    parameter: KernelParameter
    ending: str
    declared: Element | None

    @classmethod
    def of(cls, parameter: KernelParameter, declared: str | None, body: str, code: str) -> "Pixels":
        """From `--type`, the kernel's own code, and failing that the whole program's."""
        name = parameter.name
        if parameter.type not in ("image2d_t", "image3d_t"):
            raise InputError(f"{name}: {parameter.type} needs a fixture of your own.")
        kind, _, ending = (declared or "").partition(":")
        element = built_in(kind)
        if kind and not (element and element.lanes in _ORDERS and ending in ("", *_CHANNELS)):
            raise InputError(f"--type {name}={declared}: give a pixel's type, as float or uchar4.")
        verb = "read" if parameter.const else "write"
        uses = (rf"_image(f|h|ui|i)\s*\(\s*{name}\b", body), (rf"{verb}_image(f|h|ui|i)\b", code)
        found = ({each.replace("h", "f") for each in re.findall(*use)} for use in uses)
        endings = {ending} if ending else next(filter(None, found), {"f"})
        if element and len(endings) > 1:
            endings = {each for each in endings if element.dtype.str[1:] in _CHANNELS[each]}
        if len(endings) != 1:
            raise InputError(
                f"The source does not show how {name} is used. Add --type {name}=uchar4:f for "
                f"{verb}_imagef, or the like with :ui or :i."
            )
        return cls(parameter, endings.pop(), element)

    @property
    def dimensions(self) -> int:
        """2 or 3."""
        return int(self.parameter.type[5])

    def element(self, array: NDArray[Any] | None = None) -> Element:
        """As declared; else as an array has them, where an image can; else four wide channels."""
        if self.declared:
            return self.declared
        known = _CHANNELS[self.ending]
        if array is None:
            return Element(np.dtype(next(iter(known))), 4)
        code = array.dtype.str[1:]
        lanes = self._channels(array)
        return Element(
            np.dtype(code if code in known else next(iter(known))), 4 if lanes == 3 else lanes
        )

    def arranged(self, array: NDArray[Any], element: Element) -> NDArray[Any]:
        """An array with the image's channels. Colours with no alpha become opaque."""
        if (channels := self._channels(array)) == 3 and element.lanes == 4:
            opaque = (
                np.iinfo(array.dtype).max if array.itemsize <= 2 and array.dtype.kind in "iu" else 1
            )
            return np.concatenate([array, np.full_like(array[..., :1], opaque)], axis=-1)
        if channels != element.lanes:
            raise InputError(
                f"{self.parameter.name} is given {channels} channels, not {element.lanes}."
            )
        return array

    def format(self, shape: tuple[int, ...], element: Element) -> ImageFormat:
        """For an image with these sides."""
        name = self.parameter.name
        if len(shape) != self.dimensions:
            raise InputError(
                f"{name} is an {self.parameter.type}: give it {self.dimensions} sides."
            )
        if not (channel := _CHANNELS[self.ending].get(element.dtype.str[1:])):
            raise InputError(
                f"{name} is used with image{self.ending} functions, so it can't hold {element}."
            )
        return ImageFormat(shape, _ORDERS[element.lanes], channel)

    def _channels(self, array: NDArray[Any]) -> int:
        channels = array.shape[self.dimensions :] or (1,)
        if array.ndim < self.dimensions or len(channels) > 1 or channels[0] > 4:
            sides = "depth, " * (self.dimensions == 3)
            raise InputError(
                f"{self.parameter.name} needs the shape ({sides}height, width), with up to 4 "
                f"channels after that, and not {array.shape}."
            )
        return int(channels[0])


def sampler(name: str, text: str) -> SamplerArgument:
    """From `sampler:linear:repeat:normalized`, where each word may be left out."""
    words = set(
        text.lower().replace("_", "-").replace("normalised", "normalized").split(":")[1:]
    ) - {""}
    for word in words - {*(valid := (*_ADDRESSING, "nearest", "linear", "normalized"))}:
        raise unknown("word for a sampler", word, valid)
    addressing, *others = [word for word in _ADDRESSING if word in words] or _ADDRESSING[:1]
    if others or words >= {"nearest", "linear"}:
        raise InputError(f"{name}={text} contradicts itself.")
    if "repeat" in addressing and "normalized" not in words:
        raise InputError(f"{name}: OpenCL allows {addressing} only with normalized coordinates.")
    blend = "LINEAR" if "linear" in words else "NEAREST"
    return SamplerArgument(name, "normalized" in words, addressing.upper().replace("-", "_"), blend)
