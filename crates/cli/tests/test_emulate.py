"""`keelblas run --emulate`."""

import os
import shutil
import signal
import struct
import sys
from pathlib import Path

import pytest
from support import LIBRARY, NATIVE, SANDY_BRIDGE, keelblas, on_x86, require


@pytest.fixture
def qemu():
    require("qemu-x86_64")


def test_it_says_how_to_install_qemu(tmp_path):
    done = keelblas("run", "--emulate", "/bin/true", env={"PATH": tmp_path})
    assert done.returncode == 125 and "apt install qemu-user" in done.stderr


@pytest.mark.emulated
@on_x86
@pytest.mark.usefixtures("qemu")
class TestWithQemu:
    def test_avx2_runs(self, native):
        words = native.host, "plain", native.library, "newer_instruction"
        assert SANDY_BRIDGE.run(*words).returncode == -signal.SIGILL
        assert SANDY_BRIDGE.keelblas("run", "--emulate", *words).returncode == 0

    @pytest.mark.parametrize("line", [sys.executable, f"{sys.executable} -I", "/usr/bin/env snake"])
    def test_a_script_is_emulated_with_the_preload(self, line, tmp_path):
        (tmp_path / "snake").symlink_to(sys.executable)
        script = tmp_path / "script"
        script.write_text(f"""#!{line}
import ctypes, mmap, sys
page = mmap.mmap(-1, 4096, prot=7)
# The hypervisor's name: push rbx; mov eax, 0x40000000; cpuid; mov eax, ebx; pop rbx; ret
page.write(bytes.fromhex("53 b800000040 0fa2 89d8 5b c3"))
name = ctypes.CFUNCTYPE(ctypes.c_uint)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()
print(name.to_bytes(4, "little"), "{LIBRARY}" in open("/proc/self/maps").read(), sys.argv[1:])
sys.exit(3)
""")
        script.chmod(0o755)
        env = {"PATH": f"{tmp_path}:/usr/bin"}
        done = keelblas("run", "--emulate", "script", "-a", "b c", env=env)
        assert (done.returncode, done.stdout) == (3, "b'TCGT' True ['-a', 'b c']\n")

    def test_a_crash_is_explained(self, native):
        done = keelblas("run", "--emulate", native.host, "plain", native.library, "null_store")
        assert done.returncode == -signal.SIGSEGV and "null_store" in done.stderr

    def test_a_missing_program(self):
        assert keelblas("run", "--emulate", "no-such-program").returncode == 127

    @pytest.mark.parametrize("linking", ["-static", "-pie"])
    @pytest.mark.parametrize("manner", ["exec", "spawn", "thread", "system"])
    def test_what_a_program_starts_is_emulated(self, manner, linking, build):
        program = build(NATIVE, "starts.c", linking)
        done = keelblas("run", "--emulate", program, manner)
        preloaded = int(linking != "-static")
        assert (done.returncode, done.stdout) == (7, f"TCGT {preloaded} [a b] [] kept\n")

    def test_a_script_s_children_keep_their_names_and_signals(self, tmp_path):
        script = tmp_path / "script"
        script.write_text("""#!/bin/bash
(exec -a other sh -c 'echo "$0"')
sleep 30 & kill -STOP $!; until grep -q '^State:.[tT]' /proc/$!/status; do :; done
kill -TERM $!; kill -CONT $!; wait $!; echo $?
env -i /usr/bin/env; seq 20000 | xargs echo | wc -w
""")
        script.chmod(0o755)
        done = keelblas("run", "--emulate", script)
        assert (done.returncode, done.stdout) == (0, "other\n143\n20000\n")

    @pytest.mark.parametrize("privilege", ["setuid", "capability"])
    def test_a_privileged_program_runs_untraced(self, privilege, tmp_path):
        program = Path(shutil.copy(shutil.which("grep"), tmp_path))
        if privilege == "setuid":
            program.chmod(0o4755)
        elif os.geteuid() == 0:
            net_raw = struct.pack("<5I", 0x02000000, 1 << 13, 0, 0, 0)
            os.setxattr(program, "security.capability", net_raw)
        else:
            pytest.skip("only root can give a file a capability")
        done = keelblas("run", "--emulate", "sh", "-c", f"{program} TracerPid /proc/self/status")
        assert done.stdout.split() == ["TracerPid:", "0"]

    def test_a_server_that_outlives_the_command_is_still_followed(self, build, tmp_path):
        os.mkfifo(go := tmp_path / "go")
        os.mkfifo(said := tmp_path / "said")
        later = f"(read line <{go}; {build(NATIVE, 'starts.c', '-pie')} exec >{said}) >&- 2>&- &"
        assert keelblas("run", "--emulate", "sh", "-c", later).returncode == 0
        go.write_text("\n")
        assert said.read_text().startswith("TCGT")
