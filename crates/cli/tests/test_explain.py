"""`keelblas explain`, on fresh crashes and on stored reports."""

import re
import shutil

import pytest
from support import CORTEX_A57, NATIVE, SAMPLES, SANDY_BRIDGE, explain, keelblas, on_x86, run


@pytest.mark.emulated
@on_x86
def test_avx2_on_a_sandy_bridge(stage_for, reports):
    stage_for(SANDY_BRIDGE).call("newer_instruction")
    said = explain(reports.only())
    assert said["Instruction"].startswith("vpaddd ymm2, ymm1, ymm0")
    assert re.match("AVX2, which this CPU lacks .*Sandy Bridge.* AVX only", said["Needs"])
    assert re.search("virtual machine.* may be hiding features", said["What to do"])
    assert said["Preload"].startswith("does not cure")


@pytest.mark.emulated
def test_dotprod_on_a_cortex_a57(stage_for, reports):
    stage_for(CORTEX_A57).call("newer_instruction")
    assert (
        explain(reports.only())["Needs"] == "DotProd (ARMv8.2), which this CPU lacks (Cortex-A57)"
    )


def test_puts_of_null_is_laid_to_the_caller(stage, reports):
    stage.call("null_puts")
    said = explain(reports.only())
    assert "libc.so.6" in said["Where"]
    assert said["Called by"].startswith("null_puts+")
    assert "libfaulty.so passed a null pointer to puts" in said["Cause"]
    assert "nothing to do with AVX2 or a missing file" in said["Cause"]
    assert said["Preload"] == "does not cure this: it is no BLAS call."
    assert "makers of libfaulty.so" in said["What to do"]


def test_a_stripped_library_on_a_worker_thread(stage, reports, tmp_path):
    stripped = stage.machine.library("faulty.c", tmp_path / "libclosed.so", "-s")
    stage.call("worker_fault", library=stripped)
    said = explain(reports.only())
    assert "worker thread" in said["Crash"]
    offsets = re.findall(r"^\d+ +libclosed\.so\+(0x\w+)$", said["Backtrace"], re.M)
    assert said["Where"] == f"libclosed.so+{offsets[0]}"
    # The same code with its symbols says whether the offsets are right.
    names = run("addr2line", "-f", "-e", stage.library, *offsets).stdout.splitlines()[::2]
    assert names == ["inner", "outer", "work"]


@pytest.mark.parametrize(
    "flags, verdict",
    [
        ([], "cures this: the crash is under dscal_"),
        (["-Wl,-Bsymbolic"], "does not cure this: the call of dscal_ does not go through"),
    ],
)
def test_the_verdict_on_a_blas_crash_comes_true(native, reports, tmp_path, flags, verdict):
    library = NATIVE.library("blas.c", tmp_path / "libbundle.so", *flags)
    native.call("scale", library=library)
    assert explain(reports.only())["Preload"].startswith(verdict)
    cured = keelblas("run", native.host, "plain", library, "scale").stdout == "168\n"
    assert cured == verdict.startswith("cures")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_missing_or_changed_library(native, reports, tmp_path, build_id):
    flag = f"-Wl,--build-id={build_id}"
    library = NATIVE.library("faulty.c", tmp_path / "lib a%41\x1bé.so", flag)
    native.call("null_store", library=library)
    assert explain(reports.only())["Where"].startswith("null_store+")

    (tmp_path / "copies").mkdir()
    shutil.move(library, tmp_path / "copies" / library.name)
    said = explain(reports.only())
    assert "is missing" in said["Note"] and "\x1b" not in said.text
    assert "null pointer" in said["Cause"]
    assert said["Preload"].startswith("cannot tell")
    assert explain(reports.only(), "--root", tmp_path / "copies")["Where"].startswith("null_store+")

    NATIVE.library("faulty.c", library, flag, "-O1")
    said = explain(reports.only())
    assert "changed since the crash" in said["Note"]
    assert said["Where"].startswith("lib a%41")


def test_a_closed_librarys_remedy(native, reports, tmp_path):
    native.call("null_puts", library=shutil.copy(native.library, tmp_path / "libnvinfer.so.8"))
    assert "NVIDIA" in explain(reports.only())["What to do"]


