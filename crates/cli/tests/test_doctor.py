"""`keelblas doctor` and `keelblas bench`."""

import json
import os
import re
import shutil
import venv
from pathlib import Path

import pytest
from machines import x86
from support import COMMAND, LIBRARY, NATIVE, NATIVE_BUILD, RECORDER, RESCUE, keelblas, on_x86, run


@pytest.fixture(autouse=True)
def no_core_type(monkeypatch):
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)


def files_of(target, machine=NATIVE):
    found = json.loads(machine.keelblas("doctor", "--json", target).stdout)["target"]
    return {Path(file["path"]).name: file for file in found["files"]}


def test_the_machine_and_the_self_test(stage):
    done = stage.machine.keelblas("doctor", env={"KEELBLAS_NUM_THREADS": 2})
    assert done.returncode == 0
    assert re.search(r"^Kernels: +(sse2|avx|avx2|avx512|neon) \(.+\)$", done.stdout, re.M)
    assert re.search(r"^Threads: +2 \(.*KEELBLAS_NUM_THREADS.*\)$", done.stdout, re.M)
    assert "Self-test:  passed" in done.stdout


def test_features_agree_with_the_kernels_list():
    flags = Path("/proc/cpuinfo").read_text().split()
    features = json.loads(keelblas("doctor", "--json").stdout)["cpu"]["features"]
    names = {"SSE4.1": "sse4_1", "AVX2": "avx2", "FMA": "fma", "BMI2": "bmi2", "NEON": "asimd"}
    names.update({"AVX-512F": "avx512f", "XOP": "xop", "LSE (ARMv8.1)": "atomics", "SVE": "sve"})
    assert {n: n in features for n in names} == {n: flag in flags for n, flag in names.items()}


def test_a_library_that_computes_wrongly_fails_the_self_test(tmp_path):
    (tmp_path / "idle.c").write_text("void cblas_sgemm(void) {}")
    idle = NATIVE.library(
        tmp_path / "idle.c",
        tmp_path / LIBRARY,
        "-Wl,--no-as-needed",
        NATIVE_BUILD / LIBRARY,
        f"-Wl,-rpath,{NATIVE_BUILD}",
    )
    done = run(shutil.copy(COMMAND, idle.parent), "doctor")
    assert done.returncode == 1 and "FAILED: cblas_sgemm 1x1x1" in done.stdout


def test_the_routines_known_are_those_exported(tmp_path):
    symbols = run("nm", "-D", "--defined-only", NATIVE_BUILD / LIBRARY).stdout.split()[2::3]
    helpers = "keelblas_|openblas_|goto_|lsame|(cblas_)?xerbla|RowMajorStrg|fork|_ZN2at"
    routines = {name for name in symbols if not re.match(helpers, name)}
    source = "".join(f"void {name}(void); void *use_{name} = {name};" for name in symbols)
    (tmp_path / "all.c").write_text(source)
    library = NATIVE.library(tmp_path / "all.c", tmp_path / "liball.so", "-fno-builtin")
    assert set(files_of(library)["liball.so"]["caught"]) == routines


def test_keelblas_itself_is_never_surveyed(tmp_path):
    package = tmp_path / "site/keelblas/native"
    package.mkdir(parents=True)
    for name in LIBRARY, RECORDER, RESCUE:
        shutil.copy(NATIVE_BUILD / name, package)
    shutil.copy(NATIVE_BUILD / LIBRARY, package / "libblas.so.3")
    NATIVE.library("faulty.c", tmp_path / "site/libother.so")
    files = files_of(tmp_path / "site")
    assert "libother.so" in files and not [name for name in files if "blas" in name]
    assert "makes no BLAS call" in verdict_on(NATIVE, tmp_path / "site")[0]
    assert "own library" in verdict_on(NATIVE, package / LIBRARY)[0]

    (tmp_path / "main.c").write_text("int dscal_(void); int main(void) { dscal_(); }")
    linking = NATIVE_BUILD / LIBRARY, f"-Wl,-rpath,{NATIVE_BUILD}"
    program = NATIVE.compile(tmp_path / "main.c", tmp_path / "main", *linking)
    assert "linked with keelblas already" in verdict_on(NATIVE, program)[0]


