"""The hooks. Every command imports this module, so it only names things."""

from microbench import Command, hookimpl

SPLIT = "microbench_threads.split:Split"


@hookimpl
def microbench_backends() -> dict[str, str]:
    return {"threads": "microbench_threads.backend:Threads"}


@hookimpl
def microbench_commands() -> dict[str, Command]:
    text = "Find into how many pieces a hashing job is best split."
    return {"split": Command("microbench_threads.split:find_split", text, SPLIT)}


@hookimpl
def microbench_suite_entries() -> dict[str, str]:
    return {"split": SPLIT}
