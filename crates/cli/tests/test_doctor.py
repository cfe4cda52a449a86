"""`keelblas doctor` and `keelblas bench`."""

import json
import os
import re
import shutil
import venv
from pathlib import Path

import pytest
from support import COMMAND, LIBRARY, NATIVE, NATIVE_BUILD, keelblas, run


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


def test_the_routines_known_are_those_exported():
    symbols = run("nm", "-D", "--defined-only", NATIVE_BUILD / LIBRARY).stdout.split()[2::3]
    helpers = "keelblas_|openblas_|goto_|lsame|(cblas_)?xerbla|RowMajorStrg"
    routines = {name for name in symbols if not re.match(helpers, name)}
    file = files_of(NATIVE_BUILD / LIBRARY)[LIBRARY]
    assert file["blas"] == "keelblas"
    assert set(file["bound"] + file["caught"]) == routines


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
    assert (files[blas.name]["blas"], files[blas.name]["bound"]) == ("OpenBLAS", ["dscal_"])
    assert files["libc.so.6"]["blas"] is None
    assert "caught by a preload: dscal_" in keelblas("doctor", program).stdout

    blas.unlink()
    assert f"{blas.name} is needed but was not found" in keelblas("doctor", program).stdout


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


def test_bench_names_a_library_that_it_cannot_load():
    done = keelblas("bench", "libabsent.so")
    assert done.returncode == 1 and "libabsent.so" in done.stderr
