"""`audit --fix` on files: which bytes change, what is kept, and what is refused."""

import json
import os
import stat
from pathlib import Path

import pytest

from auditing import FLAG, POD, any_line_ends, pod

FLOW = POD + "    command: [kube-controller-manager"
SIDECAR = f"  - name: sidecar\n    command: [other, {FLAG}=3]\n"
JSON = '{"kind": "Pod", "spec": {"containers": [{"command": ["kube-controller-manager"%s]}]}}'
ESCAPES = json.dumps("--cluster-name=" + "\U0001f680" * 30 + r"\ud83d\ude80") + ', "--v=2"'
EDITS = {
    "value": (pod(f"{FLAG}=0  # é {FLAG}=0", "--v=0"), pod(f"{FLAG}=10  # é {FLAG}=0", "--v=0")),
    "after-non-ascii": ("# é ☃\n" + pod(f"{FLAG}=0"), "# é ☃\n" + pod(f"{FLAG}=10")),
    "quoted": (pod(f"'{FLAG}=12500'"), pod(f"'{FLAG}=10'")),
    "no-integer": (pod(f"{FLAG}=ten"), pod(f"{FLAG}=10")),
    "two-tokens": (pod(FLAG, '"500"'), pod(FLAG, '"10"')),
    "bare-number": (pod(FLAG, "500"), pod(FLAG, '"10"')),
    "duplicates": (pod(f"{FLAG}=1", "--v=1", FLAG, "'2'"),
                   pod(f"{FLAG}=10", "--v=1", FLAG, "'10'")),
    "missing": (pod("--v=2 # why") + "    # end\n",
                pod("--v=2 # why", f"{FLAG}=10") + "    # end\n"),
    "missing-quoted": (pod('"--v=2"'), pod('"--v=2"', f'"{FLAG}=10"')),
    "escape-in-last-item": (pod("'--a=it''s'"), pod("'--a=it''s'", f"'{FLAG}=10'")),
    "no-final-newline": (pod()[:-1], pod(f"{FLAG}=10")[:-1]),
    "sidecar": (pod() + SIDECAR, pod(f"{FLAG}=10") + SIDECAR),
    "args": (pod() + f"    args:\n      - {FLAG}=0\n", pod() + f"    args:\n      - {FLAG}=10\n"),
    "missing-args": (pod() + "    args: [--v=2]\n", pod() + f"    args: [--v=2, {FLAG}=10]\n"),
    "flow": (f"{FLOW}, {FLAG}=0, --v=2]\n", f"{FLOW}, {FLAG}=10, --v=2]\n"),
    "missing-flow": (f"{FLOW},\n      --v=2 # why\n    ]\n",
                     f"{FLOW},\n      --v=2,\n      {FLAG}=10 # why\n    ]\n"),
    "surrogate-pairs": (JSON % f", {ESCAPES}", JSON % f', {ESCAPES}, "{FLAG}=10"'),
    "after-surrogate-pairs": (JSON % f', {ESCAPES}, "{FLAG}=0"',
                              JSON % f', {ESCAPES}, "{FLAG}=10"'),
    "json": (JSON % "", JSON % f', "{FLAG}=10"'),
}


@pytest.mark.parametrize("name", EDITS)
@any_line_ends
def test_only_the_flags_bytes_change_and_only_once(audit, name, start, newline):
    before, after = (start + text.replace("\n", newline) for text in EDITS[name])
    file = audit.write(before)
    backup = Path(audit.fix(file, "-o", "json").json()["fix"]["backup"])
    assert file.read_bytes().decode() == after
    assert backup.read_bytes().decode() == before
    inode = file.stat().st_ino
    assert not audit.fix(file, "-o", "json").json()["fix"]["changed"]
    assert file.stat().st_ino == inode
    assert [*audit.backups.iterdir(), *file.parent.iterdir()] == [backup, file]


def test_owner_and_mode_stay_and_the_file_is_replaced_whole(audit):
    file = audit.write(pod())
    os.chown(file, 1234, 4321)
    file.chmod(0o640)
    with file.open() as reader:
        result = audit.fix(file)
        assert reader.read() == pod()
    assert result.status == 0
    assert "kubeadm upgrade" in result.stdout and 'value: "10"' in result.stdout
    after = file.stat()
    assert (after.st_uid, after.st_gid, stat.S_IMODE(after.st_mode)) == (1234, 4321, 0o640)
    assert [stat.S_IMODE(each.stat().st_mode) for each in audit.backups.iterdir()] == [0o600]


def test_a_link_stays_a_link(audit):
    file, link = audit.write(pod()), audit.folder / "link"
    link.symlink_to(file)
    assert audit.fix(link).status == 0
    assert link.is_symlink() and file.read_text() == pod(f"{FLAG}=10")


def test_a_dry_run_prints_the_diff_and_writes_nothing(audit):
    file = audit.write(pod(f"{FLAG}=0"))
    result = audit.fix(file, "--dry-run")
    assert result.status == 0
    assert f"\n-    - {FLAG}=0\n+    - {FLAG}=10\n" in result.stdout
    assert file.read_text() == pod(f"{FLAG}=0") and not audit.backups.exists()


def test_a_collector_that_is_off_still_fails_afterwards(audit):
    report = audit.fix(audit.write(pod("--controllers=*,-podgc")), "-o", "json").json(1)
    assert report["fix"]["changed"] and "--controllers" in report["findings"][0]["reason"]


@pytest.mark.parametrize("text, cause", [
    (POD + "    command: [sh, -c, exec kube-controller-manager]\n", "shell script"),
    (pod(f"{FLAG}=$(N)") + "    env: [{name: N, value: '5'}]\n", "variable"),
    (pod(f"&flag {FLAG}=5") + "  - command: [sidecar, *flag]\n", "alias"),
    (pod() + "---\n" + pod(), "one static pod"),
    (pod() + "  - command: [kube-controller-manager]\n", "exactly one"),
    (pod("--"), "would not preserve"),
], ids=["script", "variable", "alias", "two-pods", "two-managers", "end-of-flags"])
def test_what_cannot_be_edited_safely_is_left(audit, text, cause):
    file = audit.write(text)
    result = audit.fix(file, "-o", "json")
    assert result.status == 2 and cause in json.loads(result.stdout)["errors"][0]
    assert file.read_text() == text and not audit.backups.exists()


@pytest.mark.parametrize("backups, cause", [
    ("manifests", "kubelet"), ("manifests/", "kubelet"), ("link", "kubelet"),
    ("manifests/input/below", "not a directory")])
def test_nothing_is_edited_without_a_safe_backup(audit, backups, cause):
    file = audit.write(pod())
    (audit.folder / "link").symlink_to(file.parent)
    audit.fix(file, backups=backups).assert_fatal(cause)
    assert file.read_text() == pod() and list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("value, arguments", [
    (0, []), (-1, []), (12500, []), ("ten", []), (10, ["--max=9"]), (10, ["another-file"])])
def test_a_fix_that_would_not_pass_is_refused(audit, value, arguments):
    file = audit.write(pod())
    audit.fix(file, *arguments, value=value).assert_fatal("--fix")
    assert file.read_text() == pod()
