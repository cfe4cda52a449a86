"""SIGTRAP and SIGSYS, which may arrive after their instruction has run."""

import platform
from signal import SIGSYS, SIGTRAP

import pytest
from support import NATIVE, NATIVE_BUILD, RECORDER, explain, keelblas


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return NATIVE.compile("trapping.c", tmp_path_factory.mktemp("trapping") / "host")


@pytest.mark.parametrize("manner", ["plain", "reraise"])
@pytest.mark.parametrize("event", ["breakpoint", "last_breakpoint"])
def test_a_breakpoint_is_reported_and_still_kills(stage, reports, tmp_path, event, manner):
    words = stage.machine.compile("trapping.c", tmp_path / "host"), event, manner
    assert stage.machine.run(*words, preload=stage.machine.build / RECORDER).returncode == -SIGTRAP
    said = explain(reports.only())
    assert "SIGTRAP" in said["Crash"] and "host stopped at a deliberate trap" in said["Cause"]
    assert said["Where"].startswith(f"{event}+")
    assert said.get("Instruction", "brk").startswith("brk"), "the next instruction is not to blame"
    assert "1  main+" in said["Backtrace"] and "Note" not in said


@pytest.mark.parametrize("manner", ["plain", "reraise"])
def test_a_forbidden_call_is_reported_and_still_kills(host, reports, manner):
    done = keelblas("run", host, "forbidden_call", manner)
    said = explain(reports.only())
    assert done.returncode == -SIGSYS and said.text in done.stderr
    getppid = {"x86_64": 110, "aarch64": 173}[platform.machine()]
    assert "SIGSYS" in said["Crash"] and f"host made system call {getppid}," in said["Cause"]
    assert said["Called by"].startswith("forbidden_call+")
    assert "seccomp" in said["What to do"] and "Note" not in said


@pytest.mark.parametrize("manner", ["strict", "kill"])
def test_a_filter_that_prevents_the_report_does_not_change_the_death(host, manner):
    done = keelblas("run", host, "forbidden_call", manner)
    assert done.returncode == -SIGSYS
    assert "left no report" in done.stderr and "seccomp" in done.stderr


@pytest.mark.parametrize("event", ["breakpoint", "forbidden_call"])
@pytest.mark.parametrize(
    "manner, output", [("resume", "handled\n"), ("strict-resume", "handled\n"), ("ignore", "")]
)
def test_a_host_that_handles_or_ignores_it_carries_on(host, reports, event, manner, output):
    done = NATIVE.run(host, event, manner, preload=NATIVE_BUILD / RECORDER)
    assert (done.returncode, done.stdout, done.stderr) == (0, output, "")
    assert reports.all() == []
