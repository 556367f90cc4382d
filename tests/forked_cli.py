"""Runs the command line in a fork of a process that has imported it, which is quicker."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    ["microbench.cli.main", "microbench.api.measuring", "microbench.output.formats.table"]
)


def run_forked(words):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "out"), Path(folder, "err")
        process = _context.Process(target=_main, args=(words, dict(os.environ), files))
        process.start()
        process.join(300)
        process.kill()
        return subprocess.CompletedProcess(words, process.exitcode, *map(Path.read_text, files))


def _main(words, variables, files):
    from microbench.cli.main import main

    os.environ.clear()
    os.environ.update(variables)
    for descriptor, file in enumerate(files, start=1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["microbench", *words]
    main()
