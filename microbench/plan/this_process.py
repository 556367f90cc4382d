"""Whether forks of this process would do its work as it does."""

import re
from pathlib import Path

from microbench.result.environment import system_file

_RUNTIMES = {
    "a GPU": r" /dev/(?!zero|shm/)",
    "JAX": r"^tf_XLA",
    "TBB": r"/libtbb",
    "OpenCV": r"/cv2[^/]*\.so",
}
"""How each shows among the mapped files or the names of threads. A fork can't use a GPU, and does
the others' parallel work on one thread. Runtimes whose forks hang instead are found by trying."""


def runtime_that_forks_lose() -> str | None:
    """The name of such a runtime, if this process has started one."""
    threads = list(Path("/proc/self/task").glob("*/comm"))
    if len(threads) < 2:
        return None
    text = "\n".join(system_file(str(each)) or "" for each in ["/proc/self/maps", *threads])
    return next((name for name, sign in _RUNTIMES.items() if re.search(sign, text, re.M)), None)
