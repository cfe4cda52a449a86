"""Calling conventions and integer widths."""

import pytest


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.parametrize("convention", ["GFORTRAN", "MKL"])
def test_complex_dots(library, convention, optimisation):
    if convention == "MKL" and library.arch != "x86_64":
        pytest.skip("MKL exists only for x86-64")
    library.run(library.build("complex_dots.c", f"-D{convention}", optimisation))


def test_probes_of_blas_switchers(library):
    library.run(library.build("switcher_probes.c"))


def test_sizes_past_32_bits(library):
    if library.emulated:
        pytest.skip("2^31 elements take minutes under emulation")
    library.run(library.build("huge_sizes.c"))
