"""Programs that are built for AVX or AVX2, on processors that lack it."""

import pytest
from machines import x86
from rescuing import in_any_order, rescued
from support import NATIVE, on_x86

pytestmark = [pytest.mark.emulated, on_x86]
MANNERS = ["handlers", "timer", "threads", "forks"]


def old(model):
    return x86(f"{model},check=off")


@pytest.mark.parametrize(
    "level, model",
    [
        ("sandybridge", "Denverton"),
        ("haswell", "SandyBridge"),
        ("broadwell", "kvm64"),
    ],
)
def test_compiled_loops_agree_with_a_newer_processor(level, model, build):
    program = build(NATIVE, "loops.c", "-O3", f"-march={level}")
    done = rescued(old(model), program)
    assert (done.returncode, done.stdout) == (0, x86("max").run(program).stdout)
    assert done.traps > 0


@pytest.mark.parametrize("manner", MANNERS)
def test_the_host_is_right_where_the_registers_are_real(manner, build):
    assert x86("max").run(build(NATIVE, "upper_halves.c"), manner).stdout == "done\n"


@in_any_order
@pytest.mark.parametrize("model", ["Westmere", "SandyBridge"])
@pytest.mark.parametrize("manner", MANNERS)
def test_upper_halves_survive(manner, model, order, build):
    done = rescued(old(model), build(NATIVE, "upper_halves.c"), manner, order=order)
    assert (done.returncode, done.stdout) == (0, "done\n")
