"""Programs build against include/ and link with -lkeelblas."""

import re
from pathlib import Path

import pytest
from conftest import TOP, unavailable

STANDARDS = ["-std=c99", "-std=c17", "-std=c++11", "-std=c++20"]


@pytest.mark.parametrize("standard", STANDARDS)
@pytest.mark.parametrize("style", ["netlib", "openblas", "fortran", "f77blas"])
def test_program_builds_and_is_right(library, style, standard):
    assert library.run(library.build(f"{style}_style.c", standard, "-pedantic")).stderr == ""


@pytest.mark.parametrize("standard", ["-std=c99", "-std=c++11"])
@pytest.mark.parametrize("ours", ["ALONE", "BEFORE", "AFTER"])
def test_lapacke_can_be_included_too(library, ours, standard):
    if ours != "ALONE" and library.emulated:
        pytest.skip("LAPACKE is installed for this machine only")
    if ours != "ALONE" and not Path("/usr/include/lapacke.h").exists():
        unavailable("liblapacke-dev is not installed")
    library.run(library.build("with_lapacke.c", standard, f"-D{ours}"))


def test_version_is_the_package_version(library):
    version = re.search(r'^version = "(.*)"', (TOP / "Cargo.toml").read_text(), re.M)[1]
    program = library.build("fortran_style.c", STANDARDS[0], "-pedantic")
    assert library.run(program).stdout.strip() == version
