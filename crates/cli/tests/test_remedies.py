"""Each piece of advice is followed: the program crashes, the advice is taken, and it lives.

test_stacks.py follows the advice about mkldnn.
"""

import json
import os
import re
import shlex
import signal
import subprocess

import pytest
from machines import x86
from support import (
    CORTEX_A57,
    LIBRARY,
    NATIVE,
    NATIVE_BUILD,
    RECORDER,
    ROOT,
    explain,
    keelblas,
    lacking,
    on_x86,
    require,
    run,
)

emulated = pytest.mark.emulated
PRODUCT = "import numpy; a = numpy.ones((70, 70), 'f'); print(a[0] @ a[0], (a @ a)[0, 0])"


@pytest.fixture(autouse=True)
def no_core_type(monkeypatch):
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)


@pytest.fixture
def curable(tmp_path):
    def build(*flags, name="libcurable.so", machine=NATIVE):
        return machine.library("curable.c", tmp_path / name, *flags)

    return build


def advice(done, reports):
    """The explanation of a crash, and its steps without their numbers."""
    assert done.returncode < 0, done.stderr
    said = explain(reports.only())
    reports.only().unlink()
    return said, [re.sub(r"^\d\. ", "", step) for step in said["What to do"].splitlines()]


def command_in(step):
    """The words of the `keelblas` command that ends a step, up to its PROGRAM."""
    return re.search("keelblas (run .*) PROGRAM ARGS$", step)[1].split()


def as_run_would(machine, step):
    """The libraries that the step's command preloads on that machine.

    qemu does not follow exec, so a program that the command started would run on the real CPU.
    """
    return machine.keelblas(*command_in(step), "printenv", "LD_PRELOAD").stdout.strip()


def is_done(done):
    return (done.returncode, done.stdout) == (0, "done\n")


@emulated
@on_x86
@pytest.mark.parametrize("code", ["pmulld %xmm0, %xmm1", "pshufb %xmm0, %xmm1", "sahf"])
def test_every_step_for_a_feature_that_the_rescue_library_supplies(native, reports, curable, code):
    old, library = x86("kvm64"), curable(f'-DCODE="{code}"')
    words = native.host, "plain", library, "instruction"
    said, (rescue, build, virtual, _) = advice(
        old.run(*words, preload=NATIVE_BUILD / RECORDER), reports
    )
    assert said["Rescue"].startswith("cures this")
    assert is_done(old.run(*words, preload=as_run_would(old, rescue)))

    assert 'set its CPU type to "host"' in virtual
    assert is_done(x86("max").run(*words))

    assert build.startswith("Install a build of libcurable.so for this CPU")
    curable()
    assert is_done(old.run(*words))


@emulated
@on_x86
def test_polars_has_a_build_for_older_processors(native, reports, curable):
    library = curable('-DCODE="shlx %eax, %eax, %eax"', name="_polars_runtime.abi3.so")
    words = native.host, "plain", library, "instruction"
    _, steps = advice(x86("Nehalem").run(*words, preload=NATIVE_BUILD / RECORDER), reports)
    assert steps[0].endswith("pip install 'polars[rtcompat]'")


@emulated
def test_the_rescue_of_an_atomic_on_arm(stage_for, reports, curable):
    stage = stage_for(CORTEX_A57)
    library = curable('-DCODE="ldadd xzr, xzr, [sp]"', "-march=armv8.1-a", machine=CORTEX_A57)
    said, steps = advice(stage.call("instruction", library=library), reports)
    assert said["Rescue"].startswith("cures this: `keelblas run` emulates LSE")
    words = stage.host, "plain", library, "instruction"
    assert is_done(CORTEX_A57.run(*words, preload=as_run_would(CORTEX_A57, steps[0])))


