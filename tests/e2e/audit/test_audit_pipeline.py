"""`audit FOLDER`, and its results as SARIF and JUnit XML."""

import json
import os
import subprocess
from urllib.parse import unquote
from xml.etree import ElementTree

import jsonschema
import pytest

from auditing import FLAG, NAME, TALOS, pod, verdicts
from lab import tools

SCHEMAS = tools.ROOT / ".tools/schemas"
ODD = "a/<b> & \"c\" %41#\x1b[2J\n]]>.yaml"


@pytest.fixture
def repository(audit):
    """One pass, one failure, one error, one template, and two unrelated files."""
    for name, text in {"a/0.yaml": pod(f"{FLAG}=5"), ODD: pod(f"{FLAG}=0"),
                       "b/wrong.yaml": pod(f'"{FLAG}=<\\e\\0&{{0}}"'),
                       "c/template.yaml": pod("--v=2", "{{ more }}"),
                       "README.md": "kube-controller-manager: [", "d.yaml": "a: b"}.items():
        audit.write(text, name)
    return audit


def schema(name):
    if not SCHEMAS.exists():
        pytest.skip("no schemas: install npm, and run scripts/fetch-schemas")
    return SCHEMAS / name


def test_a_walk_judges_notes_and_counts(repository):
    report = repository(".", "-o", "json").json(2)
    assert [(each["source"], each["status"]) for each in report["findings"]] == [
        ("a/0.yaml", "PASS"), (ODD, "FAIL")]
    assert [each.split(": ")[0] for each in report["errors"] + report["notes"]] == [
        "b/wrong.yaml:9", "c/template.yaml:10"]
    assert report["skipped"] == 2
    table = repository(".")
    assert table.stdout.endswith("Skipped 2 unrelated files.\n")
    assert "\x1b" not in table.stdout + table.stderr


def test_a_walk_reads_no_links_pipes_or_git_data(audit):
    target = audit.write(pod(), "outside/a.yaml")
    audit.write(pod(), "repository/.git/a.yaml")
    root = audit.write(pod(f"{FLAG}=5"), "repository/.hidden/a.yaml").parent.parent
    (root / "file.yaml").symlink_to(target)
    (root / "loop").symlink_to(root)
    os.mkfifo(root / "pipe.yaml")
    report = audit(root, "-o", "json").json()
    assert (verdicts(report), report["skipped"]) == ([("static-pod", 5, "PASS")], 3)


@pytest.mark.parametrize("name, content, note", [
    ("up.sh", f"#!/bin/sh\n\nrun `{FLAG}`: [\n".encode(), "up.sh:3: this line holds"),
    ("a.ps1", f"a\r\nb {FLAG}=5\r\n".encode("utf-16"), "a.ps1:2: this line holds"),
    ("a.yaml", b"controller-manager: [\n", "invalid YAML"),
    ("a.bin", bytes((4 << 20) + 1), "larger than the limit"),
], ids=["script", "utf-16", "broken", "large"])
def test_what_a_walk_cannot_judge_is_a_note(audit, name, content, note):
    (audit.folder / name).write_bytes(content)
    report = audit(".", "-o", "json").json(2)
    assert note in report["notes"][0] and report["errors"] == ["no file has a verdict"]
    assert report["skipped"] == 0 and ("YAML" in report["notes"][0]) == name.endswith(".yaml")
    audit.write(pod(f"{FLAG}=5"))
    assert note in audit(".", "-o", "json").json()["notes"][0]


@pytest.mark.parametrize("output", ["table", "json", "sarif", "junit"])
def test_a_run_that_judged_nothing_is_no_pass(audit, output):
    audit.write("a: b\n")
    result = audit(".", "-o", output)
    assert result.status == 2 and "no file has a verdict" in result.stderr
    assert output == "table" or "no file has a verdict" in result.stdout


@pytest.mark.parametrize("name", ["README.md", "main.go", "check.py", "docs/index.HTML"])
def test_source_code_and_prose_are_unrelated(audit, name):
    file = audit.write(f"kube-controller-manager: [\n{FLAG}=0\n" + pod(), name)
    audit.write(pod(f"{FLAG}=5"))
    report = audit(".", "-o", "json").json()
    assert (report["notes"], report["skipped"]) == ([], 1)
    assert "YAML" not in audit(file).stderr


