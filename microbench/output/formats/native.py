"""microbench's own result format."""

from microbench.result.files import encode
from microbench.result.model import Result


def native(result: Result) -> str:
    """What `--json` saves."""
    return encode(result).decode() + "\n"
