"""Which libraries a command loads, and what it says when one is missing."""

import re

import pytest

from packaged import write

LATE = {"libcrypto", "libcurl", "libmicrohttpd", "libsystemd"}


def loaded(guard, *arguments):
    result = guard.under("env", "LD_DEBUG=files")(*arguments)
    assert result.status == 0, result
    return set(re.findall(r"calling init: \S*/(lib[^/.]+)\.so", result.stderr))


def test_inspect_without_the_api_loads_few_libraries(guard):
    libraries = loaded(guard.using(kubeconfig="none"), "inspect", "containers")
    assert "libc" in libraries and len(libraries) <= 8 and not libraries & LATE, libraries


def test_inspect_with_the_api_loads_no_server(guard):
    assert loaded(guard, "inspect") & LATE == {"libcrypto", "libcurl"}


@pytest.mark.parametrize("library, command", [("libcurl.so.4", "inspect"),
                                              ("libmicrohttpd.so.12", "run")])
def test_a_library_that_cannot_be_loaded_is_named(guard, tmp_path, library, command):
    write(tmp_path / "lib" / library, "damaged")
    guard.under("env", f"LD_LIBRARY_PATH={tmp_path}/lib")(command).assert_fatal(
        f"cannot load {library}", "install cri-guard again")
