"""`python -m microbench`."""

from microbench.cli.main import main

main()
