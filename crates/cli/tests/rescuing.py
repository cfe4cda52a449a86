"""Runs a host under the rescue library, on processors that need it."""

import fcntl
import os
import shlex
import struct
from dataclasses import replace

import pytest
from support import CORTEX_A57, LIBRARY, NATIVE, RECORDER, RESCUE, on_x86

KVM64 = replace(NATIVE, emulator=("qemu-x86_64", "-cpu", "kvm64"))
OLD = [
    pytest.param(KVM64, id="kvm64", marks=[pytest.mark.emulated, on_x86]),
    pytest.param(CORTEX_A57, id="cortex-a57", marks=pytest.mark.emulated),
]
on_old = pytest.mark.parametrize("machine", OLD)
on_all = pytest.mark.parametrize("machine", [pytest.param(NATIVE, id="native", marks=on_x86), *OLD])
ORDERS = [(RESCUE,), (LIBRARY, RECORDER, RESCUE), (RESCUE, RECORDER, LIBRARY)]
in_any_order = pytest.mark.parametrize("order", ORDERS, ids=["alone", "last", "first"])

FEATURES = 128
SLOT = struct.Struct(f"=16xQQ{FEATURES}Q{FEATURES}Q768x")


def rescued(machine, *words, order=(RESCUE,), env=None, **options):
    """The finished process, with the numbers of its `traps`, `jumps` and `translations`, and of
    the libraries that were `told` of features."""
    with open(os.memfd_create("counts", os.MFD_ALLOW_SEALING), "rb") as counts:
        os.ftruncate(counts.fileno(), 128 * SLOT.size)
        fcntl.fcntl(counts, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
        env = {"KEELBLAS_RESCUE_FILE": f"/proc/{os.getpid()}/fd/{counts.fileno()}", **(env or {})}
        preload = ":".join(str(machine.build / name) for name in order)
        done = machine.run(*words, preload=preload, env=env, **options)
        slots = list(SLOT.iter_unpack(counts.read()))
    assert "cannot be preloaded" not in done.stderr
    done.translations = sum(slot[0] for slot in slots)
    done.told = sum(slot[1] != 0 for slot in slots)
    done.traps = sum(sum(slot[2 : 2 + FEATURES]) for slot in slots)
    done.jumps = sum(sum(slot[2 + FEATURES :]) for slot in slots)
    return done


def run_on(machine, *words, options=()):
    """`keelblas run` on the machine. qemu does not follow exec, so a shell starts it again."""
    emulator = shlex.join(machine.emulator)
    script = f'p=$LD_PRELOAD; unset LD_PRELOAD; exec {emulator} -E "LD_PRELOAD=$p" "$@"'
    return machine.keelblas("run", *options, "/bin/sh", "-c", script, "sh", *words)
