"""One reading of YAML for the configuration, manifests, kubeconfigs and audited files."""

import json
import re
import subprocess

import pytest

from harness.guard import Asker, Result
from lab import tools

POD = ("apiVersion: v1\nkind: Pod\nmetadata:\n  name: caf\u00e9\nspec:\n  containers:\n"
       "  - name: kube-controller-manager\n    image: manager\n    command:\n"
       "    - kube-controller-manager\n    - --terminated-pod-gc-threshold=1000\n")
CONFIG = "# caf\u00e9\ninterval: 5s\nprotected-namespace:\n  - a\ntimeout: 7s\ndry-run: true\n"
KUBECONFIG = ("current-context: a\ncontexts:\n  - name: a\n    context: {cluster: a, user: a}\n"
              "clusters:\n  - name: a\n    cluster:\n      server: https://127.0.0.1:1\n"
              "users:\n  - name: a\n    user:\n      token: abc\n")
READERS = {"config": (CONFIG, "check-config", "--config={}"),
           "manifest": (POD, "weigh", "{}", "-ojson"),
           "audit": (POD, "audit", "--config=/dev/null", "{}"),
           "kubeconfig": (KUBECONFIG, "check-config", "--config=/dev/null", "--kubeconfig={}")}


@pytest.fixture
def read(tmp_path):
    """read(reader, bytes): the result, and the most memory that it took."""
    def call(reader, content):
        file, usage = tmp_path / "input.yaml", tmp_path / "usage"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        done = subprocess.run(["/usr/bin/time", "-qf%M", "-o", usage, tools.GUARD,
                               *(each.format(file) for each in READERS[reader][1:])],
                              env={}, capture_output=True, text=True, timeout=60)
        call.memory = int(usage.read_text()) << 10
        return Result(done.returncode, done.stdout, done.stderr)
    return call


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("encoding, mark, ending", [
    ("utf-8", "\ufeff", "\r\n"), ("utf-8", "", "\r"), ("utf-16-le", "\ufeff", "\r\n"),
    ("utf-16-be", "\ufeff", "\n")], ids=ascii)
def test_encodings_and_line_ends_read_the_same(read, reader, encoding, mark, ending):
    text = READERS[reader][0]
    clean = read(reader, text)
    assert clean.status == 0
    assert read(reader, (mark + text.replace("\n", ending)).encode(encoding)) == clean


def typos(line):
    """What people do to a line, and the cause that names it."""
    indent, rest = re.fullmatch("( *)(.*)", line).groups()
    if indent:
        yield "\t" + rest, "tab"
        yield "\u00a0" * len(indent) + rest, "no-break space"
    if value := re.fullmatch(r"(.*[:-]) ([^ {}]+)", line):
        yield f"{value[1]}\u00a0{value[2]}", "no-break space"
        yield f"{line}\u00a0", "no-break space"
        yield f'{value[1]} "{value[2]}', "quote"
        yield f"{value[1]} '{value[2]}", "quote"


@pytest.mark.parametrize("reader", READERS)
def test_each_typo_is_named_on_its_own_line(read, reader):
    lines, wrong = READERS[reader][0].splitlines(), {}
    for number, line in enumerate(lines, 1):
        for typed, cause in typos(line):
            result = read(reader, "\n".join([*lines[:number - 1], typed, *lines[number:], ""]))
            named = re.search(f"input.yaml:{number}: .*{cause}", result.stderr)
            if result.status != 2 or not named:
                wrong[typed] = result.stderr
    assert wrong == {}


@pytest.mark.parametrize("rest", ["", 'node-name: "a"\n', 'node-name: a"\n', '# 5"\n'], ids=ascii)
def test_no_open_quote_swallows_a_dry_run(read, rest):
    read("config", f'kubelet-restart-command: "rc-service kubelet restart\ndry-run: true\n{rest}'
         ).assert_fatal("input.yaml:1: ", "quote")


@pytest.mark.parametrize("text", [
    "kubelet-restart-command: >-\n  dry-run: true", "node-name:\n  dry-run:true",
    "node-name: a\n dry-run=true", 'node-name: "a\ndry-run : true\n# 5"'], ids=ascii)
def test_no_other_value_swallows_a_dry_run(read, text):
    read("config", text).assert_fatal("input.yaml:1: ", "runs on over other keys")


@pytest.mark.parametrize("text, cause", [
    ("---\n\ufeff" + POD, "2: .*byte-order mark"), (f"```yaml\n{POD}```\n", "1: .*start with `"),
    ('a: "b\n  c\\q"', "2: .*unknown escape"), ("%TAG !a! b\n" * 200, "1: .*100 %TAG")],
    ids=["joined", "fence", "escape", "tags"])
def test_other_causes_are_named(read, text, cause):
    assert re.search(f"input.yaml:{cause}", read("manifest", text + "\nkind: Pod").stderr)