@pytest.mark.parametrize(
    "arch, instruction, needs",
    [
        ("x86_64", "insertps xmm3, [rax+r8], 0x10", "SSE4.1, which this CPU lacks (AMD Phenom"),
        ("aarch64", "casalb w3, w0, [x4]", "LSE (ARMv8.1), which this CPU lacks (Cortex-A57)"),
    ],
)
def test_stored_reports_read_alike_on_every_machine(stage, arch, instruction, needs):
    said = explain(SAMPLES[arch])
    assert said["Instruction"].startswith(instruction)
    assert said["Needs"].startswith(needs)
    assert said["Where"].startswith("libtorch")
    assert stage.machine.keelblas("explain", SAMPLES[arch]).stdout == said.text


def edited(tmp_path, arch, **lines):
    text = SAMPLES[arch].read_text()
    for kind, rest in lines.items():
        text = re.sub(f"^{kind} .*", f"{kind} {rest}", text, count=1, flags=re.M)
    (tmp_path / "edited").write_text(text)
    return explain(tmp_path / "edited")


def test_a_read_of_midr_on_an_old_kernel(tmp_path):
    said = edited(tmp_path, "aarch64", hwcap="0xff 0x0", instruction="000038d5")
    assert "midr_el1" in said["Instruction"]
    assert "OPENBLAS_CORETYPE=ARMV8" in said["What to do"]


def test_avx_that_the_system_has_switched_off(tmp_path):
    said = edited(
        tmp_path, "x86_64", cpuid="0x1 0x0 0x0 0x0 0x10000000 0x0", instruction="c5fc58c0"
    )
    assert "switched off" in said["Needs"]
    assert "virtual" not in said.text


def test_a_feature_that_is_present_is_not_blamed(tmp_path):
    said = edited(tmp_path, "aarch64", hwcap="0x9fb 0x0")
    assert "which this CPU has" in said["Needs"]
    assert "no feature is known to be missing" in said["Cause"]


@pytest.mark.parametrize(
    "code, name, needs, is_rescued",
    [
        ("0f0e", "femms", "3DNow!", False),
        ("0f0fc19e", "pfadd", "3DNow!", False),
        ("0f0fc1bb", "pswapd", "Extended 3DNow!", False),
        ("9f", "lahf", "LAHF/SAHF", True),
        ("660f38dcc1", "aesenc", "AES", True),
        ("c4e279dcc1", "vaesenc", "AES", True),
    ],
)
def test_what_a_bare_x86_64_lacks(tmp_path, code, name, needs, is_rescued):
    text = SAMPLES["x86_64"].read_text().replace("0x65 0xedd3fbfd", "0x0 0x0")
    (tmp_path / "edited").write_text(re.sub("instruction .*", f"instruction {code}", text))
    said = explain(tmp_path / "edited")
    assert said["Instruction"].startswith(name)
    assert f"{needs}, which this CPU lacks" in said["Needs"]
    assert said.get("Rescue", "").startswith("cures this") == is_rescued


def test_emulation_is_not_offered_for_what_qemu_lacks(tmp_path):
    said = edited(tmp_path, "x86_64", instruction="62f17c4858c0")
    assert "--emulate" not in said["What to do"]
    assert "qemu does not emulate AVX-512F" in said["Note"]


@pytest.mark.parametrize("lost", ["cpuid 0x1 ", "xcr0", "instruction"])
def test_no_feature_is_blamed_once_its_line_is_lost(tmp_path, lost):
    (tmp_path / "edited").write_text(re.sub(f"{lost}.*\n", "", SAMPLES["x86_64"].read_text()))
    said = explain(tmp_path / "edited")
    assert "lacks" not in said.text and "lost the lines" in said["Cause"]


def test_a_truncated_report_gives_what_it_has(tmp_path):
    text = SAMPLES["aarch64"].read_text()
    (tmp_path / "cut").write_text(text[: text.index("program") + 10])
    said = explain(tmp_path / "cut")
    assert "truncated" in said["Note"] and "LSE" in said["Needs"]


@pytest.mark.parametrize(
    "contents, message",
    [
        (b"", "is empty"),
        (b"hello\n", "not a keelblas crash report"),
        (b"\x7fELF\x02\x01", "core dump, not a crash report"),
        (b"keelblas-crash 2\n", "version 2"),
        (b"keelblas-crash 1\narch riscv64\n", "unknown architecture"),
        (b"keelblas-crash 1\narch x86_64\nsig", "truncated"),
        (None, "No such file"),
    ],
)
def test_what_is_no_report_is_refused(tmp_path, contents, message):
    if contents is not None:
        (tmp_path / "file").write_bytes(contents)
    done = keelblas("explain", tmp_path / "file")
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr and str(tmp_path / "file") in done.stderr
