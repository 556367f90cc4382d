"""A worker's end of the socket to the parent."""

import os
import socket
import sys
from contextlib import suppress
from time import monotonic

from microbench.worker.protocol import BEAT_SECONDS, HEADER, Progress, frame

_socket: socket.socket | None = None
_last_message = 0.0
phase = "start-up"
"""What the worker is doing, for the message if it goes wrong."""


def connect(descriptor: int) -> None:
    """Use this socket from now on. One that was inherited by forking is closed."""
    global _socket
    os.set_inheritable(descriptor, False)
    if _socket:
        _socket.close()
    _socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, descriptor)
    _socket.setblocking(True)  # The fixture's import may have set a default timeout.


def receive() -> tuple[bytes, list[int]] | None:
    """The next pickled call, with any descriptors sent along. None once the parent has hung up."""
    assert _socket
    try:
        header, descriptors, _, _ = socket.recv_fds(_socket, HEADER.size, 2, socket.MSG_WAITALL)
    except ConnectionError:
        return None
    if len(header) < HEADER.size:
        return None
    (size,), body = HEADER.unpack(header), b""
    while len(body) < size and (more := _socket.recv(size - len(body), socket.MSG_WAITALL)):
        body += more
    return (body, descriptors) if len(body) == size else None


def send(message: object) -> None:
    """Send one message, whole. Before `connect`, it goes nowhere."""
    global _last_message
    data = frame(message)
    if _socket:
        _socket.sendall(data)
    _last_message = monotonic()


def flush_output() -> None:
    """Write out what has been printed so far."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()


def enter_phase(name: str) -> None:
    """Say what the worker is about to do. It also restarts the parent's `--timeout`."""
    global phase
    phase = name
    send(Progress(name))


def beat() -> None:
    """Show progress. It wakes the parent, so it is called between samples and sent seldom."""
    if monotonic() - _last_message > BEAT_SECONDS:
        send(Progress(phase))
