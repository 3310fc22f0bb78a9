"""Input that `audit` cannot judge: exit status 2 and the cause, never a PASS."""

import pytest

from auditing import FLAG, POD, pod

UNIT = "[Service]\nExecStart=/bin/kube-controller-manager "
REFUSED = {
    "empty": ("", "no controller manager"),
    "another-pod": (POD + f"    command: [kube-scheduler, {FLAG}=5]\n", "no controller manager"),
    "another-unit": (f"[Service]\nExecStart=/bin/kubelet {FLAG}=5\n", "no controller manager"),
    "broken": (pod(f"{FLAG}=5") + "  a: [\n", "invalid YAML"),
    "half-a-surrogate-pair": ('{"a": "\\ud83d"}', "invalid YAML"),
    "stray-comma": (",", "invalid YAML"),
    "repeated-key": (pod(f"{FLAG}=5") + "    command: []\n", "appears twice"),
    "no-value": (pod(FLAG), "has no value"),
    "one-dash": (pod(f"{FLAG[1:]}=5"), "would refuse"),
    "space-in-token": (pod(f"{FLAG} 5"), "would refuse"),
    "variable": (UNIT + f"{FLAG}=5 $ARGS\n", "$ARGS"),
    "variable-after-switch": (UNIT + f"{FLAG}=5 --leader-elect $ARGS\n", "$ARGS"),
    "size": (pod(f"{FLAG}=5") + "#" * (4 << 20), "4.0 MiB"),
    "k3s-size": ("tls-san: [a]\n" + "#" * (1 << 20), "1.0 MiB"),
    "nesting": ("[" * 65 + "]" * 65, "limit of 64"),
    "endless-nesting": ("- " * 1_000_000, "limit of 64"),
    "aliases": ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n"
                                             for n in range(50)), "1000000 values"),
    "aliased-text": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]\n", "64 MiB"),
    "alias-cycle": ("a: &a [*a]\n", "contains itself"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_the_file_and_the_cause_are_named(audit, name):
    text, cause = REFUSED[name]
    file = audit.write(text)
    audit(file).assert_fatal(str(file), cause)
    assert audit.fix(file).status == 2
    assert file.read_bytes() == text.encode()


@pytest.mark.parametrize("value", ["", "ten", "1.5", "1e3", "08", "1__0", "0x", "2147483648"])
def test_a_value_that_is_no_integer_is_refused_though_a_good_one_follows(audit, value):
    file = audit.write(pod(f"{FLAG}={value}", f"{FLAG}=5"))
    audit(file).assert_fatal(f"{file}:9", f"'{value}'", "integer")


def test_a_missing_file_or_a_folder_is_refused(audit):
    audit("absent").assert_fatal("absent")
    audit(audit.folder).assert_fatal("directory")


def test_one_bad_file_does_not_hide_the_others(audit):
    report = audit("absent", audit.write(pod(f"{FLAG}=5")), "-o", "json").json(2)
    assert (len(report["errors"]), len(report["findings"])) == (1, 1)


@pytest.mark.parametrize("text", [
    POD + "    command: [sh, -c, 'touch ran; kube-controller-manager --v=$(touch ran)']\n",
    UNIT + "--v=`touch ran`\nExecStartPre=touch ran\n",
    "--use-service-account-credentials\n--v=$(touch ran)\n",
], ids=["script", "unit", "arguments"])
def test_nothing_in_a_file_is_executed(audit, text):
    assert audit(audit.write(text)).status == 1
    assert not (audit.folder / "ran").exists()
