"""Suites: many benchmarks in one TOML file."""
