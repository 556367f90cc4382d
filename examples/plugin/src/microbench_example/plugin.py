"""One of each hook."""

import resource
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import microbench


@microbench.hookimpl
def microbench_fixtures() -> dict[str, str]:
    return {"digest": "microbench_example.checksum:Checksum"}


@microbench.hookimpl
def microbench_exporters() -> dict[str, object]:
    def medians(result: "microbench.Result") -> str:
        return "".join(f"{c.name}\t{c.p50.value}\n" for c in result.cases if c.measured)

    return {"medians": medians}


@microbench.hookimpl
def microbench_environment() -> dict[str, str]:
    return {"openssl": ssl.OPENSSL_VERSION}


@microbench.hookimpl
def microbench_observe(observed: dict[str, float]) -> object:
    @contextmanager
    def count_page_faults() -> Iterator[None]:
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        yield
        observed["page_faults"] = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    return count_page_faults()
