"""What `--kernel` takes: a name, a call that gives it arguments and sizes, or a pipeline of those.

reduce(values, partial, n)+reduce(partial, total, 64, global=64, local=64)
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from microbench import InputError
from microbench.opencl.kernel.expressions import split_list
from microbench.opencl.kernel.launch import KernelParameter

_CALL = re.compile(r"([A-Za-z_]\w*)?\s*(?:\((.*)\))?", re.DOTALL)
KEYWORD = re.compile(r"([A-Za-z_]\w*)\s*=(?!=)\s*(.+)", re.DOTALL)


@dataclass(frozen=True)
class KernelCall:
    """One stage. What it leaves out is the job's: an argument of the same name, or a size."""

    kernel: str | None = None
    positional: tuple[str, ...] = ()
    named: dict[str, str] = field(default_factory=dict)
    """By parameter: the name of one of the job's arguments, or an expression."""
    size: str | None = None
    local: str | None = None

    @property
    def texts(self) -> list[str]:
        """All that it gives to parameters."""
        return [*self.positional, *self.named.values()]

    def given_to(self, parameters: tuple[KernelParameter, ...]) -> list[str]:
        """What each parameter gets."""
        names = [parameter.name for parameter in parameters]
        if len(self.positional) > len(names):
            raise InputError(f"{len(self.positional)} arguments are given, for {len(names)}.")
        for name in self.named.keys() - names[len(self.positional) :]:
            raise InputError(f"{name} is given twice, or is not in the signature.")
        return [*self.positional, *(self.named.get(n, n) for n in names[len(self.positional) :])]


@lru_cache(maxsize=1024)
def calls_in(text: str | None) -> tuple[KernelCall, ...]:
    """The stages of one variant. With no text, that is a program's only kernel."""
    return tuple(map(_call, split_list(text, "+"))) if text else (KernelCall(),)


def _call(text: str) -> KernelCall:
    if not (text and (match := _CALL.fullmatch(text))):
        raise InputError(f"--kernel: write {text!r} as NAME, NAME(x=y, global=SIZE) or A+B.")
    items = split_list(match[2]) if (match[2] or "").strip() else []
    keywords = [KEYWORD.fullmatch(item) for item in items]
    named = {found[1]: found[2] for found in keywords if found}
    positional = tuple(item for item, found in zip(items, keywords, strict=True) if not found)
    size, local = named.pop("global", None), named.pop("local", None)
    return KernelCall(match[1], positional, named, size, local)
