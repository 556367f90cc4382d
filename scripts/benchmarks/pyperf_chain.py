"""The launch chain as a pyperf user would write it."""

import pyperf

runner = pyperf.Runner(add_cmdline_args=lambda cmd, a: cmd.extend([a.platform, a.name, a.size]))
for name in ("platform", "name", "size"):
    runner.argparser.add_argument(name)
args = runner.parse_args()
size = int(args.size)

if args.worker:
    import pyopencl as cl

    platform = next(each for each in cl.get_platforms() if each.name == args.platform)
    context = cl.Context([d for d in platform.get_devices() if d.name.strip() == args.name][:1])
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, "kernel void empty() {}").build(), "empty")


def chain() -> None:
    after = None
    for _ in range(size):
        after = (cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,), None, after),)
    after[0].wait()


runner.bench_func("chain", chain)
