"""Connecting to a Dask scheduler, and learning which machines stand behind its workers."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, cast

import dask.config
from distributed import Client

from microbench.engine.cluster import task
from microbench.errors import InputError, MicrobenchError

_CONNECT_SECONDS = 5


@dataclass
class Machine:
    """One computer, however many of Dask's workers it has."""

    key: str
    """What tells it from the others, until it restarts."""
    name: str
    facts: dict[str, Any]
    workers: list[str] = field(default_factory=list)

    @property
    def kind(self) -> str:
        """Equal for machines whose figures can stand in one table."""
        return repr([self.facts[name] for name in ("machine", "system", "versions")])


@contextmanager
def connected(address: str) -> Iterator[Client]:
    """A client. Dask's own configuration gives it any certificates."""
    if address.startswith("tls://") and not dask.config.get("distributed.comm.tls.ca-file", None):
        raise InputError(
            "A tls:// address needs certificates. Set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, and "
            "…__CLIENT__CERT and …__CLIENT__KEY."
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # Of versions, which are checked below.
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise MicrobenchError(f"Can't reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client


def machines_of(client: Client) -> list[Machine]:
    """All of them, by name. Each must have this very release of microbench."""
    try:
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except TimeoutError:
        raise MicrobenchError("The Dask scheduler has no workers.") from None
    ours, versions = task.release(), cast(dict[str, Any], client.get_versions())
    places = {
        "the client": versions["client"],
        "the scheduler": versions["scheduler"],
        **versions["workers"],
    }
    if len({each["packages"]["distributed"] for each in places.values()}) > 1:
        listed = ", ".join(
            f"{each['packages']['distributed']} on {name}" for name, each in places.items()
        )
        raise MicrobenchError(f"Install one version of distributed everywhere. It is {listed}.")
    found: dict[str, Machine] = {}
    for worker, answer in sorted(client.run(task.identify, on_error="return").items()):
        has = answer["release"] if isinstance(answer, dict) else f"none that works ({answer!r})"
        if has != ours:
            raise MicrobenchError(f"The worker {worker} needs microbench {ours}, and has {has}.")
        key, name = answer["key"], answer["name"]
        if key not in found:
            twins = sum(each.name.startswith(name) for each in found.values())
            is_clone = any(each.name == name for each in found.values())
            found[key] = Machine(key, name + f"-{twins + 1}" * is_clone, answer["facts"])
        found[key].workers.append(worker)
    return sorted(found.values(), key=lambda each: each.name)


def most_alike(machines: list[Machine]) -> list[Machine]:
    """The largest set of like machines."""
    kinds: dict[str, list[Machine]] = defaultdict(list)
    for each in machines:
        kinds[each.kind].append(each)
    return max(kinds.values(), key=len)
