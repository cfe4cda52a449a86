"""Damaged reports and ELF files get an answer or an error, never a panic or a hang."""

import os
import random
import re
import shutil
import struct

import pytest
from support import COMMAND, NATIVE, SAMPLES, explain, run

ROUNDS = int(os.environ.get("MUTATIONS", 300))
EXTREMES = [0, 1, 0xFF, 0xFFFF, 2**31, 2**32 - 1, 2**63, 2**64 - 8, 2**64 - 1]


def survives(command, *words):
    done = run(command, *words, timeout=60)
    assert done.returncode in (0, 1) and "panicked" not in done.stderr, (words, done.stderr)
    assert done.stdout or done.stderr
    return done


def mutate_report(text, rng):
    for _ in range(rng.randint(1, 5)):
        words = re.split(rb"([ \n])", text)
        at, cut = rng.randrange(len(words)), rng.randrange(len(text) + 1)
        noise = bytes(rng.randrange(256) for _ in range(15))
        extreme = rng.choice(EXTREMES)
        words[at] = rng.choice(
            [b"%#x" % extreme, b"-%d" % extreme, b"%", b"%\xc3\xa9", b"/dev/zero", b"/", noise]
        )
        text = rng.choice(
            [b"".join(words)] * 4
            + [text[:cut], text[:cut] + text[rng.randrange(cut + 1) :]]
            + [re.sub(rb"instruction \w+", b"instruction " + noise.hex().encode(), text)] * 2
        )
    return text


def mutate_elf(data, rng):
    data = bytearray(data)
    sections = struct.unpack_from("<Q", data, 0x28)[0]
    # The headers and dynamic symbols come first; the symbol and section tables last.
    regions = [
        (0, 64),
        (64, 2048),
        (sections - 4096, sections),
        (sections, len(data)),
        (0, len(data)),
    ]
    for _ in range(rng.randint(1, 8)):
        start, end = rng.choice(regions)
        at, width = rng.randrange(start, end), rng.choice([1, 2, 4, 8])
        value = rng.choice([*EXTREMES, rng.getrandbits(64), rng.randrange(len(data))])
        data[at - at % width : at - at % width + width] = value.to_bytes(8, "little")[:width]
    return data[: rng.randrange(len(data))] if rng.random() < 0.05 else data


@pytest.mark.parametrize("source", [*SAMPLES, "fresh"])
def test_mutated_reports(native, reports, tmp_path, source):
    native.call("null_store")
    text, rng = SAMPLES.get(source, reports.only()).read_bytes(), random.Random(source)
    explained = 0
    for _ in range(ROUNDS):
        (tmp_path / "report").write_bytes(mutate_report(text, rng))
        explained += survives(COMMAND, "explain", tmp_path / "report").returncode == 0
    assert explained > ROUNDS // 2


def test_mutated_libraries(native, reports, tmp_path):
    # Without libc among its needs, and a command with no library to test, a round is quick.
    library = NATIVE.library("faulty.c", tmp_path / "libfaulty.so", "-nostdlib")
    command = shutil.copy(COMMAND, tmp_path)
    native.call("null_store", library=library)
    data, rng, named, surveyed = library.read_bytes(), random.Random(1), 0, 0
    for _ in range(ROUNDS):
        library.write_bytes(mutate_elf(data, rng))
        named += "null_store" in survives(command, "explain", reports.only()).stdout
        surveyed += "Files read" in survives(command, "doctor", library).stdout
    assert 0 < named < ROUNDS and 0 < surveyed < ROUNDS


def test_a_report_that_names_a_fifo(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    text = re.sub(r"/\S*libtorch_cpu.so", str(tmp_path / "fifo"), SAMPLES["aarch64"].read_text())
    (tmp_path / "report").write_text(text)
    assert "not a regular file" in explain(tmp_path / "report")["Note"]
