"""One daemon for each runtime socket."""

from harness.guard import removed
from lab.pods import Pod


def test_a_second_daemon_is_refused_by_any_name_of_the_socket(runtime, quick, tmp_path):
    link = tmp_path / "link.sock"
    link.symlink_to(runtime.socket)
    second = quick.using(metrics_address="none")

    with quick.daemon() as first:
        second("run").assert_fatal("already", str(runtime.socket))
        second.using(runtime_endpoint=f"unix://{link}")("run").assert_fatal("already")

        runtime.stop()
        first.wait_for_metric("runtime_up", 0)
        runtime.start()
        second("run").assert_fatal("already")
        first.wait_for_metric("runtime_up", 1)


def test_another_socket_in_the_same_folder_may_have_its_own(start_runtime, quick):
    other = quick.using(runtime_endpoint=f"unix://{start_runtime().socket}")

    with quick.daemon() as first, other.daemon() as second:
        for daemon in (first, second):
            daemon.wait_for_metric("runtime_up", 1)


def test_prune_works_beside_a_daemon(runtime, guard, quick):
    superseded, _ = runtime.add_restarting_pod(Pod("web"), exits=2)

    with quick.daemon() as daemon:
        daemon.wait_for_metric("containers", 3)
        assert removed(guard.prune("--all")) == {superseded: "superseded"}
        daemon.wait_for_metric("containers", 2)
