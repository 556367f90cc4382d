"""Building a user's source, and learning its kernels' signatures from the compiler."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from microbench.extension import CaseFailed, enter_phase
from microbench.opencl.backend import compiles_at_launch
from microbench.opencl.build import Build
from microbench.opencl.current import opened
from microbench.opencl.kernel.elements import Element, built_in, is_opaque
from microbench.opencl.kernel.launch import Built, KernelParameter, Source
from microbench.opencl.kernel.running import layouts
from microbench.opencl.limits import required_group

_SPACES = {
    cl.kernel_arg_address_qualifier.GLOBAL: "global",
    cl.kernel_arg_address_qualifier.CONSTANT: "constant",
    cl.kernel_arg_address_qualifier.LOCAL: "local",
}
_MOST_READINGS = 4
"""Definitions of one struct to try. Each costs a build."""


@dataclass(frozen=True)
class _Questions:
    """What to ask about a source."""

    types: dict[str, list[layouts.Member]] = field(default_factory=dict)
    """The fields that each type is thought to have. A pointer's target is `*NAME`."""
    macros: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Answers:
    source: Source
    program: cl.Program
    types: dict[str, Element]
    redefined: tuple[str, ...]


_last_asked: dict[object, dict[str, list[layouts.Member]]] = {}
"""By a source's parts. Most configurations take the same questions, and so only one build."""


def build_of(source: Source) -> Build:
    """How to build a source."""
    # Argument info is promised only for a build from source with this option.
    options = *source.options, "-cl-kernel-arg-info"
    # Asking PoCL for a binary makes it compile machine code that no launch will use.
    keep = not compiles_at_launch(opened().info)
    include = [*map(Path, source.include)]
    return Build(source.parts, dict(source.defines), include, options, keep, source.appendix)


def build(source: Source) -> Built:
    """Compile a source for this run's later workers."""
    enter_phase("build")
    code = source.code()
    asked = _Questions(_last_asked.get(source.parts, {}), _maybe_redefined(source, code))
    if not (known := _try(source, asked)):
        known, asked = _ask(source, _Questions()), replace(asked, types={})
    kernels = _signatures(known.program)
    used = {key: None for each in kernels.values() for _, key in each if key}
    if used.keys() - known.types.keys() or (asked.macros and not known.source.appendix):
        wider = replace(asked, types={key: [] for key in used} | asked.types)
        if answers := _try(source, wider):
            known, asked = answers, wider
    for key in used.keys() & known.types.keys():
        for _, fields in zip(range(_MOST_READINGS), layouts.readings(code, key), strict=False):
            wider = replace(asked, types=asked.types | {key: fields})
            if is_opaque(known.types[key].dtype) and (answers := _try(source, wider)):
                known, asked = answers, wider
    _last_asked[source.parts] = asked.types
    typed = {
        name: tuple(replace(p, element=known.types.get(key, p.element)) for p, key in parameters)
        for name, parameters in kernels.items()
    }
    complaints = build_of(known.source).complaints(known.program)
    device = opened().device
    required = {
        source_name(k.function_name): required_group(device, k) for k in _kernels(known.program)
    }
    return Built(known.source, typed, required, known.redefined, tuple(complaints))


def _try(source: Source, questions: _Questions) -> _Answers | None:
    """None where the questions don't suit this configuration, or it does not build at all."""
    with suppress(CaseFailed):
        return _ask(source, questions) if questions != _Questions() else None
    return None


def _ask(source: Source, questions: _Questions) -> _Answers:
    def read(answer: layouts.Answer) -> tuple[dict[str, Element], tuple[str, ...]]:
        types = {
            key: layouts.element(_place(key), fields, answer)
            for key, fields in questions.types.items()
        }
        differs = "microbench_differ(MICROBENCH_TEXT({0}), MICROBENCH_TEXT({1}))"
        defines = dict(source.defines)
        changed = [n for n in questions.macros if answer(differs.format(n, defines[n]))]
        # A macro that has only been undefined reads as its own name.
        alive = [
            n for n in questions.macros if answer(f'microbench_differ(MICROBENCH_TEXT({n}), "{n}")')
        ]
        return types, tuple(name for name in changed if name in alive)

    places: dict[str, int] = {}
    read(lambda question: places.setdefault(question, len(places)) * 0)
    source = replace(source, appendix=layouts.appendix(list(places)) if places else "")
    program, values = build_of(source).compile(), np.zeros(len(places), np.uint64)
    if places:
        context = opened().context
        queue, out = (
            cl.CommandQueue(context),
            cl.Buffer(context, cl.mem_flags.WRITE_ONLY, values.nbytes),
        )
        kernel = cl.Kernel(program, layouts.KERNEL)
        kernel.set_arg(0, out)
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        cl.enqueue_copy(queue, values, out)
    return _Answers(source, program, *read(lambda question: int(values[places[question]])))


def _place(key: str) -> str:
    """An lvalue of a type, which is never read."""
    name = f"__typeof__(*({key[1:]})0)" if key.startswith("*") else key
    return f"(*(const volatile global {name} *)microbench_out)"


def _maybe_redefined(source: Source, code: str) -> tuple[str, ...]:
    """The defines that the source defines too, other than straight after asking whether it must."""
    guarded = r"#\s*(?:ifndef\s+(\w+)|if\s*!\s*defined\W*(\w+)\W*?)\s+#\s*define\s+(?:\1|\2)\b"
    own = set(re.findall(r"#\s*define\s+(\w+)", re.sub(guarded, "", code)))
    return tuple(name for name, _ in source.defines if name in own)


def _signatures(program: cl.Program) -> dict[str, list[tuple[KernelParameter, str]]]:
    """Each parameter, with the key of its type where the compiler has to be asked about that."""
    return {
        source_name(kernel.function_name): [
            _parameter(kernel, index) for index in range(kernel.num_args)
        ]
        for kernel in _kernels(program)
    }


def _kernels(program: cl.Program) -> list[cl.Kernel]:
    return [cl.Kernel(program, n) for n in driver_names(program).values() if n != layouts.KERNEL]


def driver_names(program: cl.Program) -> dict[str, str]:
    """The driver's name for each kernel, by the source's."""
    return {source_name(name): name for name in program.kernel_names.split(";") if name}


def _parameter(kernel: cl.Kernel, index: int) -> tuple[KernelParameter, str]:
    info = cl.kernel_arg_info
    query: Callable[..., Any] = kernel.get_arg_info
    spelled = query(index, info.TYPE_NAME).strip("\0 ")
    type_name, name = spelled.rstrip("* "), source_name(query(index, info.NAME))
    if image := re.search(r"\bimage\dd\w*_t$", type_name):
        access = query(index, info.ACCESS_QUALIFIER)
        read_only = access == cl.kernel_arg_access_qualifier.READ_ONLY
        return KernelParameter(name, image[0], "image", read_only), ""
    space = _SPACES.get(query(index, info.ADDRESS_QUALIFIER), "")
    const = query(index, info.TYPE_QUALIFIER) & cl.kernel_arg_type_qualifier.CONST
    element = built_in(type_name)
    parameter = KernelParameter(name, type_name, space, bool(const) or space == "constant", element)
    if element or type_name in ("void", "sampler_t"):
        return parameter, ""
    return parameter, "*" * bool(space and "*" not in spelled) + type_name


def source_name(name: str) -> str:
    """PoCL renames whatever is called like a built-in function, such as `step` or `length`."""
    return name.removeprefix("_cl_")
