"""Building a user's source, and learning its kernels' signatures from the compiler."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from microbench.extension import enter_phase
from microbench.opencl.backend import compiles_at_launch
from microbench.opencl.build import Build, BuildFailed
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
_OPAQUE_TYPE = r"(image\dd\w*_t|sampler_t)"


@dataclass(frozen=True)
class _Questions:
    """What to ask about a source."""

    types: dict[str, dict[str, layouts.Member]] = field(default_factory=dict)
    """The fields that each type may have. A pointer's target is `*NAME`."""
    macros: tuple[str, ...] = ()

    def about(self, types: dict[str, dict[str, layouts.Member]]) -> "_Questions":
        return replace(self, types=self.types | types)


@dataclass(frozen=True)
class _Answers:
    source: Source
    program: cl.Program
    types: dict[str, Element | None]
    redefined: tuple[str, ...]


_last_asked: dict[object, dict[str, dict[str, layouts.Member]]] = {}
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
    known = _ask(source, asked)
    kernels = _signatures(known.program, code)
    used = {key for each in kernels.values() for _, key in each if key}
    if new := used - asked.types.keys():
        known = _ask(source, asked := asked.about({key: {} for key in new}))
    structs = (key for key in used if (found := known.types[key]) and is_opaque(found.dtype))
    unasked = {key: layouts.members(code, key) for key in structs if not asked.types[key]}
    if any(unasked.values()):
        known = _ask(source, asked := asked.about(unasked))
    _last_asked[source.parts] = asked.types
    typed = {
        name: tuple(replace(p, element=known.types.get(key, p.element)) for p, key in parameters)
        for name, parameters in kernels.items()
    }
    device = opened().device
    required = {
        source_name(k.function_name): required_group(device, k) for k in _kernels(known.program)
    }
    complaints = build_of(known.source).complaints(known.program)
    return Built(known.source, typed, required, known.redefined, tuple(complaints))


def _ask(source: Source, questions: _Questions) -> _Answers:
    """Build a source with its questions, less any that turn out not to compile."""
    refused: set[str] = set()
    while True:
        asked = _listed(source, questions, refused)
        lines = layouts.appendix(asked) if asked else []
        whole = replace(source, appendix="\n".join([*lines, "}"] if asked else []))
        try:
            program = build_of(whole).compile()
            break
        except BuildFailed as failure:
            if not asked:
                raise
            at_fault = enumerate(asked, start=len(lines) - len(asked) + 1)
            refused |= {text for line, text in at_fault if line in failure.appendix_lines} or {
                *asked
            }
    values = dict(zip(asked, _run(program, len(asked)), strict=True))
    return _Answers(whole, program, *_read(source, questions, values.get))


def _listed(source: Source, questions: _Questions, refused: set[str]) -> list[str]:
    """The expressions to ask for. Every value leads to the same further ones, so 0 will do."""
    asked: dict[str, int] = {}
    _read(source, questions, lambda text: None if text in refused else asked.setdefault(text, 0))
    return list(asked)


def _read(
    source: Source, questions: _Questions, answer: layouts.Answer
) -> tuple[dict[str, Element | None], tuple[str, ...]]:
    """The types, and the macros that have been defined again."""
    types = {key: layouts.element(_place(key), own, answer) for key, own in questions.types.items()}
    redefined = []
    for name in questions.macros:
        # One that has only been undefined reads as its own name.
        others = f"MICROBENCH_TEXT({dict(source.defines)[name]})", f'"{name}"'
        differs = [answer(f"microbench_differ(MICROBENCH_TEXT({name}), {each})") for each in others]
        redefined += [name] if all(differs) else []
    return types, tuple(redefined)


def _run(program: cl.Program, count: int) -> list[int]:
    values, context = np.zeros(count, np.uint64), opened().context
    if count:
        queue, kernel = cl.CommandQueue(context), cl.Kernel(program, layouts.KERNEL)
        kernel.set_arg(0, out := cl.Buffer(context, cl.mem_flags.WRITE_ONLY, values.nbytes))
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        cl.enqueue_copy(queue, values, out)
    return list(map(int, values))


def _place(key: str) -> str:
    """An lvalue of a type, which is never read."""
    name = f"__typeof__(*({key[1:]})0)" if key.startswith("*") else key
    return f"(*(const volatile global {name} *)microbench_out)"


def _maybe_redefined(source: Source, code: str) -> tuple[str, ...]:
    """The defines that the source defines too, other than straight after asking whether it must."""
    guarded = r"#\s*(?:ifndef\s+(\w+)|if\s*!\s*defined\W*(\w+)\W*?)\s+#\s*define\s+(?:\1|\2)\b"
    own = set(re.findall(r"#\s*define\s+(\w+)", re.sub(guarded, "", code)))
    return tuple(name for name, _ in source.defines if name in own)


def _signatures(program: cl.Program, code: str) -> dict[str, list[tuple[KernelParameter, str]]]:
    """Each parameter, with the key of its type where the compiler has to be asked about that."""
    return {
        source_name(kernel.function_name): [
            _parameter(kernel, index, code) for index in range(kernel.num_args)
        ]
        for kernel in _kernels(program)
    }


def _kernels(program: cl.Program) -> list[cl.Kernel]:
    return [cl.Kernel(program, n) for n in driver_names(program).values() if n != layouts.KERNEL]


def driver_names(program: cl.Program) -> dict[str, str]:
    """The driver's name for each kernel, by the source's."""
    return {source_name(name): name for name in program.kernel_names.split(";") if name}


def _parameter(kernel: cl.Kernel, index: int, code: str) -> tuple[KernelParameter, str]:
    info = cl.kernel_arg_info
    query: Callable[..., Any] = kernel.get_arg_info
    spelled = query(index, info.TYPE_NAME).strip("\0 ")
    type_name, name = spelled.rstrip("* "), source_name(query(index, info.NAME))
    alias = re.search(rf"\btypedef[\w\s]*\s{_OPAQUE_TYPE}\s+{re.escape(type_name)}\s*;", code)
    if opaque := alias or re.search(rf"\b{_OPAQUE_TYPE}$", type_name):
        type_name = opaque[1]
    if opaque and type_name != "sampler_t":
        access = query(index, info.ACCESS_QUALIFIER)
        read_only = access == cl.kernel_arg_access_qualifier.READ_ONLY
        return KernelParameter(name, type_name, "image", read_only), ""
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
