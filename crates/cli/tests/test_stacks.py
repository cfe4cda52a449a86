"""Two real crashes, in the wheels and on the (emulated) processors of those who met them."""

from signal import SIGILL

import pytest
from support import CROSS_BUILD, NATIVE_BUILD, RECORDER, ROOT, explain, on_x86, require, run

pytestmark = pytest.mark.emulated
HOSTS = ROOT / "c-tests/hosts"


def watch(host, script, build):
    require("micromamba", "qemu-aarch64", "qemu-x86_64")
    # The first run downloads the stack.
    return run(HOSTS / host, script, env={"PRELOAD": build / RECORDER}, timeout=1800)


def test_the_jetsons_lstm(reports):
    done = watch("jetson", HOSTS / "lstm.py", CROSS_BUILD)
    assert done.returncode == -SIGILL, done.stderr
    said = explain(reports.only())
    assert said["Instruction"].startswith("casalb ")
    assert said["Needs"].startswith("LSE (ARMv8.1), which this CPU lacks")
    assert said["Where"].startswith("exec_blas+0x58 (libtorch_cpu.so+")
    assert said["Preload"].startswith("cures this")
    assert "keelblas run" in said["What to do"]


@on_x86
def test_the_phenoms_backward_pass_and_its_remedy(reports, tmp_path):
    done = watch("phenom", HOSTS / "backward.py", NATIVE_BUILD)
    assert done.returncode == -SIGILL, done.stderr
    said = explain(reports.only())
    assert said["Instruction"].startswith("insertps ")
    assert said["Needs"].startswith("SSE4.1, which this CPU lacks")
    assert "kernel_mxn" in said["Where"]
    assert said["Preload"] == "does not cure this: it is no BLAS call."
    remedy = "torch._C._set_mkldnn_enabled(False)"
    assert remedy in said["What to do"]

    script = (HOSTS / "backward.py").read_text()
    (tmp_path / "mended.py").write_text(f"import torch\n{remedy}\n{script}")
    done = watch("phenom", tmp_path / "mended.py", NATIVE_BUILD)
    assert (done.returncode, done.stdout) == (0, "forward done\nbackward done\n")
