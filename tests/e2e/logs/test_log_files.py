"""`logs` on a node's files, as the runtime writes them and the kubelet rotates them."""

import gzip
import os

import pytest

from harness.guard import Guard

TIME = "2026-03-04T05:06:07.5+01:00"


def cri(*lines):
    return "".join(f"{TIME} stdout F {line}\n" for line in lines).encode()


@pytest.fixture
def write(tmp_path):
    def write(name, content, container="main", pod="default_job_uid"):
        file = tmp_path / "pods" / pod / container / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return file
    return write


@pytest.fixture
def logs(runtime, tmp_path):
    return Guard({"runtime_endpoint": f"unix://{runtime.socket}", "kubeconfig": "none",
                  "pod_logs_dir": tmp_path / "pods"})


def printed(result):
    assert (result.status, result.stderr) == (0, ""), result
    return result.stdout


def test_a_run_is_joined_from_its_rotated_and_compressed_files(write, logs):
    write("9.log", cri("earlier run"))
    write("10.log.20260101-000000.gz", cri("one") + f"{TIME} stderr P tw\n".encode())
    write("10.log.20260101-000001.gz", cri("o"))
    write("10.log.20260101-000001", cri("o"))
    write("10.log.20260101-000002", cri("three"))
    write("10.log.20260101-000002.tmp", b"half a copy")
    write("10.log", b"not an entry\n" + cri("", "five"))

    assert printed(logs("logs", "job")) == "one\ntwo\nthree\n\nfive\n"
    assert printed(logs("logs", "pod/job", "--tail", 3)) == "three\n\nfive\n"
    assert printed(logs("logs", "job", "--tail=0")) == ""
    assert printed(logs("logs", "job", "-p")) == "earlier run\n"
    assert printed(logs("logs", "job", "--timestamps")).splitlines()[:2] == [
        f"2026-03-04T04:06:07.500000000Z {text}" for text in ("one", "two")]


def test_dockers_format(write, logs):
    write("0.log", b'{"log":"caf\\u00e9\\n","stream":"stdout","time":"%s"}\n' % TIME.encode())
    assert printed(logs("logs", "job")) == "caf\u00e9\n"


def test_a_terminal_gets_no_control_characters_and_a_pipe_gets_every_byte(write, logs):
    write("0.log", cri("\u00e9\t\x1b[2J\u009b\rx"))
    assert printed(logs("logs", "job")) == "\u00e9\t\x1b[2J\u009b\rx\n"
    assert printed(logs.on_terminal("logs", "job")) == "\u00e9\t\\x1b[2J\\xc2\\x9b\\x0dx\n"


def test_of_two_pods_with_one_name_the_latest_is_read(write, logs):
    os.utime(write("0.log", cri("old"), pod="default_job_z").parent.parent, (0, 0))
    write("0.log", cri("new"), pod="default_job_a")
    assert printed(logs("logs", "job")) == "new\n"


def test_a_damaged_file_is_named_and_the_others_are_printed(write, logs):
    file = write("0.log.20260101-000000.gz", cri("lost"))
    file.write_bytes(file.read_bytes()[:12])
    write("0.log", cri("kept"))
    result = logs("logs", "job")
    assert (result.status, result.stdout) == (2, "kept\n") and file.name in result.stderr


@pytest.mark.parametrize("arguments, cause", [
    ((), "name a pod"), (("job", "main"), "with -c"), (("../job",), "not a pod's name"),
    (("job",), "add -n ci"), (("other",), "another node"),
    (("-n", "ci", "job"), "Choose one with -c: a, b"),
    (("-n", "ci", "job", "-c", "../a"), "has no log"),
    (("-n", "ci", "job", "-c", "a", "--previous"), "previous run"),
    (("-n", "ci", "job", "-c", "b"), "not in a container runtime's log format")])
def test_what_cannot_be_printed_says_why(write, logs, arguments, cause):
    write("0.log", cri("text"), "a", "ci_job_uid")
    write("0.log", b"plain text\n", "b", "ci_job_uid")
    logs("logs", *arguments).assert_fatal(cause)
