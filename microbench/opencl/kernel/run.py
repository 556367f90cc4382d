"""`microbench kernel`, as a function."""

from collections.abc import Mapping, Sequence
from typing import Any

from microbench import Options, Result
from microbench.extension.commands import Run, ScreenedRun, api_call, execute
from microbench.opencl.kernel.spec import File, KernelSpec


def tune(
    files: File | Sequence[File],
    /,
    options: Options | Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Result:
    """Time, verify and tune kernels. The keywords are the options of `microbench kernel`.

    Buffers can be numpy arrays, which are left as they were, and `reference` can be a function.
    """
    spec, settings = KernelSpec.from_keywords({**keywords, "files": files}), Options.of(options)
    run = (Run if spec.exhaustive else ScreenedRun)([spec.job(settings)], settings)
    return execute(run, api_call("tune", files, **keywords))
