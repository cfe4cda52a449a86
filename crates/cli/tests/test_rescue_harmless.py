"""The rescue library never turns a crash into a wrong answer, nor changes a program that worked."""

import signal

import pytest
from machines import x86
from rescuing import KVM64, in_any_order, on_all, on_old, rescued
from support import NATIVE, RECORDER, RESCUE, explain, on_x86

NEWEST = x86("max")


@on_all
@pytest.mark.parametrize(
    "manner, count",
    [
        ("blocked_by_timer", 1),
        ("blocked_by_context", 2),
        ("blocked_the_old_ways", 5),
        ("probe_by_jump", 2),
        ("probe_by_step", 1),
        ("crash_handler", 1),
    ],
)
def test_masks_and_probes(machine, manner, count, build):
    done = rescued(machine, build(machine, "unchanged.c"), manner)
    assert (done.returncode, done.stdout, done.traps) == (0, "done\n", count)


@on_old
@pytest.mark.parametrize("flags", [["-O2"], ["-O2", "-D_FORTIFY_SOURCE=2", "-fno-plt"]])
def test_a_probe_however_it_is_compiled(machine, flags, build):
    assert (
        rescued(machine, build(machine, "unchanged.c", *flags), "probe_by_jump").stdout == "done\n"
    )


@on_all
@in_any_order
@pytest.mark.parametrize(
    "manner, status, output",
    [
        ("handler_raises", -signal.SIGILL, "handled\n"),
        ("handler_traps", -signal.SIGILL, "handled\n"),
        ("handler_unblocks", 5, "handled\n" * 2),
        ("handler_jumps", 0, "handled\n" * 3 + "done\n"),
    ],
)
def test_sigill_is_blocked_in_its_handler(machine, order, manner, status, output, build):
    done = rescued(machine, build(machine, "unchanged.c"), manner, order=order)
    assert (done.returncode, done.stdout) == (status, output)


@on_old
@pytest.mark.parametrize("manner", ["coroutine", "profiled", "forks_during_rewriting"])
def test_rewritten_sites(machine, manner, build):
    done = rescued(machine, build(machine, "unchanged.c", "-Wl,-z,now"), manner)
    assert (done.returncode, done.stdout) == (0, "done\n") and done.jumps > 700


@on_old
@pytest.mark.parametrize("value", ['"0"', "off", "False\r", "perhaps"])
def test_rewriting_is_turned_off_as_people_type_it(machine, value, build):
    done = rescued(machine, build(machine), "hot", env={"KEELBLAS_RESCUE_REWRITE": value})
    is_named = "ignoring KEELBLAS_RESCUE_REWRITE=perhaps" in done.stderr
    assert (done.jumps > 0, is_named) == (value == "perhaps",) * 2


@on_all
@pytest.mark.parametrize("order", [(RECORDER,), (RECORDER, RESCUE)])
def test_a_crash_in_an_earlier_constructor_is_recorded(machine, order, build, reports):
    early = build(machine, "early.c", "-shared", "-fPIC", "-DCRASH")
    host = build(machine, "rescued.c", "-Wl,--no-as-needed", early)
    assert rescued(machine, host, "use_newer", order=order).returncode == -signal.SIGILL
    assert explain(reports.only())["Where"].startswith("early+")


def assembled(directory, name, text, *flags):
    (directory / f"{name}.s").write_text(f".section .note.GNU-stack; .text; {text}\n")
    return NATIVE.library(directory / f"{name}.s", directory / f"{name}.so", *flags)


