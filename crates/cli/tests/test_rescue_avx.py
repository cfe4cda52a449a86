"""Programs that are built for AVX or AVX2, on processors that lack it."""

from pathlib import Path

import pytest
from machines import x86
from rescuing import in_any_order, rescued
from support import NATIVE, TESTS, on_x86, run

pytestmark = on_x86
in_each_manner = pytest.mark.parametrize(
    "manner",
    ["handlers", "strays", "short_sites", "timer", "faults", "small_stack", "threads", "forks"],
)
with_avx2 = pytest.mark.skipif(
    " avx2 " not in Path("/proc/cpuinfo").read_text(), reason="needs a processor with AVX2"
)


def old(model):
    return x86(f"{model},check=off")


def pretended(program, folder, *words):
    """The program on this processor, taken for one without AVX."""
    assert run(TESTS.parents[2] / "scripts/mark-vex", program, folder / "marked").returncode == 0
    return rescued(NATIVE, folder / "marked", *words, env={"KEELBLAS_RESCUE_PRETEND": "1"})


@pytest.mark.emulated
@pytest.mark.parametrize(
    "level, model",
    [
        ("sandybridge", "Denverton"),
        ("sandybridge", "phenom"),
        ("haswell", "SandyBridge"),
        ("broadwell", "kvm64"),
    ],
)
def test_compiled_loops_agree_with_a_newer_processor(level, model, build):
    program = build(NATIVE, "wide.c", "-O3", "-fno-math-errno", f"-march={level}")
    done = rescued(old(model), program)
    assert (done.returncode, done.stdout) == (0, x86("max").run(program).stdout)
    assert done.translations > 0


@with_avx2
@pytest.mark.parametrize("level", ["sandybridge", "haswell"])
@pytest.mark.parametrize("optimisation", ["-O0", "-O2", "-O3"])
@pytest.mark.parametrize("source", ["loops.c", "wide.c"])
def test_translated_loops_agree_with_this_processor(source, optimisation, level, build, tmp_path):
    program = build(NATIVE, source, optimisation, f"-march={level}", "-lm")
    done = pretended(program, tmp_path)
    assert (done.returncode, done.stdout) == (0, run(program).stdout)
    assert done.translations > 0


@with_avx2
@in_each_manner
def test_upper_halves_survive_on_a_real_kernel(manner, build, tmp_path):
    program = build(NATIVE, "upper_halves.c")
    assert run(program, manner).stdout == "done\n"
    done = pretended(program, tmp_path, manner)
    assert (done.returncode, done.stdout) == (0, "done\n")
    assert done.translations > 0 or manner == "handlers"
    assert done.traps < 5000 or manner != "short_sites"


@pytest.mark.emulated
@in_any_order
@in_each_manner
@pytest.mark.parametrize("model", ["Westmere", "SandyBridge"])
def test_upper_halves_survive(manner, model, order, build):
    done = rescued(old(model), build(NATIVE, "upper_halves.c"), manner, order=order)
    assert (done.returncode, done.stdout) == (0, "done\n")


@with_avx2
def test_translated_multiply_adds_round_once(build, tmp_path):
    program = build(NATIVE, "fused.c", "-O2", "-mavx", "-lm")
    done = pretended(program, tmp_path)
    assert (done.returncode, done.stdout) == (0, run(program).stdout)
    assert done.translations > 0
