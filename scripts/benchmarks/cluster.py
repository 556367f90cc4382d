"""A sleep-bound suite here, on one machine of a cluster, and on two. Workers stand for machines."""

import os
from collections import defaultdict

import numpy as np
from distributed import Client, LocalCluster, Nanny

from common import arguments, measured, scratch

NAP = "import time\ndef bench_nap(milliseconds: float = 1): time.sleep(milliseconds / 1000)"


def main() -> None:
    args = arguments(__doc__, cases=24, pairs=2)
    local = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with scratch() as folder, LocalCluster(**local) as one, LocalCluster(**local) as two:
        os.chdir(folder)
        (folder / "nap.py").write_text(NAP)
        for cluster, count in ((one, 1), (two, 2)):
            for number in range(count):
                options = {
                    "nthreads": 1,
                    "silence_logs": 40,
                    "env": {"MICROBENCH_MACHINE": f"machine-{number}"},
                }
                cluster.worker_spec[number] = {"cls": Nanny, "options": options}
            cluster.scale(count)
            with Client(cluster) as client:
                client.wait_for_workers(count)
        sweep = "--milliseconds", ",".join(str(30 + each / 10) for each in range(args.cases))
        places = {
            "here": (),
            "one": ("--cluster", one.scheduler_address),
            "two": ("--cluster", two.scheduler_address),
        }
        seconds, p50s = defaultdict(list), {}
        for _ in range(args.pairs):
            for name, where in places.items():
                result, finished = measured("run", "nap.py", *sweep, *where)
                seconds[name].append(round(finished.seconds, 1))
                p50s[name] = np.array([case.p50.value for case in result.cases])
    print(f"Seconds: {dict(seconds)}")
    print(
        f"Two are {np.median(np.divide(seconds['one'], seconds['two'])):.2f} times as quick as one"
    )
    print(
        f"Their p50s are within {np.abs(p50s['two'] / p50s['here'] - 1).max():.2%} of a local run's"
    )


if __name__ == "__main__":
    main()
