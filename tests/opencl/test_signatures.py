"""Kernels' arguments: typedefs, structs, images, and data as people keep it."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from helpers import write
from kernels import reasons, statuses
from microbench import InputError
from microbench.opencl.kernel.casting import as_elements
from microbench.opencl.kernel.elements import Element, built_in
from microbench.opencl.kernel.files import DataFile

TYPED = """
#if WIDE
typedef double2 cell;
#else
typedef unsigned char cell;
#endif
typedef float real;
kernel void dot(global cell *out, real step, global void *any) { out[get_global_id(0)] = step; }
"""
STRUCTS = """
typedef struct { char tag; float3 at; } place;  // Padded, as numpy would not pad it.
struct body { place where[2]; double mass; short a, b; };
typedef struct body body;
typedef struct __attribute__((packed)) { uchar kind; float scale; } settings;
kernel void weigh(global body *bodies, settings how) {
    global body *own = bodies + get_global_id(0);
    own->mass = how.scale * own->where[1].at.z + how.kind + own->b;
}
"""
IMAGES = """
kernel void halve(read_only image2d_t in, write_only image2d_t out, sampler_t how) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, how, (float2)(2 * at.x + 1, at.y + 0.5f)));
}
kernel void pierce(read_only image3d_t volume, global uint *out) {
    int z = get_global_id(0);
    out[z] = read_imageui(volume, (int4)(3, 1, z, 0)).x;
}
"""


def test_the_compiler_gives_each_configuration_its_own_types(tuned, driver):
    seen = {0: (np.uint8, (8,)), 1: (np.float64, (8, 2))}
    result = tuned(
        TYPED,
        driver,
        global_size=8,
        kernel="dot",
        defines={"WIDE": [0, 1]},
        args={"step": 3, "any": np.zeros(2, np.int16)},
        check=lambda out, WIDE: (out.dtype, out.shape) == seen[WIDE] and (out == 3).all(),
    )
    assert statuses(result) == ["ok", "ok"], reasons(result)


def test_a_false_type_is_refused_along_with_all_that_is_missing(kernel):
    error = kernel(f"{write('k.cl', TYPED)} --global 8 -D WIDE=0 --type cell=int", 2)
    assert "--type cell=int is false: to the compiler, that is uchar" in error
    assert "step needs a value" in error
    assert "--type any=float" in error


def test_structs_by_pointer_and_by_value(tuned, driver):
    place = np.dtype([("tag", "i8"), ("at", "f4", 3)])
    bodies = np.zeros(5, [("b", "i8"), ("a", "i8"), ("mass", "f4"), ("where", place, 2)])
    bodies["where"]["at"][:, 1, 2], bodies["b"] = np.arange(5), 100

    def reference(bodies, how):
        assert bodies.dtype.itemsize == 80
        bodies["mass"] = how["scale"] * bodies["where"]["at"][:, 1, 2] + how["kind"] + bodies["b"]

    job = {"device": driver, "global_size": "len(bodies)"}
    hows = [{"scale": 0.5, "kind": 7}, (7, 0.5)]
    right = [107, 107.5, 108, 108.5, 109]
    given = tuned(
        STRUCTS,
        args={"bodies": bodies, "how": hows},
        check=lambda bodies: list(bodies["mass"]) == right,
        **job,
    )
    assert statuses(given) == ["ok", "ok"], reasons(given)
    random = tuned(
        STRUCTS, args={"bodies": "random:5", "how": "(1, 2)"}, reference=reference, **job
    )
    assert statuses(random) == ["ok"], reasons(random)


def test_only_live_fields_count_and_enums_and_bools_are_numbers(tuned, driver):
    source = """
        typedef enum { OFF, ON } mode;
        typedef sampler_t how;
        #define MORE long unseen;
        #if !WIDE
        typedef struct { float x; } item;
        #else
        typedef struct { float x; bool on;
        #ifdef NEVER
            int tag;
        #endif
            mode m[2]; } item;
        #endif
        typedef struct { long seen; MORE } partly;
        kernel void k(global item *p, global partly *q, mode m) { q->seen = m; }
        kernel void other(how sampler) {}
    """

    def check(p, q, WIDE):
        assert q.tobytes()[0] == 1
        assert (q.dtype.names, q.itemsize) == (None, 16)
        assert p.dtype.names == (("x", "on", "m") if WIDE else ("x",))
        return not WIDE or (0 < p["on"].sum() < 64 and p["m"].dtype.kind == "i")

    job = {"kernel": "k", "global_size": 1, "args": {"p": "random:64", "q": "zeros:1", "m": 1}}
    result = tuned(source, driver, defines={"WIDE": [0, 1]}, check=check, **job)
    assert statuses(result) == ["ok", "ok"], reasons(result)


def test_fields_are_matched_by_name_whatever_their_case():
    given = np.array([(1, 2)], [("Y", "f4"), ("X", "f4")])
    struct = Element(np.dtype([("x", "f4"), ("y", "f4")]))
    for element in (struct, built_in("float2")):
        assert (
            as_elements(given, element, lossy=False).tobytes() == np.array([2, 1], "f4").tobytes()
        )


def test_a_wrong_field_is_named_and_unknown_fields_still_have_a_size(tuned):
    source = """
        typedef struct { int id; float x; } point;
        typedef union { int whole; uchar parts[6]; } word;
        kernel void k(global point *p, global word *w) { p[2].x = V; w[1].whole = 9; }
    """
    args = {"p": "zeros:3", "w": "zeros:2"}
    result = tuned(source, global_size=1, defines={"V": [1, 2]}, args=args)
    assert "p[2].x is 2.0, not 1.0" in result.cases[1].reason
    with pytest.raises(InputError, match="elements of 4 bytes, but those of w have 8"):
        tuned(source, global_size=1, defines={"V": 1}, args=args | {"w": np.zeros((2, 1), "i4")})


def test_images_and_samplers(tuned, driver):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
    Image.fromarray(pixels).save("photo.PNG")
    mixed = np.dstack([pixels / 255, np.ones((4, 6))]).reshape(4, 3, 2, 4).mean(axis=2)
    flat = tuned(
        IMAGES,
        driver,
        kernel="halve",
        global_size="width(in)/2 x height(in)",
        args={"in": "photo.PNG", "out": "zeros:3x4", "how": "sampler:linear"},
        expect={"out": mixed},
        atol=0.01,
    )
    assert flat.cases[0].verification == "matches --expect", reasons(flat)
    volume = np.arange(40, dtype=np.uint16).reshape(5, 2, 4)
    deep = tuned(
        IMAGES,
        driver,
        kernel="pierce",
        global_size="depth(volume)",
        args={"volume": volume},
        reference=lambda volume: volume[:, 1, 3],
    )
    assert deep.cases[0].verification == "matches the reference", reasons(deep)


def test_data_in_every_kind_of_file(kernel):
    source = """
        kernel void k(global int *out, global const uchar3 *rows, global const int *raw,
                      global const float *wide, global const short *packed,
                      global const uchar4 *rgba) {
            size_t i = get_global_id(0);
            out[i] = rows[i].z + raw[i] + wide[i] + packed[i] + rgba[i].y + rgba[i].w;
        }
    """
    Path("my data").mkdir()
    np.save("rows.npy", np.asfortranarray(np.arange(12).reshape(4, 3)))
    np.arange(4, dtype=np.int32).tofile("my data/a.bin")
    np.savez("all.npz", wide=np.full(4, 1000.0), other=np.full(4, 20, ">i2"))
    Image.new("RGB", (2, 2), (0, 45, 0)).save("p.bmp")
    np.save("right.npy", np.array([2, 5, 8, 11]) + np.arange(4) + 1000 + 20 + 45 + 255)
    line = f"{write('k.cl', source)} --global len(rows) --expect out=right.npy --arg rows=rows.npy"
    line += (
        " --arg 'raw=my data/a.bin' --arg wide=all.npz --arg packed=all.npz:other --arg rgba=p.bmp"
    )
    assert "holds float64, but wide needs float32" in kernel(line, 2)
    (case,) = kernel(f"{line} --cast wide").cases
    assert case.params["global"] == 4
    assert [text[:26] for text in case.warnings if "order" in text] == [
        "rows came in Fortran order"
    ]


@pytest.mark.parametrize(
    ("array", "kind", "message"),
    [
        (np.array([300]), "uchar", "holds int64"),
        (np.array([-1]), "uint", "holds int64"),
        (np.array([2**24 + 1]), "float", "holds int64"),
        (np.array([1.0], "f4"), "int", "holds float32"),
        (np.zeros((4, 3), "f4"), "float4", "rows of 3"),
        (np.zeros(5, "f4"), "float2", "not a whole number of float2"),
        (np.array(["a"]), "int", "not numbers"),
    ],
)
def test_a_cast_that_would_change_the_data_is_refused(array, kind, message):
    with pytest.raises(InputError, match=message):
        as_elements(array, built_in(kind), lossy=False)


def test_files_are_told_from_arithmetic_and_are_not_misread():
    for text in ("n/W", "2.f", "1.e3", "n*2.5", "1..8", "(1.0, 2.f)", "random:n/2", "a/2.f"):
        assert DataFile.of(text) is None, text
    write("table.csv", "1,2,3,4\n")
    write("cut.bin", "12345")
    np.savetxt("text.dat", np.ones(4))
    causes = {
        "table.csv": "say of which type",
        "cut.bin": "5 bytes",
        "text.dat": "seems to hold text",
    }
    for name, message in causes.items():
        with pytest.raises(InputError, match=message):
            DataFile.of(name).read("x", built_in("float"))


def test_several_files_as_one_program_and_a_define_with_spaces(kernel, driver):
    write("types.cl", '// For C++.\nR"(\ntypedef T cell;\n)"')
    write("k.cl", "kernel void k(global cell *y) {\n  y[get_global_id(0)] = V; }")
    write("c.py", "def check(y): return y.dtype == 'uint32'")
    line = """types.cl k.cl --join --global 4 --build-option='-DT="unsigned int"' --check c.py"""
    result = kernel(f"{line} -D V=1,oops", 1, driver)
    assert statuses(result) == ["ok", "failed"]
    assert "k.cl:2:" in result.cases[1].reason


def test_defines_with_no_effect_name_no_winner(kernel, driver):
    top = "#define OWN 4\n#ifndef V\n#define V 0\n#endif\n"
    other = "kernel void other(global int *y) { *y = UNROL; }"
    write("k.cl", top + "kernel void k(global int *y) { *y = OWN + 0 * V; }" + other)
    line = "k.cl --kernel k --global 1 --arg y=zeros:1 -D UNROL=1,8"
    result = kernel(f"{line} -D OWN=1,4 -D V=1", 0, driver)
    said = " ".join(result.cases[0].warnings)
    assert "UNROL has no effect: the source never uses it" in said
    assert "OWN has no effect: the source defines it again" in said
    assert "'OWN' macro redefined" in said
    assert "-D V" not in said
    assert not result.rankings
