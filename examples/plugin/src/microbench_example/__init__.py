"""An example of a package that extends microbench."""
