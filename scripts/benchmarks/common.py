"""What the side-by-side benchmarks share."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import microbench
from microbench.engine.workspace import open_workspace
from microbench.extension import Device

HERE = Path(__file__).parent
MICROBENCH = (sys.executable, "-m", "microbench")


@dataclass(frozen=True)
class Finished:
    """A command that ran."""

    seconds: float
    output: str
    status: int


def arguments(doc: str | None, **defaults: int | str) -> argparse.Namespace:
    """Parse `--device`, and an option for each default."""
    parser = argparse.ArgumentParser(description=doc)
    parser.add_argument("--device", default="", help="as microbench takes it")
    for name, default in defaults.items():
        parser.add_argument(
            f"--{name}", type=type(default), default=default, help="default: %(default)s"
        )
    return parser.parse_args()


def find_device(wanted: str) -> Device:
    """The device that microbench would take. Prints it, since a machine may list several."""
    with open_workspace() as workspace:
        device = workspace.hosts(microbench.Options(device=wanted), "opencl")[0].device
    print(f"Device: {device.title}")
    return device


def run(*words: object, env: Mapping[str, str] | None = None, check: bool = True) -> Finished:
    """Run a command, and time it."""
    start = perf_counter()
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=env)
    if check and done.returncode:
        sys.exit(f"{words} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return Finished(perf_counter() - start, done.stdout, done.returncode)


def measured(
    *words: object, env: Mapping[str, str] | None = None, check: bool = True
) -> tuple[microbench.Result, Finished]:
    """Run a microbench command, and load its result."""
    with scratch() as folder:
        finished = run(*MICROBENCH, *words, "--json", folder / "result.json", env=env, check=check)
        return microbench.load(folder / "result.json"), finished


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def cold_caches(folder: Path) -> dict[str, str]:
    """Variables that put every compiler's cache in a folder."""
    names = ("CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME")
    return os.environ | {name: str(folder / name) for name in names}


def pyperf_chain(device: Device, *options: object, size: int = 100) -> Finished:
    """pyperf's default run of the launch chain."""
    return run(
        sys.executable, HERE / "pyperf_chain.py", *options, device.platform, device.name, size
    )


def clpeak(device: Device, *tests: str) -> str:
    """What clpeak prints for a device."""
    for platform in range(8):  # Its loader may order the platforms differently from pyopencl's.
        if device.platform in run("clpeak", "--platform", platform, "--device", 999).output:
            place = "--platform", platform, "--device", device.address[1]
            return run("clpeak", *place, *tests).output
    sys.exit(f"clpeak does not find {device.platform}.")
