"""`microbench kernel`, as a function."""

from collections.abc import Mapping, Sequence
from typing import Any

from microbench import Options, Result
from microbench.extension.commands import ScreenedRun, api_call, execute
from microbench.opencl.kernel.spec import File, KernelSpec


def tune(
    files: File | Sequence[File],
    /,
    options: Options | Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Result:
    """Time, verify and tune kernels. The keywords are the options of `microbench kernel`.

    A file can be source text, and data can be numpy arrays, which are left as they were.
    `reference` and `check` can be functions.
    """
    spec, settings = KernelSpec.from_keywords({**keywords, "files": files}), Options.of(options)
    run = ScreenedRun([spec.job(settings)], settings)
    return execute(run, api_call("tune", files, **keywords))
