"""What `prune` tells an operator who waits for it."""

import os
import re
import time

import pytest

from harness.fake_cri import Refusal
from lab.pods import Pod

FIT = "both lists fit again, so the kubelet can see its pods"


@pytest.fixture
def exited(runtime):
    return runtime.add_restarting_pod(Pod("web"), exits=100, pad=10_000)


@pytest.fixture
def guard(guard, runtime, exited):
    """The list fits after 11 removals."""
    limit = int(runtime.reply_bytes("containers") * 0.895)
    return guard.using(message_limit=limit, kubeconfig="none")


@pytest.mark.parametrize("fault", ["none", "refused", "gone already"])
def test_it_says_that_the_lists_fit_before_it_goes_on(runtime, guard, exited, fault):
    def refuse(request):
        if fault == "refused" and request.id == exited[0]:
            raise Refusal("UNKNOWN", "device or resource busy")

    def vanish(request):
        if fault == "gone already" and request.id == exited[0]:
            runtime.containers.pop(request.id, None)
    runtime.before("RemoveContainer", refuse)
    runtime.before("ContainerStatus", vanish)
    runtime.before("RemoveContainer", lambda _: time.sleep(0.05))

    early, late = guard("prune").stderr.split(FIT)

    assert early.count(" removed ") >= 10 and late.count(" removed ") >= 5


@pytest.mark.parametrize("flags, percent", [([], 50), (["--all"], 2)])
def test_it_says_how_far_it_goes_on(guard, flags, percent):
    assert f"until they are at {percent}% of the limit" in guard("prune", *flags).stderr


def test_the_bar_counts_down_to_the_fit_and_then_to_the_end(runtime, guard):
    runtime.before("RemoveContainer", lambda _: time.sleep(0.6))

    shown = guard.on_terminal("prune", "--high-threshold=99", "--low-threshold=72",
                              stream="stderr").stderr

    early, late = shown.split(FIT)
    assert re.search(r"\rremoving \[[#.]+\] \d+/\d+, about \d+s to fit", early)
    assert re.search(r"\rlists fit; removing \[[#.]+\] \d+/\d+, about \d+s left", late)
    assert "about 0" not in shown


def test_at_a_terminal_the_line_for_each_item_goes_to_a_file(guard, exited, tmp_path):
    result = guard.on_terminal("prune", f"--state-dir={tmp_path}/state", stream="stderr")

    log = tmp_path / "state/removed.log"
    logged = re.findall(r" removed kind=container id=(\w+)", log.read_text())
    assert result.stderr.count("\n") == 1 and f"each item is in {log}." in result.stdout
    assert len(logged) > 50 and set(logged) == set(exited[:len(logged)])
    assert log.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("fault", ["none", "unwritable", "link", "fifo"])
def test_lines_that_no_file_takes_stay_on_the_terminal(guard, tmp_path, fault):
    (tmp_path / "file").touch()
    if fault == "link":
        (tmp_path / "removed.log").symlink_to(tmp_path / "file")
    if fault == "fifo":
        os.mkfifo(tmp_path / "removed.log")
    state = {"none": "none", "unwritable": tmp_path / "file/state"}.get(fault, tmp_path)

    result = guard.on_terminal("prune", f"--state-dir={state}", "-o", "json", stream="stderr")

    assert result.stderr.count(" removed kind=") == len(result.json()["removed"]) > 50
    assert (tmp_path / "file").read_text() == ""


def test_a_long_file_makes_way_for_a_new_one(guard, tmp_path):
    (tmp_path / "removed.log").write_bytes(b"\n" * (9 << 20))
    guard.on_terminal("prune", f"--state-dir={tmp_path}", stream="stderr")
    assert (tmp_path / "removed.log.1").stat().st_size == 9 << 20
    assert " removed " in (tmp_path / "removed.log").read_text().splitlines()[0]
