"""A library that would refuse the processor is told what it requires, and nothing else is."""

import json

import pytest
from machines import x86
from rescuing import rescued, run_on
from support import COMMAND, NATIVE, on_x86

pytestmark = [pytest.mark.emulated, on_x86]
SSE42, AVX, AVX2, FMA = 1, 2, 4, 8
REAL = {"phenom": 0, "kvm64": 0, "Denverton": SSE42, "SandyBridge": SSE42 | AVX}
JAX = "This version of jaxlib was built using vector instructions"
NUMPY = r"NumPy was built with baseline optimizations: \n({})"
LIBRARY = "-shared", "-fPIC"


def old(model):
    return x86(f"{model},check=off")


@pytest.fixture
def refusing(build):
    def refusing(message, needs, *flags):
        name = f"features{abs(hash((message, flags)))}"
        defined = f'-DMESSAGE="{message}"', f"-DNEEDS={needs}", f"-DFEATURES={name}"
        return build(NATIVE, "refuses.c", "-O2", *defined, *flags)

    return refusing


@pytest.mark.parametrize("model", REAL)
@pytest.mark.parametrize(
    "message, told, flags",
    [
        (JAX, SSE42 | AVX, ()),
        (JAX, SSE42 | AVX, ("-O0", "-fno-plt")),
        (NUMPY.format("X86_V2"), SSE42, ()),
        (NUMPY.format("X86_V2 X86_V3"), SSE42 | AVX | AVX2 | FMA, ()),
        ("Sorry: this build needs a CPU with AVX2.", SSE42 | AVX | AVX2, ("-mavx2",)),
        ("CPU does not support x86-64-v2", SSE42, ()),
    ],
)
def test_only_the_test_is_told(model, message, told, flags, refusing):
    program, library = refusing("", 0), refusing(message, told, *LIBRARY, *flags)
    done, real = rescued(old(model), program, library, library), REAL[model]
    lines = [f"{real} {real}", f"{real | told} {real}", f"{real | told} {real}"]
    assert (done.returncode, done.stdout.splitlines()) == (0, lines)
    assert done.told == (real | told != real)


@pytest.mark.parametrize("flags", [(), ("-no-pie", "-fno-pie"), ("-DBY_BUILTIN",), ("-DGOES_ON",)])
def test_a_program_with_its_own_words(flags, refusing):
    program = refusing("AVX is required", AVX, "-mavx", *flags)
    assert rescued(old("Denverton"), program).stdout.split()[0] == str(SSE42 | AVX)


@pytest.mark.parametrize(
    "message, flags",
    [
        ("AVX is not supported, so this variant is skipped", ("-mavx", "-DGOES_ON")),
        ("the kernels that you chose require AVX", ()),
        ("out of memory", ("-mavx",)),
        (NUMPY.format("X86_V2 X86_V3 X86_V4"), ()),
    ],
    ids=["chooses", "generic", "unrelated", "beyond_us"],
)
def test_others_see_the_true_processor(message, flags, refusing):
    words = refusing("", 0), refusing(message, AVX, *LIBRARY, *flags)
    done, alone = rescued(old("Denverton"), *words), old("Denverton").run(*words)
    assert (done.returncode, done.stdout, done.told) == (alone.returncode, alone.stdout, 0)


def test_a_library_is_not_taken_for_the_one_that_lay_there(refusing):
    place = *LIBRARY, "-Wl,-Ttext-segment=0x50000000"
    words = refusing(JAX, AVX, *place), refusing(JAX.lower(), AVX, "-DGOES_ON", *place)
    assert rescued(old("Denverton"), refusing("", 0), *words).stdout.endswith("\n1 1\n")


def test_keelblas_sees_the_true_processor():
    done = rescued(old("kvm64"), COMMAND, "doctor")
    assert done.told == 0 and "lacks SSSE3" in done.stdout
    assert "insists on" not in old("kvm64").keelblas("doctor", COMMAND).stdout


def test_run_and_doctor_say_so(refusing):
    program = refusing(JAX, AVX)
    said = run_on(old("Denverton"), program).stderr
    assert (
        "refuses would have refused this CPU, so it alone was told that the CPU has AVX\n" in said
    )
    found = json.loads(old("Denverton").keelblas("doctor", "--json", program).stdout)
    assert "refuses insists on AVX" in found["verdict"] and "keelblas run" in found["next_step"]
