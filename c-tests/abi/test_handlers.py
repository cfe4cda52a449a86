"""Bad arguments, and whose xerbla_ hears of them."""

import re

import pytest


@pytest.mark.parametrize("verbose", ["0", "2"])
@pytest.mark.parametrize(
    ("how", "standard"), [("return", "c11"), ("longjmp", "c11"), ("throw", "c++11")]
)
def test_hosts_handler_wins_and_later_calls_work(library, how, standard, verbose):
    program = library.build("own_handler.c", f"-std={standard}")
    said = library.run(program, how, KEELBLAS_VERBOSE=verbose).stderr
    assert (said == "") == (verbose == "0")


def test_preload_does_not_displace_the_handler_of_a_module(library):
    module = library.build("module_handler.c", "-shared", "-fPIC")
    host = library.build("load_modules.c", link=False)
    assert library.run(host, module, preload=True).stderr == ""


def test_errors_of_other_libraries_are_printed_and_survived(library):
    said = library.run(library.build("foreign_errors.c")).stderr
    for routine in ("DGELSD", "DGEQRF", "ZHEEVD", "cblas_dspmv", "cblas_sgemm_pack"):
        [line] = re.findall(rf"^.*\b{routine}\b.*$", said, re.M | re.I)
        assert re.search(r"\b4\b", line)
    assert "Illegal Uplo setting, 77" in said
    assert "rubbish" not in said.lower() and "\0" not in said
