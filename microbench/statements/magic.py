"""`%microbench` and `%%microbench`, for IPython and notebooks."""

import re
import shlex
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import needs_local_scope, no_var_expand

from microbench.errors import MicrobenchError, unknown
from microbench.plan.options import Options
from microbench.plan.settings import declarations, flag
from microbench.result.model import Result
from microbench.statements.job import timeit

_WORD = r"""(?:[^\s'"]|'[^']*'|"[^"]*")+"""


def register(shell: Any) -> None:
    """Add the magic to a shell."""

    @no_var_expand
    @needs_local_scope
    def microbench(line: str, cell: str | None = None, local_ns: Any = None) -> Result:
        """Time a statement, with intervals, in the state that this session is in.

            %microbench [OPTIONS] STATEMENT
            %%microbench [OPTIONS] [SETUP]

        The options are those of `microbench timeit`, such as --max-time 5 or --memory.
        """
        try:
            keywords, code = _split(line)
            own = {"reset": keywords.pop("reset", []), "setup": keywords.pop("setup", [])}
            if not (code if cell is None else cell).strip():
                raise UsageError("Give a statement to time.")
            if cell is not None:
                own["setup"].append(shell.transform_cell(code))
            statement = shell.transform_cell(code if cell is None else cell)
            inner = local_ns is not None and local_ns is not shell.user_ns
            names = {**shell.user_ns, **local_ns} if inner else shell.user_ns
            return timeit(statement, options=keywords, namespace=names, **own)
        except MicrobenchError as error:
            raise UsageError(str(error)) from None

    shell.register_magic_function(microbench, "line_cell")


def _split(line: str) -> tuple[dict[str, Any], str]:
    """The options at the start of a line, as keywords, and the code after them."""
    forms = {flag(name): (name, each.form) for name, each in declarations(Options).items()}
    forms |= {"--reset": ("reset", "list"), "--setup": ("setup", "list"), "-s": ("setup", "list")}
    keywords: dict[str, Any] = {}
    while found := re.match(r"\s*(--[a-z][a-z-]+|-s(?= +[\w'\"]))", line):
        typed, line = found[1], line[found.end() :]
        name, form = forms.get(typed.replace("--no-", "--"), ("", ""))
        if not name:
            raise unknown("option", typed, forms)
        if form == "switch":
            keywords[name] = not typed.startswith("--no-")
        elif value := re.match(rf"(?:=|\s+)({_WORD})", line):
            (text,), line = shlex.split(value[1]), line[value.end() :]
            keywords[name] = [*keywords.get(name, []), text] if form == "list" else text
        else:
            raise UsageError(f"{typed} needs a value.")
    if found := re.match(r"\s*(-[nrp](?= *\d+ +\w)|-[oqtc](?= +\w+[(.]))", line):
        raise UsageError(
            f"{found[1]} is %timeit's. Counts are automatic; see --iterations and --processes."
        )
    return keywords, line.strip()
