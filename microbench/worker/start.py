"""The script that starts a keeper: `python -P start.py SOCKET`."""

import importlib.util
import os
import sys

if __name__ == "__main__":
    # Load the parent's copy of microbench and nothing else from the parent's environment, so
    # that both ends speak one protocol even under another interpreter.
    package = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120
    spec = importlib.util.spec_from_file_location("microbench", f"{package}/__init__.py")
    assert spec and spec.loader
    sys.modules["microbench"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["microbench"])

    from microbench.worker.serve import keep

    keep(int(sys.argv.pop(1)))
