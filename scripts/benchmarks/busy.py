"""A CPU-bound piece of work whose length can be set, as a fixture and as a pyperf script."""

import sys

from microbench import Fixture


def work(size: int) -> None:
    x = 0
    for _ in range(size):
        x = (x * 5 + 1) & 127


class Busy(Fixture):
    """Do arithmetic on small integers."""

    size: int = 10_000
    copy: int = 0  # Makes more cases without changing the work.

    def run(self) -> None:
        work(self.size)


class BusyInCompany(Busy):
    """The same, with all its cases in one process."""

    shares_process = True


class Empty(Fixture):
    """Do nothing."""

    def run(self) -> None:
        pass


if __name__ == "__main__":
    import pyperf

    runner = pyperf.Runner(add_cmdline_args=lambda command, args: command.append(args.size))
    runner.argparser.add_argument("size")
    runner.bench_func("busy", work, int(runner.parse_args(sys.argv[1:]).size))
