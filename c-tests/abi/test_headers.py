"""Programs build against include/ and link with -lkeelblas."""

import re

import pytest
from conftest import TOP

STANDARDS = ["-std=c99", "-std=c17", "-std=c++11", "-std=c++20"]


@pytest.mark.parametrize("standard", STANDARDS)
@pytest.mark.parametrize("source", ["netlib_style.c", "openblas_style.c", "fortran_style.c"])
def test_program_builds_and_is_right(library, source, standard):
    assert library.run(library.build(source, standard, "-pedantic")).stderr == ""


def test_version_is_the_package_version(library):
    version = re.search(r'^version = "(.*)"', (TOP / "Cargo.toml").read_text(), re.M)[1]
    program = library.build("fortran_style.c", STANDARDS[0], "-pedantic")
    assert library.run(program).stdout.strip() == version
