"""The command that measures one configuration again."""

import os

from microbench.fixture.parameters import Value
from microbench.plan.options import flag
from microbench.tuning.spec import KernelSpec, names, several, shape_text


def rerun_words(spec: KernelSpec, params: dict[str, Value]) -> list[str] | None:
    """The arguments of `microbench`, or None where the job holds Python objects."""
    args = {name: params.get(name, given) for name, given in spec.args.items()}
    values = (*args.values(), *spec.expect.values(), spec.reference or "")
    if not all(isinstance(value, str | int | float | os.PathLike) for value in values):
        return None
    words = ["kernel", str(params["file"])]
    for name in ("kernel", "global", "local", "device"):
        words += [flag(name), str(params[name])] if name in params else []
    words += [f"-D{name}={params[name]}" for name in spec.defines]
    for option, pairs in (("--arg", args), ("--type", spec.types), ("--expect", spec.expect)):
        for name, value in pairs.items():
            words += [option, f"{name}={value}"]
    words += [f"-I{folder}" for folder in several(spec.include)]
    words += [f"--build-option={text}" for text in several(spec.build_options)]
    words += [f"--output={name}" for name in names(spec.outputs)]
    words += [f"--job-define={name}" for name in names(spec.job_defines)]
    for name in ("reference", "reference_global", "rtol", "atol", "bytes", "operations"):
        if (value := getattr(spec, name)) is not None:
            words.append(f"{flag(name)}={shape_text(value)}")
    switches = {"--pad": spec.pad, "--cold": spec.cold, "--no-verify": not spec.verify}
    return words + [switch for switch, on in switches.items() if on]
