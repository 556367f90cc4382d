"""Running a user's Python: a reference that gives right outputs, or a check that judges them."""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microbench import InputError
from microbench.extension import WrongOutput, arguments_of, enter_phase, import_file, unknown
from microbench.opencl.current import opened
from microbench.opencl.kernel.casting import as_elements
from microbench.opencl.kernel.elements import Element
from microbench.opencl.kernel.launch import BufferArgument, Function, Launch, ScalarArgument
from microbench.opencl.kernel.running import arrays

Offered = dict[str, Callable[[], Any]]
"""What a function can name. Each is made only if it does."""
_can_fail: dict[Function, bool] = {}
"""Whether a check that returns nothing has been seen to refuse nonsense."""


def reference(
    function: Function, launch: Launch, files: dict[str, str], defines: dict[str, Any], seed: int
) -> dict[str, str | None]:
    """Save a function's outputs to their files. Returns those, with None for an unchanged one."""
    enter_phase("the reference")
    data = launch.data
    returned, given = _call(function, "reference", _constants(defines) | _arguments(launch, seed))
    if returned is None:
        outputs = {name: given[name] for name in files if name in given}
    elif isinstance(returned, Mapping):
        outputs = dict(returned)
    elif len(real := files.keys() - launch.passed_on or files.keys()) == 1:
        outputs = dict.fromkeys(real, returned)
    else:
        raise InputError(
            f"return a dict by name, since the kernel can write to: {', '.join(files)}."
        )
    for name in outputs.keys() - data.keys():
        raise unknown("buffer returned by the reference", name, data)
    saved: dict[str, str | None] = dict.fromkeys(
        files.keys() - launch.passed_on if returned is None else ()
    )
    for name in outputs.keys() & files.keys():
        values = _as_buffer(np.asarray(outputs[name]), data[name])
        same = returned is None and not arrays.difference(
            data[name], values, arrays.content(data[name], seed), 0, 0
        )
        if not same:
            np.save(files[name], values)
            saved[name] = files[name]
    if returned is None and not any(saved.values()):
        raise InputError("it returned nothing, and changed no buffer in place.")
    return saved


def check(
    function: Function, launch: Launch, outputs: Mapping[str, NDArray[Any]], seed: int
) -> None:
    """Have a function judge the buffers that a launch changed, unless these have passed before."""
    digest = hashlib.sha1(repr((function, launch.source, launch.stages)).encode(errors="replace"))
    for values in outputs.values():
        digest.update(arrays.as_bytes(values).data)
    if (passed := opened().scratch / f"passed-{digest.hexdigest()}").exists():
        return
    before, last = _arguments(launch, seed), launch.stages[-1]
    after = {name: partial(_shaped, launch.data[name], seed, now) for name, now in outputs.items()}
    sizes = _constants({"global_size": last.size, "local_size": last.local})
    inputs: Offered = {"inputs": lambda: {name: make() for name, make in before.items()}}
    defines = _constants(dict(launch.source.defines))
    offered = sizes | inputs | defines | before
    verdict = _call(function, "check", offered | after)[0]
    if np.size(verdict) != 1 or not (verdict is None or np.asarray(verdict).dtype == bool):
        raise InputError(
            f"--check must return True or False, or assert. It gave a {type(verdict).__name__}."
        )
    if verdict is not None and not verdict:
        raise WrongOutput("--check returned False")
    if verdict is None and outputs and not _can_fail.get(function):
        noise = {name: partial(_spoiled, make) for name, make in after.items()}
        _can_fail[function] = _fails(function, offered | noise)
        if not _can_fail[function]:
            raise InputError("--check returned nothing, and passes nonsense too. Return a bool.")
    passed.touch()


def _spoiled(make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    values = make()
    arrays.as_bytes(values)[:] ^= 0x71
    return values


def _fails(function: Function, offered: Offered) -> bool:
    try:
        with np.errstate(all="ignore"):
            return _call(function, "check", offered)[0] is not None
    except Exception:
        return True


def _call(function: Function, role: str, offered: Offered) -> tuple[Any, dict[str, Any]]:
    """What a function returns, and what it was given."""
    found = _load(function, role)
    parameters = arguments_of(found).values()
    for wanted in parameters:
        named = wanted.kind not in (wanted.VAR_KEYWORD, wanted.VAR_POSITIONAL)
        if named and wanted.default is wanted.empty and wanted.name not in offered:
            raise unknown(f"parameter of the {role}", wanted.name, offered)
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters)
    names = offered.keys() if takes_all else offered.keys() & {each.name for each in parameters}
    given = {name: offered[name]() for name in names}
    return found(**given), given


def _constants(values: Mapping[str, Any]) -> Offered:
    return {name: partial(values.get, name) for name in values}


def _arguments(launch: Launch, seed: int) -> Offered:
    """As they are before a launch."""
    scalars = (each for each in reversed(launch.arguments) if isinstance(each, ScalarArgument))
    arrays_of = {each.name: np.frombuffer(each.data, each.element.dtype) for each in scalars}
    values = {name: each[0] if len(each) == 1 else each for name, each in arrays_of.items()}
    return _constants(values) | {n: partial(_shaped, data, seed) for n, data in launch.data.items()}


def _shaped(data: BufferArgument, seed: int, values: NDArray[Any] | None = None) -> NDArray[Any]:
    """A copy of a buffer's values, in the shape of its file, of its image, or of its vectors."""
    first = arrays.content(data, seed)
    content = np.array(first if values is None else values).reshape(first.shape)
    lanes = (Element(data.dtype, data.lanes).stored,) * (data.lanes > 1)
    if data.image:
        return content.reshape(*data.image.shape[::-1], *lanes)
    return content.reshape(-1, *lanes) if content.ndim == 1 else content


def _as_buffer(values: NDArray[Any], data: BufferArgument) -> NDArray[Any]:
    if data.lanes == 3 and values.size == data.length // 4 * 3:
        values = values.reshape(-1, 3)
    try:
        cast = as_elements(
            values,
            Element(data.dtype, 3 if values.shape[-1:] == (data.lanes,) == (3,) else 1),
            lossy=True,
        )
    except InputError as error:
        raise InputError(f"its output {error}".replace("{name}", data.name)) from None
    if cast.size != data.length:
        raise InputError(
            f"it gave {cast.size:,} values for {data.name}, which has {data.length:,}."
        )
    lanes = cast[..., :3] if cast.shape != values.shape and data.lanes == 3 else cast
    if cast.dtype.kind in "iu" and not np.array_equal(lanes.reshape(-1), values.reshape(-1)):
        raise InputError(
            f"its values for {data.name} do not fit {cast.dtype}. If the kernel should wrap or "
            "round them, do so in the reference."
        )
    return cast.reshape(-1)


@cache
def _load(function: Function, role: str) -> Callable[..., Any]:
    """A file's only function, the one that is named, or the one that is named after its role."""
    if isinstance(function, bytes):
        unpickled: Callable[..., Any] = pickle.loads(function)
        return unpickled
    file, name = function
    module = import_file(file)
    functions = {
        key: value
        for key, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__
    }
    if not name and len(functions) == 1:
        return functions.popitem()[1]
    if (name or role) not in functions:
        raise unknown(f"function in {Path(file).name}", name or role, functions)
    return functions[name or role]
