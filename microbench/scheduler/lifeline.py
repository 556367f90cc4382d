"""Clean-up that happens however the parent ends, SIGKILL included."""

import subprocess

END_WORKER = """
for file in $(grep -slzxF "$1" /proc/[0-9]*/environ); do
    file=${file#/proc/}; kill -KILL "${file%/environ}"
done
kill -KILL 0
"""
"""Ends whatever has a worker's mark in its environment, and then the worker's process group."""


def hold(script: str, *arguments: str) -> "subprocess.Popen[bytes]":
    """Start a shell, leading a new process group, that runs `script` once its input closes.

    Only this process holds that pipe, so the system closes it when this process dies. A thread in
    the worker would not do: it can't run while a hung driver call holds the interpreter's lock.
    """
    return subprocess.Popen(
        ["/bin/sh", "-c", f"trap '' HUP INT TERM; read _; {script}", "sh", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )


def let_go(shell: "subprocess.Popen[bytes]") -> None:
    """Run a held script now, and wait for it."""
    shell.communicate(b"\n")
