"""The rescue library among hosts, and `keelblas run`'s use of it. Its crate tests the results."""

import functools
import re
import signal
import sys
from dataclasses import replace

import pytest
from rescuing import KVM64, in_any_order, on_all, on_old, rescued, run_on
from support import CORTEX_A57, NATIVE, RECORDER, RESCUE, explain, on_x86


@on_old
def test_the_host_dies_without_it(machine, build):
    assert machine.run(build(machine), "use_newer").returncode == -signal.SIGILL


@on_all
@in_any_order
@pytest.mark.parametrize(
    "manner, count",
    [
        ("blocked_threads", 16000),
        ("blocked_by_attribute", 16000),
        ("blocked_in_handlers", 4),
        ("own_handler", 6),
        ("children", 1002),
        ("bad_addresses", 5),
        ("hot_bad_addresses", 2005),
    ],
)
def test_hosts_finish(machine, order, manner, count, build, reports):
    done = rescued(machine, build(machine), manner, order=order)
    if machine is NATIVE and "bad_addresses" in manner and done.jumps == 0:
        count -= 1  # once the page is mended, the processor itself repeats the instruction
    assert (done.returncode, done.stdout, done.traps + done.jumps) == (0, "done\n", count)
    assert reports.all() == []


@on_all
def test_a_mask_inherited_over_exec(machine, build):
    block = functools.partial(signal.pthread_sigmask, signal.SIG_BLOCK, signal.valid_signals())
    done = rescued(machine, build(machine), "use_newer", preexec_fn=block)
    assert (done.stdout, done.traps) == ("done\n", 1)


@on_all
@in_any_order
def test_a_constructor_that_runs_before_ours(machine, order, build):
    early = build(machine, "early.c", "-shared", "-fPIC")
    host = build(machine, "rescued.c", "-Wl,--no-as-needed", early)
    done = rescued(machine, host, "use_newer", order=order)
    assert (done.stdout, done.traps) == ("done\n", 2)


@on_all
@in_any_order
@pytest.mark.parametrize(
    "manner, number, function",
    [
        ("unknown", signal.SIGILL, "unknown"),
        ("unknown_with_crash_handler", signal.SIGILL, "unknown"),
        ("sent", signal.SIGILL, None),
        ("null_pointer", signal.SIGSEGV, "newer"),
        ("hot_null_pointer", signal.SIGSEGV, "newer"),
    ],
)
def test_real_crashes_are_still_crashes(machine, order, manner, number, function, build, reports):
    assert rescued(machine, build(machine), manner, order=order).returncode == -number
    if RECORDER in order:
        report = reports.only().read_text()
        assert f"\nsignal {number.value} " in report
        if function:
            assert re.match(rf"0 +{function}\b", explain(reports.only())["Backtrace"])


@on_old
@pytest.mark.parametrize("rewrite", ["0", "1"])
def test_compiled_loops_agree_with_a_newer_processor(machine, rewrite, build):
    level = "x86-64-v2" if machine is KVM64 else "armv8.2-a+fp16+dotprod"
    program = build(machine, "loops.c", "-O3", f"-march={level}")
    newer = replace(machine, emulator=(*machine.emulator, "-cpu", "max")).run(program)
    done = rescued(machine, program, env={"KEELBLAS_RESCUE_REWRITE": rewrite})
    assert (done.returncode, done.stdout) == (0, newer.stdout)
    assert done.jumps > done.traps > 0 if rewrite == "1" else done.traps > done.jumps == 0


@pytest.mark.emulated
@pytest.mark.parametrize("rewrite", ["0", "1"])
def test_eight_threads_lose_no_increment(rewrite, build):
    program = build(CORTEX_A57, "increments.c", "-mno-outline-atomics")
    done = rescued(CORTEX_A57, program, env={"KEELBLAS_RESCUE_REWRITE": rewrite})
    assert done.stdout.split() == ["32000"] * 5 and done.traps + done.jumps >= 64000


@pytest.mark.emulated
@on_x86
def test_python_with_faulthandler():
    script = r"""
import ctypes, mmap
page = mmap.mmap(-1, 4096, prot=7)
page.write(bytes.fromhex("f30fb8c7 c3 0f0b"))  # popcnt eax, edi; ret; ud2
start = ctypes.addressof(ctypes.c_char.from_buffer(page))
call = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)
print({call(start)(255) for _ in range(1000)}, flush=True)
call(start + 5)(0)
"""
    done = rescued(KVM64, sys.executable, "-X", "faulthandler", "-c", script)
    assert (done.returncode, done.stdout) == (-signal.SIGILL, "{8}\n")
    assert "Fatal Python error: Illegal instruction" in done.stderr
    assert (done.traps, done.jumps) == (1000, 0), "generated code must not be rewritten"


@on_old
def test_run_rescues_and_says_what_it_cost(machine, build):
    done = run_on(machine, build(machine), "hot")
    assert (done.returncode, done.stdout) == (0, "done\n")
    assert re.search(
        r"rescued: 1000 (MOVBE|LSE) \(256 trapped\), which took \w+ [\d.]+ s", done.stderr
    )


@on_old
def test_run_gives_a_remedy_for_a_large_cost(machine, build, monkeypatch):
    monkeypatch.setenv("KEELBLAS_RESCUE_REWRITE", "0")
    done = run_on(machine, build(machine), "blocked_threads")
    assert "(16000 trapped), which took about" in done.stderr
    assert "install a build of it for this CPU" in done.stderr


@on_old
@pytest.mark.parametrize("option", ["--no-rescue", "--no-blas"])
def test_run_can_leave_it_out(machine, option, build):
    done = run_on(machine, build(machine), "use_newer", options=[option])
    assert done.returncode == -signal.SIGILL and "a crash was recorded" in done.stderr


@on_old
def test_run_is_silent_if_nothing_was_emulated(machine):
    done = machine.keelblas("run", "/bin/sh", "-c", "echo $LD_PRELOAD")
    assert RESCUE in done.stdout and "emulated" not in done.stderr
