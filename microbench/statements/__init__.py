"""A plugin that times statements: `microbench timeit`, and the notebook's `%microbench`."""
