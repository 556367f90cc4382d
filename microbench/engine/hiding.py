"""Keeping a run's secrets out of its result."""

import hmac
import os
from contextlib import suppress
from typing import Any

from microbench.engine.earlier import cache_folder
from microbench.plan.secrets import Secrets


def fingerprint(secrets: Secrets) -> str | None:
    """Lets `--resume` see that a hidden value has changed, and tells nobody else anything.

    It is keyed by random bytes that stay in the user's cache folder.
    """
    if not secrets.values:
        return None
    key = os.urandom(32)
    with suppress(OSError, RuntimeError):
        if not (file := cache_folder() / "key").exists():
            file.write_bytes(key)
        key = file.read_bytes() or key
    return hmac.new(key, ascii(sorted(secrets.values)).encode(), "sha256").hexdigest()[:16]


def scrubbed(value: Any, secrets: Secrets) -> Any:
    """Text, or the facts of a notice, less any secret in it."""
    if isinstance(value, dict):
        return {name: scrubbed(each, secrets) for name, each in value.items()}
    if isinstance(value, list):
        return [scrubbed(each, secrets) for each in value]
    return secrets.text(value) if isinstance(value, str) else value
