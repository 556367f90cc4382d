"""How often `ab --base` catches a planted 12% slowdown, and how often it trips on no change."""

import os
from pathlib import Path

import numpy as np

from common import MICROBENCH, arguments, run, scratch

LIBRARY = "def work():\n    total = 0\n    for _ in range({}):\n        total ^= 1\n"
FILES = {
    "src/library/__init__.py": LIBRARY.format(10_000),
    "bench/test_it.py": "from library import work\ndef test_it(benchmark): benchmark(work)\n",
    "bench/plain.py": "from library import work\ndef bench_it(): work()\n",
}

args = arguments(__doc__, tries=20)
with scratch() as folder:
    os.chdir(folder)
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    for step in ("init", "add .", "commit -m base"):
        run("git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", *step.split())
    for command in ("run bench/plain.py", "pytest bench"):
        for title, steps in (("no change", 10_000), ("12% slower", 11_200)):
            Path("src/library/__init__.py").write_text(LIBRARY.format(steps))
            words = *MICROBENCH, "ab", "--base", "HEAD", command, "--fail-slower", "5%"
            runs = [run(*words, check=False) for _ in range(args.tries)]
            print(
                f"{command}, {title}: exit 3 in {sum(each.status == 3 for each in runs)} and "
                f"exit 0 in {sum(each.status == 0 for each in runs)} of {args.tries}; "
                f"median {np.median([each.seconds for each in runs]):.1f} s",
                flush=True,
            )