def test_a_long_value_may_still_be_wrapped(read):
    result = read("config", 'kubelet-restart-command: "rc-service\n  kubelet restart"\n')
    assert '"rc-service kubelet restart"' in result.stdout


@pytest.mark.parametrize("content", [
    CONFIG.encode("latin-1"), CONFIG.encode("utf-16-le"), b"a: \0"],
    ids=["latin-1", "no-mark", "zero"])
def test_what_is_not_text_says_how_to_save_it(read, content):
    read("config", content).assert_fatal("input.yaml:1: ", "UTF-8")


MIB = 1 << 20
DENSE = {"brackets": "[],", "braces": "{},", "words": "a,", "pairs": "a: ,",
         "nested": "[" * 30 + "]" * 30 + ",", "text": "a" * 100}


@pytest.mark.parametrize("reader", ["manifest", "audit", "kubeconfig"])
@pytest.mark.parametrize("shape", DENSE)
def test_below_the_limits_memory_is_at_most_twenty_times_the_file(read, reader, shape):
    assert read(reader, READERS[reader][0]).status == 0
    least = read.memory
    text = f"{READERS[reader][0]}more: [{DENSE[shape] * (MIB // len(DENSE[shape]))}]\n"
    assert read(reader, text).status == 0 and read.memory - least <= 20 * len(text)


@pytest.mark.parametrize("start, piece, cause", [
    ("a: ", "[", "limit of 64"), ('{"a":', "[", "limit of 64"), ("", "- ", "limit of 64"),
    ("a: [", "[],", "1000000 values"), ('{"a":[', "1,", "1000000 values"),
    ("[" + "".join(f"&a{n} a," for n in range(10_001)), " ", "10000 anchors"),
    ("#" * (2 * MIB), "#", "32.0 MiB")], ids=lambda each: each[:8])
def test_past_a_limit_the_refusal_takes_little_memory(read, start, piece, cause):
    read("manifest", start + piece * (31 * MIB // len(piece))).assert_fatal(cause)
    assert read.memory < 100 * MIB


@pytest.mark.real
@pytest.mark.skipif(not (tools.KUBERNETES / "kubectl").exists(), reason="no kubectl")
@pytest.mark.parametrize("value, agrees", [
    ('"a\n  b"', True), ('"a\nb"', True), ('"a', True), ("a: b", True), ("[a, b", True),
    ("[a?b]", True), ('"a\\/b"', True), ('"a\\\\/b"', True), ("{? a}", True), ("{[a]: b}", True),
    ("{~: a}", True), ("*a", True), ("&a [*a]", True), ("!!binary YQ==", True),
    ("!!binary é", True),
    ("[!!str, a]", False), ("{<<: a}", True), ("{<<: [{a: b}, {a: c}], d: e}", True), ("\ta", True),
    ("|\n  a\n\tb", True), ('"\\ud83d\\ude80"', True), ("a\n%YAML 1.2\n--- b", True),
    ("{a: b, a: c}", False), ("{a: b, <<: {a: c}}", False), ("\u00a0a", False)], ids=ascii)
def test_we_accept_nothing_that_kubectl_refuses(read, value, agrees):
    text = f"{POD}more: {value}\n"
    theirs = subprocess.run(
        [tools.KUBERNETES / "kubectl", "label", "--local", "-f-", "a=b", "-oname"],
        input=text, env={}, capture_output=True, text=True)
    accepted = read("manifest", text).status == 0
    assert (accepted, theirs.returncode == 0) == (agrees and accepted, accepted or not agrees)


def test_json_objects_may_follow_one_another(read):
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "a"}]}}
    text = "\ufeff" + json.dumps(pod, indent=1) + "\r\n" + json.dumps(pod)
    assert [each["source"].rpartition(":")[2] for each in read("manifest", text).json()["workloads"]
            ] == ["1", "12"]


def test_a_fault_between_two_files_names_the_later_one(read, tmp_path):
    (tmp_path / "config.d").mkdir()
    (tmp_path / "config.d/ci.yaml").write_text("high-threshold: 55\n")
    result = read("config", "low-threshold: 60\n")
    assert result.stderr.startswith(f"cri-guard: {tmp_path}/config.d/ci.yaml:1: high-threshold")
    assert "input.yaml:1: low-threshold" in result.stderr


@pytest.mark.parametrize("broken", ['dry-run: "true\n', "dryrun: true\n", "high-threshold: 5\n"])
def test_a_broken_file_does_not_stop_status(guard, tmp_path, broken):
    (tmp_path / "config.d").mkdir()
    (tmp_path / "config.yaml").touch()
    with guard.daemon() as daemon:
        daemon.wait_for_metric("api_up", 1)
        (tmp_path / "config.d/a.yaml").write_text(broken)
        (tmp_path / "config.d/b.yaml").write_text(f"metrics-address: 127.0.0.1:{daemon.port}\n")
        result = Asker(1, metrics_address=None, config=tmp_path / "config.yaml")("status")
    assert result.status == 0 and "Level:" in result.stdout and "a.yaml:1" in result.stderr
