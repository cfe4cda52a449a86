"""Builds the test programs, and runs them and the command on real and emulated machines."""

import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parents[2]
NATIVE_BUILD = Path(os.environ.get("NATIVE_BUILD", ROOT / "target/release")).resolve()
CROSS_BUILD = Path(
    os.environ.get("CROSS_BUILD", ROOT / "target/aarch64-unknown-linux-gnu/release")
).resolve()
COMMAND = NATIVE_BUILD / "keelblas"
LIBRARY = "libkeelblas.so"
RECORDER = "libkeelblas_crash.so"
RESCUE = "libkeelblas_rescue.so"
SAMPLES = {arch: TESTS / f"samples/{arch}.txt" for arch in ("x86_64", "aarch64")}


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(*tools):
    for tool in tools:
        if not shutil.which(tool):
            lacking(f"{tool} is not installed")


def run(*words, env=None, timeout=120, **options):
    environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    return subprocess.run(
        words, env=environment, capture_output=True, text=True, timeout=timeout, **options
    )


def keelblas(*words, **options):
    return run(COMMAND, *words, **options)


def explain(report, *options):
    done = keelblas("explain", report, *options)
    assert (done.returncode, done.stderr) == (0, "")
    return Explanation(done.stdout)


class Explanation(dict):
    """The text under each label."""

    def __init__(self, text):
        self.text, label = text, None
        for line in text.splitlines():
            label = line[:13].strip().rstrip(":") or label
            self[label] = f"{self.get(label, '')}\n{line[13:]}".strip()


@dataclass(frozen=True)
class Machine:
    compiler: str
    build: Path
    emulator: tuple = ()

    def compile(self, source, output, *flags):
        require(self.compiler)
        strict = ["-O0", "-Wall", "-Wextra", "-Werror", "-pthread"]
        source = TESTS / "programs" / source
        done = run(self.compiler, *strict, source, "-o", output, *flags, "-ldl")
        assert done.returncode == 0, done.stderr
        return output

    def library(self, source, output, *flags):
        return self.compile(source, output, "-shared", "-fPIC", *flags)

    def run(self, *words, preload=None, **options):
        require(*self.emulator[:1])
        setter = ["-E"] if self.emulator else ["env"]
        preloading = [*setter, f"LD_PRELOAD={preload}"] if preload else []
        return run(*self.emulator, *preloading, *words, **options)

    def keelblas(self, *words, **options):
        return self.run(self.build / "keelblas", *words, **options)


NATIVE = Machine("cc", NATIVE_BUILD)
SANDY_BRIDGE = Machine("cc", NATIVE_BUILD, ("qemu-x86_64", "-cpu", "SandyBridge"))
CORTEX_A57 = Machine(
    "aarch64-linux-gnu-gcc",
    CROSS_BUILD,
    ("qemu-aarch64", "-cpu", "cortex-a57", "-L", "/usr/aarch64-linux-gnu"),
)
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")


class Stage:
    """The host program and the faulty library, built for a machine."""

    def __init__(self, machine, directory):
        self.machine = machine
        self.host = machine.compile("host.c", directory / "host")
        self.library = machine.library("faulty.c", directory / "libfaulty.so")

    def call(self, function, manner="plain", library=None, recorded=True, **options):
        preload = self.machine.build / RECORDER if recorded else None
        words = self.host, manner, library or self.library, function
        return self.machine.run(*words, preload=preload, **options)