@pytest.mark.parametrize("patterns, left", [
    (["tests"], ["a.yaml", "attests/d.yaml"]), (["./tests/"], ["a.yaml", "attests/d.yaml"]),
    (["**/tests/*.yaml"], ["a.yaml", "attests/d.yaml"]),
    (["pkg/tests", "[a-b].yaml"], ["attests/d.yaml"]),
    (["*test*"], ["a.yaml"])], ids=str)
def test_exclude_leaves_out_files_and_folders(audit, patterns, left):
    for name in ("a.yaml", "tests/b.yaml", "pkg/tests/c.yaml", "attests/d.yaml"):
        audit.write(pod(), name)
    for operand in (".", audit.folder):
        report = audit(operand, *(f"--exclude={each}" for each in patterns), "-o", "json").json(1)
        assert [each["source"].removeprefix(f"{audit.folder}/")
                for each in report["findings"]] == left


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("name", ["caf\u00e9.yaml", "it's 100% \u00e9 \\ $HOME\x1b.yaml"],
                         ids=ascii)
def test_the_command_that_is_printed_works_for_any_path(audit, shell, name):
    file = audit.write(pod(), f"a/{name}")
    [command] = [line for line in audit("a").stdout.splitlines() if line.startswith("cri-guard ")]
    subprocess.run([shell, "-c", f"{command} --wait=0 --backup-dir=backups --config=/dev/null"],
                   cwd=audit.folder, env={"PATH": f"{tools.GUARD.parent}:/usr/bin"}, check=True)
    assert file.read_text() == pod(f"{FLAG}=1000")


def test_a_walk_does_not_guess_which_patches_belong_together(audit):
    audit.write(TALOS, "controlplane.yaml")
    for name, value in ("a", 0), ("b", 5):
        audit.write(f"cluster: {{controllerManager: {{extraArgs: {{{NAME}: {value}}}}}}}", name)
    report = audit(".", "-o", "json").json(1)
    assert verdicts(report) == [("talos", 0, "FAIL"), ("talos", 5, "PASS")]
    assert report["notes"][0].startswith("controlplane.yaml:1: b may change its threshold")


def test_another_programs_config_yaml_is_not_k3s(audit):
    file = audit.write("controlplane: a\n", "k3s/apps/config.yaml")
    assert audit(".", "-o", "json").json(2)["skipped"] == 1
    audit(file).assert_fatal("no controller manager")


def test_sarif_gives_file_and_line(repository):
    (run,) = repository(".", "-o", "sarif").json(2)["runs"]
    places = [(each["ruleId"], each["level"], each["locations"][0]["physicalLocation"])
              for each in run["results"]]
    assert [(rule, level, unquote(at["artifactLocation"]["uri"]), at["region"]["startLine"])
            for rule, level, at in places] == [
        (NAME, "error", ODD, 9), ("not-judged", "error", "b/wrong.yaml", 9),
        ("not-judged", "note", "c/template.yaml", 10)]
    assert "--fix 1000" in run["results"][0]["properties"]["remedy"]
    assert not run["invocations"][0]["executionSuccessful"]


def test_junit_gives_file_and_line(repository):
    result = repository(".", "-o", "junit")
    suite = ElementTree.fromstring(result.stdout)
    assert [(case.get("name"), [each.tag for each in case]) for case in suite.iter("testcase")] == [
        ("a/0.yaml:9", []), ('a/<b> & "c" %41#\\x1b[2J\\x0a]]>.yaml:9', ["failure"]),
        ("b/wrong.yaml:9", ["error"]), ("c/template.yaml:10", ["skipped"])]
    assert [suite.get(each) for each in ("tests", "failures", "errors", "skipped")] == [*"4111"]
    assert result.status == 2


@pytest.mark.parametrize("operand", [".", "a/0.yaml", "absent", "empty"])
def test_both_follow_their_published_schemas(repository, operand):
    (repository.folder / "empty").mkdir()
    sarif = json.loads(repository(repository.folder / operand, "-o", "sarif").stdout)
    jsonschema.validate(sarif, json.loads(schema("sarif-2.1.0-rtm.5.json").read_text()))
    done = subprocess.run(
        ["xmllint", "--nonet", "--noout", "--schema", schema("jenkins-junit.xsd"), "-"],
        input=repository(operand, "-o", "junit").stdout, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_other_commands_refuse_these_formats(guard):
    guard("inspect", "-o", "sarif").assert_fatal("--output", "only for audit")
