"""Runs pytest-benchmark and pytest-codspeed suites: `microbench pytest`, `pytest --microbench`.

A template collects the tests. A fork of it sets up the fixtures that several tests share, and forks
again for each test, whose call of `benchmark` is the visit.
"""
