"""The built-in workloads: right at awkward sizes, wrong when broken, and clean under Oclgrind."""

import io
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import microbench_fixtures
from helpers import MICROBENCH, QUICK, QUICKLY, cli, write
from microbench import InputError, load, measure
from microbench_fixtures import pictures
from microbench_fixtures.atomics import Atomics
from microbench_fixtures.bandwidth import Bandwidth
from microbench_fixtures.convolution import Convolution
from microbench_fixtures.flops import Flops
from microbench_fixtures.slow_pi import SlowPi

AWKWARD = [
    "atomics --size 1,70001 --local 48 --distribution all",
    "bandwidth --size 3,70001 --local 48",
    "flops --size 67 --local 48",
    "slow-pi --variant all --size 1,333 --draws 1,10 --local 48",
    "convolution --size 1x1,37x23 --radius 2",
    "convolution --size 37x23 --radius 0,5 --local 5x3 --variant unrolled,tiled",
]


@pytest.mark.parametrize("line", AWKWARD, ids=lambda line: line.split()[0])
def test_right_at_awkward_sizes(driver, line):
    cli(f"{line} --device {driver} {QUICKLY} --json r.json")
    for case in load("r.json").cases:
        assert set(case.metrics) == {"host", "device"}, case.reason
        assert case.rates


def test_slow_pi_with_many_small_groups(cpu):
    given = {"size": 100_000, "local": 16, "draws": 10}
    (case,) = measure("slow-pi", QUICK | {"device": cpu}, **given).cases
    assert case.work == {"draws": 1_000_000, "estimates": 100_000}
    assert "3.1" in case.notes[0]


@pytest.mark.parametrize(
    ("fixture", "given", "reason"),
    [
        ("atomics", {"size": 2**50}, "1,125,899,906,842,624 bytes"),
        ("bandwidth", {"size": 2**50}, "the device's limit"),
        ("flops", {"size": 2**50}, "the device's limit"),
        ("slow-pi", {"local": 2**20}, "local size of 1,048,576"),
        ("convolution", {"size": "1e6x1e6"}, "the device's limit"),
        ("convolution", {"variant": "tiled", "radius": 100, "local": "4096x1"}, "13,815,936 bytes"),
    ],
)
def test_what_the_device_cannot_hold_is_skipped(cpu, fixture, given, reason):
    for case in measure(fixture, QUICK | {"device": cpu}, **given).cases:
        assert (case.status, reason in case.reason) == ("skipped", True), case.reason


UNREPLAYED = {"size": 4, "draws": 4_000_000}
BREAKAGES = [
    (Atomics, "(word) >> 24) * BANKS", "(word) >> 25) * BANKS", {"variant": "local-histogram"}),
    (Atomics, "(i < left)", "(1)", {"variant": "global-histogram,global4-histogram"}),
    (Atomics, "0x03030303u", "0x03030301u", {"variant": Atomics.variant.sweep[3:]}),
    (Bandwidth, "size / 16 * 16; i < size", "size / 16 * 16; i < size - 1", {}),
    (Bandwidth, "step < STEPS", "step < STEPS - 1", {}),
    (Flops, "done < STEPS", "done < STEPS - UNROLL", {"size": 16}),
    (SlowPi, "older << 23", "older << 22", {"size": 9, "variant": "all"}),
    (SlowPi, "number = newer + older", "number = newer & older", UNREPLAYED | {"variant": "all"}),
    (SlowPi, "2 * item + 2", "2 * item + 2); older = newer = split_mix(seed, 1", {"size": 999}),
    (Convolution, "clamp(x, 0, width - 1)", "clamp(x, 0, width - 2)", {"size": "40x30"}),
]


@pytest.mark.parametrize(("fixture", "old", "new", "given"), BREAKAGES, ids=range(len(BREAKAGES)))
def test_a_broken_kernel_is_wrong(quick_cpu, fixture, old, new, given):
    folder = Path(microbench_fixtures.__file__).parent

    class Broken(fixture):
        def build(self, file, defines):
            source = (folder / file).read_text()
            assert old in source
            return super().build(write(file, source.replace(old, new)).resolve(), defines)

    given = {"size": 70_001} | given
    result = measure(Broken, QUICK | {"device": quick_cpu, "seed": 1}, **given)
    assert {case.status for case in result.cases} == {"wrong"}
    assert not result.rankings