@emulated
@on_x86
def test_emulation_as_the_last_remedy(native, reports, curable):
    require("qemu-x86_64")
    # No processor since 2011 has 3DNow!, so this crash needs no emulator.
    library = curable('-DCODE="femms"')
    said, steps = advice(native.call("instruction", library=library), reports)
    assert "Rescue" not in said and "slow" in steps[-1] and "--emulate" in steps[-1]
    assert is_done(keelblas(*command_in(steps[-1]), native.host, "plain", library, "instruction"))


@pytest.fixture(scope="module")
def python():
    """One with the newest NumPy. The first run downloads it."""
    require("micromamba", "qemu-x86_64")
    done = run(ROOT / "c-tests/python/interpreter", "newest", timeout=1800)
    if done.returncode:
        lacking(f"no Python with the newest NumPy: {done.stderr}")
    return done.stdout.strip()


@emulated
@on_x86
def test_numpy_on_kvm64(python, reports):
    old = x86("kvm64")
    said, steps = advice(old.run(python, "-c", PRODUCT, preload=NATIVE_BUILD / RECORDER), reports)
    assert said["Rescue"].startswith("cures this") and "NumPy's test of the CPU" in said["Rescue"]
    assert (
        old.run(python, "-c", PRODUCT, preload=as_run_would(old, steps[0])).stdout == "70.0 70.0\n"
    )

    requirement = shlex.split(re.search("pip install (.*)", steps[1])[1])[-1]
    base = {"PYTHON": os.path.realpath(python)}
    older = run(ROOT / "scripts/venv", "numpy-remedy", requirement, env=base, timeout=1800)
    assert old.run(f"{older.stdout.strip()}/bin/python", "-c", PRODUCT).stdout == "70.0 70.0\n"


@emulated
@on_x86
@pytest.mark.parametrize(
    "level, verdict", [("X86_V3", "`keelblas run` supplies"), ("X86_V4", "NumPy will not start")]
)
def test_a_numpy_built_for_a_newer_cpu(level, verdict, python, native, reports, curable, tmp_path):
    old, message = x86("Nehalem"), tmp_path / "message.c"
    refusal = rf"NumPy was built with baseline optimizations: \n(X86_V2 {level}) but your machine"
    message.write_text(f'const char message[] = "{refusal}";')
    module = curable(message, '-DCODE="vzeroupper"', name="_multiarray_umath.so")
    words = native.host, "plain", module, "instruction"
    _, steps = advice(old.run(*words, preload=NATIVE_BUILD / RECORDER), reports)
    assert steps[0].startswith("Install NumPy's own wheel")
    found = json.loads(old.keelblas("doctor", "--json", module).stdout)
    assert verdict in found["verdict"] and steps[0] in found["next_step"]
    assert ("keelblas run --" in steps[1] and "--emulate" not in steps[1]) == (level == "X86_V3")
    assert old.run(python, "-c", PRODUCT).stdout == "70.0 70.0\n"


@emulated
@on_x86
def test_openblas_told_of_a_newer_core(python, reports):
    old, wrong = x86("Nehalem"), {"OPENBLAS_CORETYPE": "Haswell"}
    words = python, "-c", PRODUCT
    said, steps = advice(old.run(*words, preload=NATIVE_BUILD / RECORDER, env=wrong), reports)
    assert "sdot_k_HASWELL" in said["Backtrace"]
    assert "kernels for HASWELL. If OPENBLAS_CORETYPE is set, unset it" in steps[0]
    plainest = dict(re.findall(r"set (\w+)=(\w+)", steps[0]))
    for options in {}, {"env": plainest}, {"env": wrong, "preload": as_run_would(old, steps[1])}:
        assert old.run(*words, **options).stdout == "70.0 70.0\n", options


@emulated
@on_x86
def test_torch_told_of_newer_kernels(reports):
    require("micromamba", "qemu-x86_64")

    def add(**settings):
        script = "import torch; print(int((torch.ones(99) + torch.ones(99))[0]))"
        settings.update(CPU="Nehalem", PRELOAD=NATIVE_BUILD / RECORDER)
        return run(ROOT / "c-tests/hosts/phenom", "-c", script, env=settings, timeout=1800)

    _, steps = advice(add(ATEN_CPU_CAPABILITY="avx2"), reports)
    assert add(**dict(re.findall(r"Set (\w+)=(\w+)", steps[0]))).stdout == "2\n"
    assert "ATEN_CPU_CAPABILITY" in steps[0]