@pytest.mark.emulated
@on_x86
class TestOnX86:
    def test_libraries_that_are_loaded_at_one_address(self, tmp_path, build):
        def plugin(name, source, to):
            code = (
                f"movd %edi, %{to}; movd %esi, %{source}; pmulld %{source}, %{to}; movd %{to}, %eax"
            )
            text = f".globl product; product: {code}; ret"
            return assembled(tmp_path, name, text, "-Wl,-Ttext-segment=0x50000000")

        first, second = plugin("first", "xmm1", "xmm0"), plugin("second", "xmm6", "xmm7")
        done = rescued(KVM64, build(KVM64, "reloads.c"), first, first, second, first)
        (line,) = set(done.stdout.splitlines())
        assert line.endswith(" 42") and (done.traps, done.jumps) == (4 * 256, 4 * 744)

    @pytest.mark.parametrize(
        "flags",
        [
            [],
            ["-O2", "-s"],
            ["-fno-asynchronous-unwind-tables", "-DDATA_FIRST"],
            ["-Wl,-z,noseparate-code"],
        ],
    )
    @pytest.mark.parametrize("model", ["kvm64", "IvyBridge"])
    def test_lzcnt_and_tzcnt(self, model, flags, build):
        flags = "counts.c", "-mabm", "-mbmi", *flags
        plugin = build(KVM64, *flags, "-shared", "-fPIC", "-Wl,-Bsymbolic", "-nostartfiles")
        words = build(KVM64, *flags), plugin, plugin
        right = NEWEST.run(*words).stdout
        assert right.count("\n") == 15 and x86(model).run(*words).stdout != right
        done = rescued(x86(model), *words)
        assert (done.returncode, done.stdout) == (0, right)

    def test_a_site_that_cannot_be_made_right_stops_the_program(self, build):
        done = rescued(KVM64, build(KVM64, "counts.c", "-mabm", "-mbmi", "-DDATA_FIRST", "-s"))
        assert done.returncode == -signal.SIGILL and "LZCNT or TZCNT instruction" in done.stderr

    def test_far_from_any_symbol(self, tmp_path, build):
        filler = ".rept 500; movabs $0xc0bd0ff3c0bd0ff3, %rcx; add %ecx, %edx; .endr"
        code = f"xor %edx, %edx; {filler}; lzcnt %edi, %eax; add %edx, %eax; ret"
        plugin = assembled(tmp_path, "long", f".globl product; product: {code}")
        words = build(KVM64, "reloads.c"), plugin
        assert rescued(KVM64, *words).stdout.split()[1] == NEWEST.run(*words).stdout.split()[1]

    @pytest.mark.parametrize(
        "model, before",
        [("phenom", "pmulld %xmm0, %xmm0"), ("kvm64", "bsr %edi, %ecx; lzcnt %edi, %ecx")],
    )
    def test_a_trap_shows_that_tzcnt_is_meant(self, model, before, tmp_path, build):
        text = f".globl product; product: {before}; xor %eax, %eax; tzcnt %eax, %eax; ret"
        plugin = assembled(tmp_path, "newer", text, "-Wl,-Ttext-segment=0x50000000")
        done = rescued(x86(model), build(KVM64, "reloads.c"), plugin, plugin)
        assert done.stdout.split()[1::2] == ["32", "32"]

    @pytest.mark.parametrize("model", ["phenom", "Westmere", "SandyBridge"])
    def test_a_tzcnt_that_runs_before_the_first_trap(self, model, tmp_path, build):
        code = "xor %eax, %eax; tzcnt %eax, %eax; vpaddd %ymm0, %ymm0, %ymm0; add %eax, sum(%rip)"
        text = f".lcomm sum, 4; .globl product; product: {code}; mov sum(%rip), %eax; ret"
        words = build(KVM64, "reloads.c"), assembled(tmp_path, "newer", text)
        assert rescued(x86(model), *words).stdout.split()[1] == "32000"

    @pytest.mark.parametrize("shift, count", [("shlx %esi, %eax, %eax", 32), ("shl %cl, %eax", 0)])
    def test_most_of_a_file_shows_that_tzcnt_is_meant(self, shift, count, tmp_path, build):
        unused = f".cfi_startproc; vpxor %xmm0, %xmm0, %xmm0; {shift}; ret; .cfi_endproc"
        code = "xor %eax, %eax; tzcnt %eax, %eax; ret; .cfi_endproc"
        text = f".globl product; product: .cfi_startproc; bsr %edi, %ecx; {code}; {unused}"
        done = rescued(
            x86("SandyBridge"), build(KVM64, "reloads.c"), assembled(tmp_path, "a", text)
        )
        assert done.stdout.split()[1] == str(count)

    def test_generic_code_keeps_its_tzcnt(self, tmp_path, build):
        text = ".globl product; product: bsr %edi, %ecx; tzcnt %edi, %eax; popcnt %esi, %edx; ret"
        done = rescued(KVM64, build(KVM64, "reloads.c"), assembled(tmp_path, "generic", text))
        assert done.stdout.endswith(" 1\n") and done.traps + done.jumps == 1000
