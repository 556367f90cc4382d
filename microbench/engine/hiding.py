"""Keeping a run's secrets out of its result."""

import hmac
import os
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from microbench.engine.earlier import cache_folder
from microbench.plan.secrets import Secrets


def own_key() -> bytes:
    """Random bytes that stay in the user's cache folder."""
    key = os.urandom(32)
    with suppress(OSError, RuntimeError):
        if not (file := cache_folder() / "key").exists():
            file.write_bytes(key)
        key = file.read_bytes() or key
    return key


def cluster_key() -> bytes:
    """One key for all the machines of a cluster. It tells them nothing of the user's own."""
    return hmac.digest(own_key(), b"cluster", "sha256")


def fingerprint(values: Collection[str], key: bytes) -> str:
    """Lets `--resume` see that a hidden value has changed, and tells nobody else anything."""
    return hmac.new(key, ascii(sorted(values)).encode(), "sha256").hexdigest()[:16]


def scrubbed(value: Any, secrets: Secrets) -> Any:
    """Text, or the facts of a notice, less any secret in it."""
    if isinstance(value, dict):
        return {name: scrubbed(each, secrets) for name, each in value.items()}
    if isinstance(value, list):
        return [scrubbed(each, secrets) for each in value]
    return secrets.text(value) if isinstance(value, str) else value
