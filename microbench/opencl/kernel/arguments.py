"""Binding what the user gave to kernels' signatures."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from microbench import InputError
from microbench.opencl.kernel import images, reading, values
from microbench.opencl.kernel.casting import (
    Converted,
    Converter,
    as_elements,
    doubt_about,
    normalised,
)
from microbench.opencl.kernel.elements import Element, built_in, is_opaque, leaves
from microbench.opencl.kernel.expressions import sides
from microbench.opencl.kernel.files import DataFile
from microbench.opencl.kernel.launch import (
    Argument,
    BufferArgument,
    KernelParameter,
    LocalArgument,
    ScalarArgument,
)
from microbench.opencl.kernel.space import Sizes, Space

_FORMS = {
    "local": "local:LENGTH",
    "image": "a picture, FILE.npy, random:WIDTHxHEIGHT or zeros:WIDTHxHEIGHT",
    "global": "random:LENGTH, zeros:LENGTH or FILE.npy",
    "constant": "random:LENGTH, zeros:LENGTH or FILE.npy",
}


def spelled(kernel: str, parameters: tuple[KernelParameter, ...]) -> str:
    """A signature as C."""
    return f"kernel void {kernel}({', '.join(map(str, parameters))})"


@dataclass(frozen=True)
class Slot:
    """One parameter of one stage, and all that surrounds it."""

    parameter: KernelParameter
    given: str
    """The name of one of the job's arguments, or an expression."""
    sizes: Sizes
    kernel: str
    code: str
    """The whole program's."""


