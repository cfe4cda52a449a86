"""Under `keelblas run`, a sanitized program runs, and its sanitizer reports what it did alone."""

import functools
import re
from signal import SIGABRT

import pytest
from support import NATIVE, explain, keelblas, lacking, run

RUNTIMES = {"address": "asan", "thread": "tsan", "leak": "lsan", "undefined": "ubsan"}
LINKAGES = "shared", "static"
# GCC 12's static LeakSanitizer cannot start at all on glibc 2.36.
BUILDS = [
    (s, linkage) for s in RUNTIMES for linkage in LINKAGES if (s, linkage) != ("leak", "static")
]
FINDINGS = {
    "address": {
        "overrun": "heap-buffer-overflow",
        "leak": "detected memory leaks",
        "null": "SEGV on",
    },
    "thread": {"race": "ThreadSanitizer: data race", "null": "ThreadSanitizer: SEGV"},
    "leak": {"leak": "detected memory leaks", "null": "LeakSanitizer: SEGV"},
    "undefined": {"overflow": "signed integer overflow"},
}
each_build = pytest.mark.parametrize("sanitizer, linkage", BUILDS)
each_linkage = pytest.mark.parametrize("linkage", LINKAGES)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    blas = NATIVE.library("other_blas.c", tmp_path_factory.mktemp("blas") / "libother.so")

    @functools.cache
    def build(sanitizer, linkage="shared", *flags):
        runtime = f"lib{RUNTIMES[sanitizer]}"
        file = runtime + (".a" if linkage == "static" else ".so")
        if run(NATIVE.compiler, f"-print-file-name={file}").stdout.strip() == file:
            lacking(f"{file} is not installed")
        flags += (f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all")
        flags += (f"-static-{runtime}",) if linkage == "static" else ()
        program = tmp_path_factory.mktemp("sanitized") / "host"
        NATIVE.compile("sanitized.c", program, blas, *flags)
        if (alone := run(program, "nothing")).returncode != 0:
            lacking(f"{file} does not work on this machine: {alone.stderr}")
        return program

    return build


@each_build
def test_a_sound_program_runs_on_keelblas(build, sanitizer, linkage):
    words = "run", build(sanitizer, linkage), "compute"
    done = keelblas(*words, env={"KEELBLAS_NUM_THREADS": 4})
    assert (done.returncode, done.stdout, done.stderr) == (0, "done\n", "")


@pytest.mark.parametrize(
    "sanitizer, linkage, deed",
    [(s, linkage, deed) for s, linkage in BUILDS for deed in FINDINGS[s]],
)
def test_a_finding_keeps_its_report_and_status(build, reports, linkage, sanitizer, deed):
    words = build(sanitizer, linkage), deed
    done = keelblas("run", *words)
    assert done.returncode == run(*words).returncode != 0
    assert FINDINGS[sanitizer][deed] in done.stderr
    assert reports.all() == []


@each_build
@pytest.mark.parametrize("deed", ["handle", "leave-threads"])
def test_handlers_and_threads_behave_as_alone(build, sanitizer, linkage, deed):
    words = build(sanitizer, linkage), deed
    assert keelblas("run", *words).returncode == run(*words).returncode


@each_build
def test_a_crash_that_the_sanitizer_leaves_is_recorded(build, reports, sanitizer, linkage):
    done = keelblas("run", build(sanitizer, linkage), "abort")
    assert done.returncode == -SIGABRT and "Sanitizer" not in done.stderr
    assert " main+0x" in explain(reports.only())["Backtrace"]


@each_linkage
@pytest.mark.parametrize(
    "options, deed, status",
    [
        ("exitcode=42", "overrun", 42),
        ("detect_leaks=0 verify_asan_link_order=1", "leak", 0),
        ("abort_on_error=1", "overrun", -SIGABRT),
        ("exitcode=42:handle_segv=2", "handle", 42),
    ],
)
def test_the_users_options_are_kept(build, linkage, options, deed, status):
    done = keelblas("run", build("address", linkage), deed, env={"ASAN_OPTIONS": options})
    assert done.returncode == status, done.stderr


def test_so_are_the_programs_own_defaults(build):
    assert keelblas("run", build("address", "shared", "-DOWN_DEFAULTS"), "overrun").returncode == 44


@pytest.mark.parametrize("setting", ["", "ASAN_OPTIONS=exitcode=42"])
def test_as_the_child_of_a_script(build, setting):
    script = f'{setting} "$0" compute && {setting} "$0" overrun; echo $?'
    done = keelblas("run", "--stats", "sh", "-c", script, build("address"))
    assert done.stdout == f"done\n{42 if setting else 1}\n"
    assert re.search(r"^dgemm +18 ", done.stderr, re.M)


@each_linkage
@pytest.mark.parametrize("name, form", [("rules", "{}"), ("my: rules", "'{}'")])
def test_the_users_suppressions_apply_beside_ours(build, tmp_path, linkage, name, form):
    (tmp_path / name).write_text("race:store")
    env = {
        "TSAN_OPTIONS": f"suppressions={form.format(name)} exitcode=42",
        "KEELBLAS_NUM_THREADS": 4,
    }
    script = 'for deed in compute race null; do "$0" $deed >/dev/null; echo $?; done'
    done = keelblas("run", "sh", "-c", script, build("thread", linkage), env=env, cwd=tmp_path)
    assert done.stdout.split() == ["0", "0", "42"], done.stderr


def test_a_script_may_replace_the_thread_sanitizers_options(build):
    words = "env", "TSAN_OPTIONS=exitcode=42", "KEELBLAS_NUM_THREADS=4", build("thread"), "compute"
    assert keelblas("run", *words).returncode == 0


def test_a_child_may_start_after_the_run_has_ended(build):
    options = keelblas("run", "printenv", "TSAN_OPTIONS").stdout.strip()
    assert run(build("thread"), "nothing", env={"TSAN_OPTIONS": options}).returncode == 0


def test_no_temporary_directory_is_needed(tmp_path):
    done = keelblas("run", "true", env={"TMPDIR": tmp_path / "absent"})
    assert (done.returncode, done.stderr) == (0, "")
