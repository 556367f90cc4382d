"""Exporting the fastest configuration of each job on each device, for a program to ship."""

import json
import re
from typing import Any

from microbench import MicrobenchError, Result

_HEADER = """\
/* The fastest configuration that microbench found for each job on each device. */
#ifndef MICROBENCH_WINNERS_H
#define MICROBENCH_WINNERS_H
#include <stddef.h>

struct microbench_launch {{
    const char *kernel;
    unsigned dimensions;
    size_t global_size[3];
    size_t local_size[3]; /* All zero where the driver is to choose: pass NULL. */
    size_t local_bytes[{locals}]; /* For each local pointer among its parameters, in order. */
}};

struct microbench_size {{
    const char *name;
    double value;
}};

struct microbench_winner {{
    const char *device; /* As CL_DEVICE_NAME gives it. */
    const char *name;
    const char *files; /* The parts of the program, in order, with ; between them. */
    const char *preamble; /* Goes before them: the defines that can't be options. */
    const char *build_options;
    double nanoseconds;
    unsigned size_count;
    struct microbench_size sizes[{sizes}]; /* The numbers that make the job what it is. */
    unsigned launch_count;
    struct microbench_launch launches[{launches}];
}};

#define MICROBENCH_WINNER_COUNT {count}
static const struct microbench_winner microbench_winners[MICROBENCH_WINNER_COUNT] = {{
{rows}
}};

#endif
"""


def as_json(result: Result) -> str:
    """`--format winners`."""
    return json.dumps({"winners": _winners(result)}, indent=2) + "\n"


def as_header(result: Result) -> str:
    """`--format header`."""
    winners = _winners(result)
    return _HEADER.format(
        sizes=max(1, *(len(_sizes(each)) for each in winners)),
        launches=max(len(each["launches"]) for each in winners),
        locals=max(1, *(len(each["local_bytes"]) for one in winners for each in one["launches"])),
        count=len(winners),
        rows="\n".join(map(_row, winners)),
    )


def _winners(result: Result) -> list[dict[str, Any]]:
    """The first of each ranking, and the fastest case of each job that has no ranking."""
    ranked = {index for ranking in result.rankings for index in ranking.cases}
    cases = [result.cases[ranking.cases[0]] for ranking in result.rankings]
    rest = (case for at, case in enumerate(result.cases) if case.measured and at not in ranked)
    best: dict[object, Any] = {}
    for case in [*cases, *sorted(rest, key=lambda each: each.p50.value)]:
        if recipe := case.recipe:
            key = case.side, case.benchmark, case.params.get("device"), repr(recipe["job"])
            if key in best and "ranked-apart" in {notice.kind for notice in case.notices}:
                raise MicrobenchError(
                    f"{case.name} was ranked apart, so its job has no one winner. "
                    "Give a --reference or a --check."
                )
            best.setdefault(key, case)
    if not best:
        raise MicrobenchError(
            "There is no winner to export: this result holds no measured kernel with launch sizes."
        )
    return [
        {
            "name": case.name,
            "driver": case.driver,
            "nanoseconds": case.p50.value,
            "verification": case.verification,
            **case.recipe,
        }
        for case in sorted(best.values(), key=result.cases.index)
    ]


def _sizes(winner: dict[str, Any]) -> dict[str, float]:
    texts = ((name, str(value).removesuffix("f")) for name, value in winner["job"].items())
    return {
        name: float(text)
        for name, text in texts
        if re.fullmatch(r"-?\d+\.?\d*(e[-+]?\d\d?)?", text)
    }


def _row(winner: dict[str, Any]) -> str:
    sizes = [f"{{{_string(name)}, {float(value)!r}}}" for name, value in _sizes(winner).items()]
    launches = [
        f"{{{_string(each['kernel'])}, {len(each['global_size'])}, {_list(each['global_size'])}, "
        f"{_list(each['local_size'] or [0])}, {_list(each['local_bytes'] or [0])}}}"
        for each in winner["launches"]
    ]
    texts = [winner["device"], winner["name"], ";".join(winner["files"])]
    texts += [winner["preamble"], winner["build_options"]]
    fields = [
        *map(_string, texts),
        f"{winner['nanoseconds']:.1f}",
        f"{len(sizes)}, {_list(sizes or ['{NULL, 0}'])}",
        f"{len(launches)}, {_list(launches)}",
    ]
    return "    {" + ",\n     ".join(fields) + "},"


def _list(items: list[Any]) -> str:
    return f"{{{', '.join(map(str, items))}}}"


def _string(text: str) -> str:
    """A C string, in which no quote, trigraph or line break of the user's can act."""
    data = text.encode(errors="replace")
    letters = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in data)
    return f'"{"".join(letters)}"'
