"""The launch of a reference kernel, which does the same job as a case on the same buffers."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from microbench import InputError
from microbench.extension import Value
from microbench.extension.commands import Failure
from microbench.opencl.kernel.arguments import Slot
from microbench.opencl.kernel.axes import DRIVER
from microbench.opencl.kernel.calls import KernelCall, calls_in
from microbench.opencl.kernel.inputs import part_of
from microbench.opencl.kernel.launch import Built, KernelParameter, Launch, Source
from microbench.opencl.kernel.launches import Launcher
from microbench.opencl.kernel.spec import shape_text


def reference_launch(
    launcher: Launcher,
    build: Callable[[Source], Built | Failure],
    params: Mapping[str, Value],
    case: Launch,
) -> Launch:
    """It has the case's defines, arguments and sizes, apart from those that it is given."""
    spec, space = launcher.spec, launcher.space
    parts = () if spec.reference is None else (part_of(spec.reference, "reference"),)
    built, own = build(launcher.source(params, parts)), build(launcher.source(params))
    if isinstance(built, Failure) or isinstance(own, Failure):
        reason = next(each.reason for each in (built, own) if isinstance(each, Failure))
        raise InputError(f"The reference {parts[0] if parts else ''}: {reason}")
    theirs = space.calls(params)
    same = [replace(c, kernel=s.kernel) for c, s in zip(theirs, case.stages, strict=True)]
    if spec.reference_kernel:
        calls = calls_in(spec.reference_kernel)
    elif all(call.kernel in built.kernels for call in same) and len(same) > 1:
        calls = tuple(same)
    else:
        calls = (KernelCall(same[0].kernel if same[0].kernel in built.kernels else None),)
    calls = tuple(_sized(call, theirs[0], launcher) for call in calls)
    if not all(call.size or "global" in params for call in calls):
        raise InputError("The reference needs a size: add --reference-global.")
    for call in calls:
        if problem := space.sizes(params, call).problem:
            raise InputError(f"The reference can't be launched: {problem}.")
    if len(calls) == len(theirs) == 1:
        parameters = built.kernels[launcher.slots(built, params, calls[0])[0]]
        slots = launcher.slots(own, params, theirs[0])[1]
        known = {*spec.args, *spec.defines, *(slot.given for slot in slots)}
        calls = (_by_position(calls[0], parameters, slots, known),)
    try:
        return launcher.launch(built, params, calls, case.data)
    except InputError as error:
        hint = "Where its names differ, add --reference-kernel 'NAME(its=ours)'."
        raise InputError(f"In the reference: {error}\n{hint}") from None


def _sized(call: KernelCall, theirs: KernelCall, launcher: Launcher) -> KernelCall:
    """A size of its own frees it of the case's local size, unless other sizes follow from that."""
    spec = launcher.spec
    own = call.size or (spec.reference_global and shape_text(spec.reference_global))
    free = own and not (spec.pad or launcher.space.needs_local)
    return replace(
        call, size=own or theirs.size, local=call.local or (DRIVER if free else theirs.local)
    )


def _by_position(
    call: KernelCall, parameters: tuple[KernelParameter, ...], slots: list[Slot], known: set[str]
) -> KernelCall:
    """A parameter whose name the job lacks gets what the case's kernel has in the same place."""
    given = call.given_to(parameters)
    foreign = [at for at, p in enumerate(parameters) if given[at] == p.name and p.name not in known]
    pairs = [(parameters[at], slots[at]) for at in foreign if len(parameters) == len(slots)]
    # Pointers that are `const` in the one but not the other, both ways round, have been swapped.
    swapped = len({p.const for p, s in pairs if p.space and p.const != s.parameter.const}) > 1
    if pairs and not (swapped or any(slot.given in given for _, slot in pairs)):
        for at in foreign:
            given[at] = slots[at].given
    for text, parameter in zip(given, parameters, strict=True):
        if parameter.const and parameter.space and text not in known:  # Its data would be made up.
            raise InputError(
                f"The reference reads {text}, which the job lacks. Say which argument that is, as "
                f"in --reference-kernel '{call.kernel or ''}({text}=NAME)'."
            )
    return replace(call, positional=tuple(given), named={})
