"""Running a user's Python reference to get the right outputs."""

import inspect
import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microbench import InputError
from microbench.extension import arguments_of, enter_phase, import_file, unknown
from microbench.opencl.kernel.launch import BufferArgument, Launch, ScalarArgument
from microbench.opencl.kernel.running import arrays


def compute(
    reference: bytes | tuple[str, str], launch: Launch, defines: dict[str, Any], seed: int
) -> dict[str, str]:
    """Call a pickled function, or one in a file, and save its outputs as `launch.capture` says."""
    enter_phase("the reference")
    function = pickle.loads(reference) if isinstance(reference, bytes) else _find(*reference)
    data = launch.data
    offered = defines | {name: _shaped(each, seed) for name, each in data.items()}
    for each in launch.arguments:
        if isinstance(each, ScalarArgument):
            values = np.frombuffer(each.data, each.dtype)
            offered[each.name] = values[0] if len(values) == 1 else values

    parameters = arguments_of(function).values()
    for wanted in parameters:
        named = wanted.kind not in (wanted.VAR_KEYWORD, wanted.VAR_POSITIONAL)
        if named and wanted.default is wanted.empty and wanted.name not in offered:
            raise unknown("parameter of the reference", wanted.name, offered)
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters)
    names = offered.keys() if takes_all else offered.keys() & {each.name for each in parameters}
    returned = function(**{name: offered[name] for name in names})

    files = launch.capture or {}
    saved = {}
    for name, values in _outputs(returned, files, offered, data, seed).items():
        if name not in data:
            raise unknown("buffer returned by the reference", name, data)
        if name in files:
            np.save(files[name], _as_buffer(np.asarray(values), data[name]))
            saved[name] = files[name]
    return saved


def _as_buffer(values: NDArray[Any], data: BufferArgument) -> NDArray[Any]:
    if data.lanes == 3 and values.size == data.length // 4 * 3:
        values = np.pad(values.reshape(-1, 3), ((0, 0), (0, 1)))
    if values.size != data.length:
        raise InputError(
            f"it gave {values.size:,} values for {data.name}, which has {data.length:,}."
        )
    cast = values.astype(data.dtype)
    if cast.dtype.kind != "f" and not np.array_equal(cast, values):
        raise InputError(
            f"its values for {data.name} do not fit {cast.dtype}. If the kernel should wrap or "
            "round them, do so in the reference."
        )
    return cast.reshape(-1)


def _outputs(
    returned: Any,
    files: dict[str, str],
    offered: dict[str, Any],
    data: dict[str, BufferArgument],
    seed: int,
) -> Mapping[str, Any]:
    if isinstance(returned, Mapping):
        return returned
    if returned is not None:
        if len(files) != 1:
            listed = ", ".join(files)
            raise InputError(f"return a dict by name, since the kernel can write to: {listed}.")
        return dict.fromkeys(files, returned)
    if all(np.array_equal(offered[name], _shaped(data[name], seed)) for name in files):
        raise InputError("it returned nothing, and changed no buffer in place.")
    return {name: offered[name] for name in files}


def _shaped(data: BufferArgument, seed: int) -> Any:
    content = np.array(arrays.content(data, seed))
    stored = 4 if data.lanes == 3 else data.lanes
    return content.reshape(-1, stored) if data.lanes > 1 and content.ndim == 1 else content


def _find(file: str, name: str) -> Callable[..., Any]:
    module = import_file(file)
    functions = {
        key: value
        for key, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__
    }
    if not name and len(functions) == 1:
        return functions.popitem()[1]
    if (name or "reference") not in functions:
        raise unknown(f"function in {Path(file).name}", name or "reference", functions)
    return functions[name or "reference"]
