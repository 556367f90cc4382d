"""Fixtures that import this are timed on a clock that moves only when they say so."""

from microbench.fixture import loop

READ = 30
"""The nanoseconds that reading the clock takes."""
now = 0


def spend(nanoseconds):
    global now
    now += nanoseconds


def read():
    spend(READ)
    return now


loop.clock = read
