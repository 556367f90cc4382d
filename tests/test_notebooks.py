"""The magics and the display, in a real kernel."""

import pytest
from jupyter_client.manager import start_new_kernel

QUICK = "--processes 2 --iterations 2 --warmup 1"


@pytest.fixture
def run_cell():
    manager, client = start_new_kernel()

    def run(code):
        shown = {"text/plain": ""}

        def take(message):
            content = message["content"]
            shown.update(content.get("data", {}))
            shown["text/plain"] += content.get("text", "") + content.get("evalue", "")

        client.execute_interactive(code, output_hook=take, timeout=120)
        return shown

    run("%load_ext microbench")
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_session(run_cell):
    def text(code):
        return run_cell(code)["text/plain"].strip()

    run_cell(
        """
        import asyncio, decimal, functools, microbench, time
        decimal.getcontext().prec = 3000
        seen = []

        @functools.lru_cache
        def digits(): return len(str(decimal.Decimal(1) / 3))

        def work(size: int = 1):
            seen.append(size)
            assert digits() == 3002 and size > 0, "<b>$bad$"
        """
    )
    assert text(f"r = %microbench {QUICK} work(len(f'{{seen}}$x'))\nr.ok, seen") == "(True, [])"
    run_cell(f"%%microbench {QUICK} --json cell.json n = 0.002\nawait asyncio.sleep(n)\nwork()")
    assert (
        text("microbench.load('cell.json').cases[0].p50.value > 2e6, 'n' in dir()")
        == "(True, False)"
    )
    local = f"def f(only_here):\n    r = %microbench {QUICK} only_here + 1\n    return r.ok\nf(1)"
    assert text(local) == "True"

    shown = run_cell("r = microbench.measure(work, {'processes': 2}, size=[0, 1, 2])\nr")
    assert all(part in shown["text/html"] for part in ("<table>", "image/png", "&lt;b&gt;$bad$"))
    assert "failed: run raised AssertionError" in shown["text/plain"]
    assert "NameError" in run_cell(f"%microbench {QUICK} nowhere")["text/html"]
    frame = "r.to_pandas()[['param_size', 'status']].values.tolist()"
    assert text(frame) == "[[0, 'failed'], [1, 'ok'], [2, 'ok']]"
    assert (
        text("len(r.to_pandas(samples=True)) == sum(len(c.samples()) for c in r.cases)") == "True"
    )
    assert "Did you mean '--processes'" in text("%microbench --proceses 2 work()")


def test_jax_that_has_started_is_measured_in_the_kernel(run_cell):
    run_cell("import jax.numpy as jnp, time\nx = jnp.ones((500, 500))\n(x @ x).block_until_ready()")
    run_cell(f"r = %microbench {QUICK} y = x @ x")
    kinds = run_cell("[n.kind for n in r.cases[0].notices], r.cases[0].p50.value > 3e5")
    assert "in-this-process" in kinds["text/plain"]
    assert "True" in kinds["text/plain"]
