"""The SBOM and the notices, against what the build really used."""

import json
import re
from pathlib import Path

import pytest

from lab import tools
from packaged import run, version

DOCUMENTS = "share/doc/cri-guard"
# Their headers only declare what the kernel or a shared library does.
DECLARATIONS = {"linux-libc-dev", "libcurl4-openssl-dev", "libssl-dev", "libmicrohttpd-dev",
                "libsystemd-dev", "zlib1g-dev", "prometheus-cpp-dev"}


@pytest.fixture(scope="module")
def sbom(dist):
    [file] = dist.glob("*.cdx.json")
    return file.read_text()


@pytest.fixture(scope="module")
def listed(sbom):
    """{package: version}"""
    return {each["name"]: each["version"] for each in json.loads(sbom)["components"]
            if each["type"] == "library"}


@pytest.fixture(scope="module")
def owners():
    """{path: the Debian package that has it}"""
    return {path: file.stem.partition(":")[0] for file in Path("/var/lib/dpkg/info").glob("*.list")
            for path in file.read_text().splitlines()}


@pytest.fixture(scope="module")
def image_files(dist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    [archive] = dist.glob("*-linux-*.oci.tar")
    run("tar", "-C", folder, "-xf", archive)
    run("umoci", "raw", "unpack", "--image", f".:localhost/cri-guard:{version()}", "root",
        cwd=folder)
    return folder / "root"


def test_it_names_each_bundled_library_with_its_version(listed, owners, deb_files):
    by_name = {Path(path).name: package for path, package in owners.items()
               if re.search(r"/lib/\w+-linux-gnu/[^/]+$", path)}
    bundled = {by_name[file.name] for file in deb_files.glob("usr/lib/cri-guard/lib/*.so.*")}

    assert {"libcurl4", "libssl3", "libmicrohttpd12", "libsystemd0"} <= bundled
    assert bundled == {name for name in listed if not name.endswith("-dev")}
    installed = run("dpkg-query", "--show", "--showformat=${Package} ${Version}\n", *listed)
    assert set(listed.items()) == {tuple(line.split()) for line in installed.splitlines()}


def test_it_names_each_archive_and_header_that_was_compiled_in(listed, owners):
    def ninja(*arguments):
        return run("ninja", "-C", tools.ROOT / "build", "-t", *arguments)
    commands = ninja("commands", "cri-guard", "launcher", "isolation")
    headers = re.findall(r"^ +(/usr/\S+)$", ninja("deps", *re.findall(r" -o (\S+\.o) ", commands)),
                         re.M)
    archives = [run("c++", f"-print-file-name={name}").strip()
                for name in set(re.findall(r"(?<= -l:)\S+|(?<= )/usr/\S+\.a\b", commands))]

    used = {owners[str(Path(file).resolve())] for file in {*headers, *archives}}

    assert used - DECLARATIONS == {name for name in listed if name.endswith("-dev")}


def test_a_scanner_can_find_the_source_and_the_release(sbom):
    document = json.loads(sbom)
    components = {each["name"]: each for each in document["components"]}

    assert (document["bomFormat"], document["metadata"]["component"]["version"]) == (
        "CycloneDX", version())
    assert components["debian"]["version"] == "12"
    assert re.fullmatch(r"pkg:deb/debian/libgrpc%2B%2B-dev@1\.[^?+]+\?arch=\w+&distro=debian-12"
                        r"&upstream=grpc%401\.\S+", components["libgrpc++-dev"]["purl"])
    assert {"name": "aquasecurity:trivy:SrcName", "value": "openssl"} in (
        components["libssl3"]["properties"])


def test_every_package_has_the_sbom_the_notices_and_the_runbook(
        sbom, listed, deb_files, rpm_files, unpacked, image_files):
    for top in (deb_files / "usr", rpm_files / "usr", unpacked, image_files / "opt/cri-guard"):
        folder = top / DOCUMENTS
        assert (folder / "sbom.cdx.json").read_text() == sbom
        assert {file.stem for file in folder.glob("licenses/*.copyright")} == set(listed)
        assert (folder / "runbook.md").read_text() == (tools.ROOT / "docs/runbook.md").read_text()


def test_the_image_has_debians_record_of_each_package(listed, image_files):
    records = [dict(re.findall(r"^(\w+): (.*)", file.read_text(), re.M))
               for file in image_files.glob("var/lib/dpkg/status.d/*")]

    assert {each["Package"]: each["Version"] for each in records} == listed
    assert "\nID=debian\n" in (image_files / "etc/os-release").read_text()