@emulated
def test_an_identity_register_on_an_old_kernel(stage_for, reports, curable, tmp_path):
    old_kernel = CORTEX_A57.library("old_kernel.c", tmp_path / "old_kernel.so")
    words = stage_for(CORTEX_A57).host, "plain", curable(machine=CORTEX_A57), "identify"
    preload = f"{old_kernel}:{CORTEX_A57.build / RECORDER}"
    _, (step,) = advice(CORTEX_A57.run(*words, preload=preload), reports)
    setting = dict(re.findall(r"set (\w+)=(\w+)", step))
    assert is_done(CORTEX_A57.run(*words, preload=preload, env=setting))


@pytest.mark.parametrize("name", ["libcurable.so", "libnvinfer.so.8"])
def test_another_version(native, reports, curable, name):
    _, (step,) = advice(native.call("release", library=curable("-DBUGGY", name=name)), reports)
    assert name in step and "try another version" in step
    assert is_done(native.call("release", library=curable(name=name)))


def test_a_larger_stack(native, reports, curable):
    def within(kibibytes):
        words = native.host, "plain", curable(), "deep"
        script = f'ulimit -s {kibibytes}; exec "$@"'
        return NATIVE.run("sh", "-c", script, "sh", *words, preload=NATIVE_BUILD / RECORDER)

    _, (step,) = advice(within(1024), reports)
    assert "`ulimit -s`" in step
    assert is_done(within(4096))


def test_a_mapped_file_that_was_cut_short(native, reports, curable, tmp_path):
    options = {"library": curable(), "env": {"DATA": tmp_path / "data"}}
    (tmp_path / "data").write_text("")
    _, (step,) = advice(native.call("mapped", **options), reports)
    assert "a file that was rewritten" in step
    (tmp_path / "data").write_text("whole")
    assert is_done(native.call("mapped", **options))


def test_reading_what_was_printed_before_an_abort(native, reports, curable):
    done = native.call("checked", library=curable())
    _, (step,) = advice(done, reports)
    assert step.startswith("Read what the program printed")
    variable = re.search(r'getenv\("(\w+)"\)', done.stderr)[1]
    assert is_done(native.call("checked", library=curable(), env={variable: 1}))


def test_allowing_a_forbidden_call(native, reports, curable):
    said, (step,) = advice(native.call("filtered", library=curable()), reports)
    assert step.startswith("Allow the call")
    number = re.search(r"system call (\d+)", said["Cause"])[1]
    assert is_done(native.call("filtered", library=curable(), env={"ALLOWED_CALL": number}))


def test_finding_the_sender(native, reports, curable):
    words = native.host, "plain", curable(), "waiting"
    recorded = {**os.environ, "LD_PRELOAD": str(NATIVE_BUILD / RECORDER)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(words, env=recorded, **pipes) as victim:
        victim.stdout.readline()
        victim.send_signal(signal.SIGABRT)
        victim.wait(60)
    said, (step,) = advice(victim, reports)
    assert "what that process is" in step and f"process {os.getpid()} sent" in said["Cause"]


def test_checking_the_sizes_passed_to_keelblas(native, reports, curable):
    def scale(length):
        words = native.host, "plain", curable(), "sized"
        preload = f"{NATIVE_BUILD / LIBRARY}:{NATIVE_BUILD / RECORDER}"
        return NATIVE.run(*words, preload=preload, env={"LENGTH": length})

    said, (step,) = advice(scale(100), reports)
    assert "inside keelblas" in said["Preload"] and step.startswith("Check the sizes")
    assert is_done(scale(10))