@pytest.mark.parametrize(
    "line",
    [
        "atomics --size 1501 --local 12",
        "bandwidth --size 1501 --local 12 --steps 2",
        "flops --size 3 --local 2 --type fp32,int32",
        "slow-pi --variant all --size 5 --draws 10 --local 4",
        "convolution --size 11x9 --radius 1",
        "convolution --size 11x9 --radius 2 --local 4x3 --variant unrolled,tiled",
    ],
    ids=lambda line: line.split()[0],
)
def test_no_races_and_no_stray_accesses(program, line):
    checker = [program("oclgrind"), "--data-races", "--uniform-writes"]
    settings = "--device oclgrind --processes 1 --iterations 1 --warmup 0 --json r.json"
    subprocess.run([*checker, *MICROBENCH, *shlex.split(f"{line} {settings}")], check=True)
    for case in load("r.json").cases:
        assert case.measured, case.reason
        assert not [text for text in case.warnings if "printed" in text]


def test_the_checker_does_see_a_race(program):
    write("k.cl", "kernel void k(global int *x) { x[0] += get_global_id(0); }")
    line = f"kernel k.cl --global 8 --local 8 --device oclgrind {QUICKLY}"
    words = [program("oclgrind"), "--data-races", *MICROBENCH, *line.split()]
    assert "printed" in subprocess.run(words, capture_output=True, text=True).stderr


@pytest.mark.parametrize("mode", ["L", "P", "I;16", "LA", "RGB", "RGBA"])
def test_pictures_of_every_depth_read_alike(mode):
    grey = np.array([[0, 51, 102], [153, 204, 255]], np.uint8)
    sixteen = Image.fromarray(grey.astype(np.uint16) * 257)
    (sixteen if mode == "I;16" else Image.fromarray(grey).convert(mode)).save("in.png")
    expected = np.dstack([grey / 255] * 3 + [np.ones_like(grey)])
    np.testing.assert_allclose(pictures.read(Path("in.png")), expected, atol=1e-6)


def test_a_photo_is_turned_filtered_saved_and_attached(cpu):
    photo, exif = Image.new("RGB", (40, 20)), Image.Exif()
    photo.paste("white", (0, 0, 20, 20))
    exif[0x0112] = 6  # Turn it a quarter clockwise.
    photo.save("my phöto, 1.jpg", exif=exif)
    options = f"--variant plain,separable --device {cpu} {QUICKLY} --json r.json"
    cli(f"convolution --image 'my phöto, 1.jpg' --save out.png {options}")
    saved = np.asarray(Image.open("out.png"))
    assert saved.shape == (40, 20, 4)
    assert saved[0, 0, 0] > 250 > saved[19, 0, 0] > saved[20, 0, 0] > 5 > saved[39, 0, 0]
    result = load("r.json")
    assert Image.open(io.BytesIO(result.cases[0].attachments["filtered"])).size == (20, 40)
    assert len(result.rankings[0].cases) == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"image": "notes.png"}, "Can't read notes.png"),
        ({"image": "notes.png", "save": "notes.png"}, "overwrite an input"),
        ({"radius": [1, 2], "save": "out.png"}, "would overwrite --save"),
    ],
)
def test_bad_pictures_and_paths(cpu, given, message):
    write("notes.png", "not a picture")
    with pytest.raises(InputError, match=message):
        measure("convolution", QUICK | {"device": cpu}, **given)
    assert Path("notes.png").read_text() == "not a picture"


def test_results_say_whether_the_data_could_be_in_cache(cpu):
    given = {"operation": "read", "size": 4096, "cold": [False, True]}
    warm, cold = measure("bandwidth", QUICK | {"device": cpu}, **given).cases
    assert "may have stayed in cache" in warm.notes[0]
    assert "evicted" in cold.notes[0]