@dataclass
class Binder:
    """Turns a point's text and numbers into typed arguments."""

    space: Space
    buffers: Mapping[str, str]
    converter: Converter
    lengths: Mapping[str, int] = field(default_factory=dict)
    """What `len` was taken to be, for those that it was asked of."""
    typed: set[str] = field(default_factory=set)
    """The names in --type that have been needed."""
    doubts: dict[str, str] = field(default_factory=dict)
    """By argument: how its data was read, where the user may have meant something else."""
    _images: dict[object, BufferArgument] = field(default_factory=dict)

    def bind(self, slot: Slot, earlier: Mapping[str, BufferArgument]) -> Argument:
        """An argument. A buffer that is among `earlier` is that same buffer."""
        parameter, name = slot.parameter, slot.given
        text = self.buffers.get(name, "")
        if parameter.type == "sampler_t":
            if not text.startswith("sampler"):
                raise InputError(
                    f"{name} is a sampler: add --arg {name}=sampler, or sampler:linear."
                )
            return images.sampler(name, text)
        if not parameter.space:
            return self._by_value(slot, text)
        if name in earlier:
            return self._shared(slot, earlier[name])
        guess = parameter.space in ("global", "constant") and name.isidentifier() and not text
        if guess and slot.sizes.items and name not in slot.sizes.scope:
            return self._guessed(slot)
        if (
            not text
            or text.startswith("sampler")
            or text.startswith("local:") != (parameter.space == "local")
        ):
            kind = "an image" if parameter.space == "image" else f"a {parameter.space} buffer"
            raise InputError(f"{name} is {kind}: add --arg {name}={_FORMS[parameter.space]}.")
        if parameter.space == "image":
            return self._image(slot, text)
        element = self.element(slot)
        if file := DataFile.of(text):
            found = self._converted(file, name, element)
            if self.lengths.get(name, count := found.size // element.stored) != count:
                raise InputError(
                    f"len({name}) differs between configurations, as its type does. To count "
                    f"single numbers, add --type {name}={Element(element.dtype)}."
                )
            return self._buffer(slot, element, found.size, found.path)
        length = self._count(text.split(":")[1], slot) * element.stored
        if parameter.space == "local":
            return LocalArgument(name, length * element.dtype.itemsize)
        return self._buffer(slot, element, length, *self._filling(text, element, slot))

    def element(self, slot: Slot) -> Element:
        """What lengths count: the compiler's type, unless --type gives a true view of that."""
        parameter, (key, declared) = slot.parameter, self._declared(slot)
        known = parameter.element
        if declared is None:
            if known:
                return known
            if (file := DataFile.of(self.buffers.get(slot.given, ""))) and file.path.suffix in (
                ".npy",
                ".npz",
            ):
                return Element(file.read(slot.given, None).dtype.newbyteorder("="))
            raise InputError(
                f"{slot.given} is a {parameter.type}. Say what it holds, "
                f"as in --type {slot.given}=float."
            )
        if not (element := built_in(declared)):
            raise InputError(
                f"--type {key}={declared}: give a built-in type, or a define that holds one."
            )
        if known and not _is_view(element, known, key != parameter.type and bool(parameter.space)):
            raise InputError(f"--type {key}={declared} is false: to the compiler, that is {known}.")
        return element

    def _declared(self, slot: Slot) -> tuple[str, str | None]:
        types = self.space.spec.types
        for key in (slot.given, slot.parameter.name, slot.parameter.type):
            if key in types:
                self.typed.add(key)
                return key, str(slot.sizes.scope.get(types[key], types[key]))  # It may be a define.
        return "", None

    def _by_value(self, slot: Slot, text: str) -> ScalarArgument:
        name, scope, element = slot.given, slot.sizes.scope, self.element(slot)
        if file := DataFile.of(text):
            found = self._converted(file, name, element)
            if found.size != element.stored:
                raise InputError(
                    f"{file.title(name)} holds {found.size:,} values, but {name} is one {element}."
                )
            return ScalarArgument(name, element, np.load(found.path).tobytes())
        if name.isidentifier() and name not in scope:
            fields = ", ".join(f"{each}=…" for each in element.dtype.names or ())
            form = f"'{name}=({fields})'" if fields else f"{name}=NUMBER"
            raise InputError(f"{name} needs a value: add --arg {form}.")
        given = scope.get(name, name)
        try:
            data = values.packed(given, element, lambda t: self.space.evaluate.number(t, scope))
        except InputError as error:
            shown = slot.sizes.params.get(name, given)
            raise InputError(f"{slot.parameter.name}={shown} {str(error).rstrip('.')}.") from None
        return ScalarArgument(name if name in scope else slot.parameter.name, element, data)

    def _shared(self, slot: Slot, data: BufferArgument) -> BufferArgument:
        parameter, element = slot.parameter, slot.parameter.element
        if (parameter.space == "image") != bool(data.image) or (
            element
            and element.dtype != data.dtype
            and "V" not in (element.dtype.kind, data.dtype.kind)
        ):
            raise InputError(
                f"{slot.given} holds {Element(data.dtype)}, "
                f"but {slot.kernel} takes it as {parameter.type}."
            )
        self._declared(slot)
        guessed = slot.given not in self.buffers
        wider = (
            bool(element) and element.bytes * math.prod(slot.sizes.size) > data.bytes
            if element
            else True
        )
        return replace(
            data,
            writable=data.writable or not parameter.const,
            constant=data.constant or parameter.space == "constant",
            doubted=data.doubted or (guessed and (wider or not self._stays_within(slot))),
        )

    def _guessed(self, slot: Slot) -> BufferArgument:
        """Random, with an element for each work item."""
        element, sizes = self.element(slot), slot.sizes
        doubted = math.prod(sizes.size) != sizes.items or not self._stays_within(slot)
        doubted |= element != (slot.parameter.element or element)
        if element.dtype.kind in "Vb" and (doubted or is_opaque(element.dtype)):
            raise InputError(
                f"{slot.given} needs a length: add --arg {slot.given}={_FORMS['global']}."
            )
        data = self._buffer(slot, element, (sizes.items or 0) * element.stored, "random")
        return replace(data, doubted=doubted)

    def _stays_within(self, slot: Slot) -> bool:
        spec, scope = self.space.spec, slot.sizes.scope
        macros = [
            reading.macros_in(slot.code),
            *spec.build_options,
            *(f"{n} {scope[n]}" for n in spec.defines),
        ]
        body = reading.body_of(slot.kernel, slot.code)
        return reading.keeps_to_own_element(slot.parameter.name, body, "\n".join(macros))

    def _image(self, slot: Slot, text: str) -> BufferArgument:
        body, name = reading.body_of(slot.kernel, slot.code), slot.given
        pixels = images.Pixels.of(slot.parameter, self._declared(slot)[1], body, slot.code)
        if not (file := DataFile.of(text)):
            shape = tuple(
                self._count(side, slot) for side in sides(text.split(":")[1], slot.sizes.scope)
            )
            element = pixels.element()
            data = self._buffer(
                slot, element, math.prod(shape) * element.lanes, *self._filling(text, element, slot)
            )
            return replace(data, image=pixels.format(shape, element))
        if (pixels, name) not in self._images:
            array = file.read(name, pixels.declared if file.is_picture else None)
            element = pixels.element(array)
            image = pixels.format(array.shape[: pixels.dimensions][::-1], element)
            self.doubts[name] = doubt_about(array, element)
            array = normalised(array, element.dtype) if file.is_picture else array
            try:
                array = as_elements(
                    pixels.arranged(array, element), element, name in self.space.spec.cast
                )
            except InputError as error:
                raise InputError(f"{file.title(name)}: {error}".replace("{name}", name)) from None
            data = self._buffer(slot, element, array.size, self.converter.save(array))
            self._images[pixels, name] = replace(data, image=image)
        return self._images[pixels, name]

    def _converted(self, file: DataFile, name: str, element: Element) -> Converted:
        found = self.converter.convert(file, name, element, name in self.space.spec.cast)
        self.doubts[name] = found.doubt
        return found

    def _buffer(
        self, slot: Slot, element: Element, length: int, origin: str, span: tuple[Any, ...] = ()
    ) -> BufferArgument:
        traits = element.lanes, not slot.parameter.const, slot.parameter.space == "constant"
        return BufferArgument(slot.given, element.dtype, length, origin, span, None, *traits)

    def _count(self, text: str, slot: Slot) -> int:
        if (
            count := self.space.evaluate.size(text, slot.sizes.scope)
        ) % 1 and not self.space.spec.pad:
            raise InputError(f"The length of {slot.given}, {text}, is {float(count):g}: not whole.")
        return math.ceil(count)

    def _filling(self, text: str, element: Element, slot: Slot) -> tuple[str, tuple[Any, ...]]:
        """A generated buffer's origin and span."""
        origin, _, *ends = text.split(":")
        span = [self.space.evaluate.number(end, slot.sizes.scope) for end in ends]
        if origin == "zeros" and not span:
            return "full", (0,)
        ranged = len(span) == 0 or (len(span) == 2 and span[0] < span[1])
        if not {"random": ranged, "full": len(span) == 1}.get(origin):
            raise InputError(
                f"Write {text} as random:LENGTH:LOW:HIGH, with LOW below HIGH, "
                "or as full:LENGTH:VALUE."
            )
        if is_opaque(element.dtype):
            raise InputError(
                f"The fields of {slot.parameter.type} can't be told from the source: "
                f"give {slot.given} zeros, or a file."
            )
        for dtype in {leaf.dtype for _, leaf in leaves(np.zeros(1, element.dtype))}:
            last = [span[-1] - (origin == "random" and dtype.kind != "f")] if span else []
            if dtype.kind not in "Vb" and not all(
                values.fits(end, dtype) for end in span[:1] + last
            ):
                raise InputError(f"The range in {text} does not fit {dtype}.")
        return origin, tuple(end if isinstance(end, int) else float(end) for end in span)


def _is_view(declared: Element, known: Element, of_one_buffer: bool) -> bool:
    """Whether memory of a known type can truly be seen as a declared one.

    A buffer of vectors or of like fields can be counted in single numbers.
    """
    types = {leaf.dtype for _, leaf in leaves(np.zeros(1, known.dtype))}
    alike = is_opaque(known.dtype) or types == {declared.dtype}
    single = of_one_buffer and declared.lanes == 1 and known.lanes != 3
    return alike and (
        single or declared == known or (known.dtype.kind == "V" and declared.bytes == known.bytes)
    )