@pytest.mark.parametrize(
    "source, flags",
    [
        ("void mkl_blas_dgemm(void) {} void dgemm_(void) {} void f(void) { dgemm_(); }", []),
        ('const char *f(void) { return "Intel MKL FATAL ERROR: Cannot load %s."; }', ["-s"]),
    ],
    ids=["exported", "stripped"],
)
def test_nothing_is_promised_of_an_mkl_that_is_linked_in(tmp_path, source, flags):
    (tmp_path / "engine.c").write_text(
        source + "".join(f"void op{i}(void) {{}}" for i in range(30))
    )
    NATIVE.library(tmp_path / "engine.c", tmp_path / "libengine.so", *flags)
    (tmp_path / "user.c").write_text("void ddot_(void); void g(void) { ddot_(); }")
    NATIVE.library(tmp_path / "user.c", tmp_path / "libuser.so")
    finding, step = verdict_on(NATIVE, tmp_path)
    assert "libengine.so has MKL linked into it" in finding and "keelblas takes" not in finding
    assert "run --stats" in step


def test_the_page_fits_a_screen_however_many_files_there_are(tmp_path):
    blas = NATIVE.library("blas.c", tmp_path / "libopenblas.so", "-Wl,-Bsymbolic")
    user = NATIVE.library("blas.c", tmp_path / "libuser.so", "-Dscale=DSCAL")
    for copy in range(30):
        shutil.copy(blas, tmp_path / f"libopenblas{copy}.so")
        shutil.copy(user, tmp_path / f"libuser{copy}.so")
        (tmp_path / f"libtext{copy}.so").write_text("INPUT(libuser.so)")
    lines = keelblas("doctor", tmp_path).stdout.splitlines()
    assert sum(len(line) // 80 + 1 for line in lines) <= 24
    verbose = keelblas("doctor", "--verbose", tmp_path).stdout
    assert all(f"{name}29.so" in verbose for name in ("libopenblas", "libuser", "libtext"))


@pytest.mark.parametrize(
    "name, text, interpreter",
    [
        ("train.py", "import numpy\n", "python3"),
        ("train", "#!/usr/bin/env -S python3 -u\n", "python3"),
        ("train.py", "#!/opt/env/bin/python\n", "/opt/env/bin/python"),
        ("fit.R", "", "Rscript"),
    ],
)
def test_a_script_is_answered_with_its_interpreter(tmp_path, name, text, interpreter):
    (tmp_path / name).write_text(text)
    done = keelblas("doctor", name, cwd=tmp_path)
    assert done.returncode == 1 and done.stderr.endswith(f"keelblas doctor {interpreter}\n")


def test_a_programs_linked_blas_is_found_through_its_run_path(tmp_path):
    (tmp_path / "libs").mkdir()
    blas = tmp_path / "libs/libopenblas-1a2b.so"
    NATIVE.library("blas.c", blas, "-Wl,-Bsymbolic", f"-Wl,-soname,{blas.name}", "-Dscale=DSCAL")
    (tmp_path / "main.c").write_text(
        "int dscal_(void), DSCAL(void); int main(void) { dscal_(); DSCAL(); }"
    )
    program = NATIVE.compile(
        tmp_path / "main.c", tmp_path / "main", blas, "-Wl,-rpath,$ORIGIN/libs"
    )
    files = files_of(program)
    assert (files["main"]["caught"], files["main"]["missed"]) == (["dscal_"], ["DSCAL"])
    assert (files[blas.name]["blas"], files[blas.name]["bound"]) == (
        "OpenBLAS",
        ["dgemm_", "dscal_"],
    )
    assert files["libc.so.6"]["blas"] is None
    assert "caught by a preload: dscal_" in keelblas("doctor", program).stdout

    blas.unlink()
    assert f"{blas.name} is needed but was not found" in keelblas("doctor", program).stdout


def test_only_names_that_the_library_exports_are_caught(tmp_path):
    caught = ["cblas_dgemm_batch", "cgemm_batch_", "dgemm_64_", "dgesdd_"]
    missed = ["CGEMM_BATCH", "cblas_dgesv", "dgemm64_", "dgemm_batch_strided64_"]
    names = [*caught, *missed, "xerbla_", "dggev_"]
    source = "".join(f"void {name}(void); void use_{name}(void) {{ {name}(); }}" for name in names)
    (tmp_path / "user.c").write_text(source)
    file = files_of(NATIVE.library(tmp_path / "user.c", tmp_path / "libuser.so"))["libuser.so"]
    assert (file["caught"], file["missed"]) == (caught, sorted(missed))

    (tmp_path / "other.c").write_text("void dgesdd_(void) {}")
    NATIVE.library(tmp_path / "other.c", tmp_path / LIBRARY)
    done = run(shutil.copy(COMMAND, tmp_path), "doctor", "--json", tmp_path / "libuser.so")
    files = json.loads(done.stdout)["target"]["files"]
    assert [name for file in files for name in file["caught"]] == ["dgesdd_"]


def test_what_is_passed_on_is_listed_with_the_reason(tmp_path):
    sources = {
        "plugin": "void dmax_(void) {} void dgesv_(void); void f(void) { dmax_(); dgesv_(); }",
        "aocl": "void sgemm_(void) {} void dgemm_(void) {} void domatcopy_(void) {}",
        "user": "void dgemm_(void), domatcopy_(void); void f(void) { dgemm_(); domatcopy_(); }",
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.c").write_text(source)
        NATIVE.library(tmp_path / f"{name}.c", tmp_path / f"lib{name}.so")
    files = files_of(tmp_path)
    assert files["libplugin.so"]["passed_on"] == {"dmax_": "which is no BLAS"}
    assert list(files["libaocl.so"]["passed_on"]) == ["domatcopy_"]
    assert [files[f"lib{name}.so"]["caught"] for name in sources] == [["dgesv_"], [], ["dgemm_"]]
    page = keelblas("doctor", "--verbose", tmp_path).stdout
    assert "to this file, which is no BLAS: dmax_" in page and "takes some of its BLAS" in page


def test_a_routine_that_only_passes_the_call_on_is_no_blas(tmp_path):
    (tmp_path / "wrapper.c").write_text(
        "void scipy_dgemm_(void); static void dgemm_(void) { scipy_dgemm_(); }"
        "void product(void) { dgemm_(); }"
    )
    file = files_of(NATIVE.library(tmp_path / "wrapper.c", tmp_path / "_fblas.so"))["_fblas.so"]
    assert (file["blas"], file["caught"], file["bound"]) == (None, ["scipy_dgemm_"], [])


def verdict_on(machine, *target, **options):
    """The first two lines, which the JSON must repeat."""
    lines = machine.keelblas("doctor", *target, **options).stdout.splitlines()
    found = json.loads(machine.keelblas("doctor", "--json", *target, **options).stdout)
    assert lines[:2] == [f"Verdict:    {found['verdict']}", f"Next step:  {found['next_step']}"]
    return found["verdict"], found["next_step"]


def test_the_verdict_comes_first(native, tmp_path):
    assert verdict_on(NATIVE)[0].startswith("keelblas works")
    assert "no BLAS call" in verdict_on(NATIVE, native.host)[0]
    finding, step = verdict_on(NATIVE, NATIVE.library("blas.c", tmp_path / "libuser.so"))
    assert "calls that keelblas takes" in finding and "keelblas run" in step
    (tmp_path / "empty").mkdir()
    assert verdict_on(NATIVE, tmp_path / "empty")[0].startswith("Cannot tell")
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    static = NATIVE.compile(tmp_path / "main.c", tmp_path / "static", "-static")
    assert "statically linked" in verdict_on(NATIVE, static)[0]
    alone = run(shutil.copy(COMMAND, tmp_path / "empty"), "doctor")
    assert alone.returncode == 1 and alone.stdout.startswith("Verdict:    keelblas cannot be used")


@pytest.mark.emulated
@on_x86
@pytest.mark.parametrize(
    "code, finding, step",
    [
        ("pmulld %xmm0, %xmm1", "SSE4.1, which this CPU lacks.*`keelblas run` cures", "run --"),
        ("cpuid; pmulld %xmm0, %xmm1", "`keelblas run` cures", "run --"),
        ("vpaddd %ymm0, %ymm1, %ymm2", "libnew.so uses AVX2.*`keelblas run` cures", "run --"),
        ("rdrand %eax", "may die.*libnew.so uses RDRAND", "slow.*--emulate"),
        ("vpaddd %zmm0, %zmm1, %zmm2", "may die.*AVX-512F", "--emulate` cannot help"),
        ("cpuid; vpaddd %zmm0, %zmm1, %zmm2", "^No sign", "^None"),
        ("tzcnt %eax, %eax", "^No sign", "^None"),
    ],
)
def test_the_verdict_on_instructions_that_the_cpu_lacks(tmp_path, code, finding, step):
    (tmp_path / "new.c").write_text(f'void f(void) {{ __asm__ volatile("{code}"); }}')
    library = NATIVE.library(tmp_path / "new.c", tmp_path / "libnew.so")
    found = json.loads(x86("phenom").keelblas("doctor", "--json", library).stdout)
    assert re.search(finding, found["verdict"]) and re.search(step, found["next_step"])


@pytest.mark.emulated
@on_x86
def test_a_core_type_that_is_too_new():
    done = x86("Nehalem").keelblas("doctor", env={"OPENBLAS_CORETYPE": "Haswell"})
    assert re.match(
        "Verdict: +OPENBLAS_CORETYPE=Haswell .* lacks AVX2.\nNext step: +Unset", done.stdout
    )


def test_an_interpreters_packages_are_surveyed(tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "package").mkdir()
    (site / "package/loop").symlink_to(site)
    NATIVE.library("blas.c", site / "package/_core.so", "-nostdlib", "-Wl,-e,scale")
    module = files_of(tmp_path / "env/bin/python")["_core.so"]
    assert (module["caught"], module["obstacle"]) == (["dscal_"], None)


@pytest.mark.emulated
def test_instructions_that_the_cpu_lacks(stage):
    if not stage.machine.emulator:
        assert files_of(stage.host)["host"]["risks"] == {}
    else:
        risks = files_of(stage.library, stage.machine)["libfaulty.so"]["risks"]
        assert risks == (
            {"AVX2": 1} if "SandyBridge" in stage.machine.emulator else {"DotProd (ARMv8.2)": 1}
        )


def test_what_is_no_program_is_refused(tmp_path):
    (tmp_path / "text").write_text("hello")
    os.mkfifo(tmp_path / "fifo")
    for name, message in ("text", "not an ELF"), ("fifo", "not a regular"), ("absent", "no such"):
        done = keelblas("doctor", tmp_path / name)
        assert done.returncode == 1 and message in done.stderr


def test_bench_prints_a_table_beside_a_library_named_in_this_directory(tmp_path):
    shutil.copy(NATIVE_BUILD / LIBRARY, tmp_path / "libother.so")
    done = keelblas("bench", "libother.so", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "other" in done.stdout and re.search(r"^\[ 1/\d+\] .*\d", done.stdout, re.M)


def test_bench_scaling_has_each_case_on_each_number_of_threads():
    done = keelblas("bench", "--scaling", "--threads", "3", NATIVE_BUILD / LIBRARY)
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"^ +(\d+) +([\d.]+)  dsyrk .*\d$", done.stdout, re.M)
    assert [threads for threads, _ in rows] == ["1", "2", "3"] and rows[0][1] == "1.0"


def test_bench_names_a_library_that_it_cannot_load():
    done = keelblas("bench", "libabsent.so")
    assert done.returncode == 1 and "libabsent.so" in done.stderr
