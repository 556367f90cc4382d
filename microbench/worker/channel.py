"""The worker's end of the pipe to its parent."""

import os
from time import monotonic

from microbench.worker.protocol import BEAT_SECONDS, Progress, frame

_descriptor = -1
_last_message = 0.0
phase = "start-up"
"""What the worker is doing, for the message if it goes wrong."""


def connect(descriptor: int) -> None:
    """Send all further messages down this pipe."""
    global _descriptor
    _descriptor = descriptor


def send(message: object) -> None:
    """Send one message, whole."""
    global _last_message
    data = memoryview(frame(message))
    while data:
        data = data[os.write(_descriptor, data) :]
    _last_message = monotonic()


def enter(name: str) -> None:
    """Start a phase, which also restarts the parent's deadline."""
    global phase
    phase = name
    send(Progress(name))


def beat() -> None:
    """Show progress. It wakes the parent, so it is called between samples and sent seldom."""
    if monotonic() - _last_message > BEAT_SECONDS:
        send(Progress(phase))
