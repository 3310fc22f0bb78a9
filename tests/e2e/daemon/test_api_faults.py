"""While the API cannot be used only `superseded` items go. Afterwards the rest do, unprompted."""

from contextlib import ExitStack, contextmanager

import pytest
import yaml

from harness.fake_api import failure
from harness.guard import Guard
from harness.progress import wait_for_cycles, wait_until_removed
from lab import flood
from lab.node import NODE_NAME
from lab.pods import Pod
from lab.wait import wait_for


@pytest.mark.parametrize("fault, cause", [
    (lambda api: api.hooks.append(lambda _: failure(503)), "503"),
    (lambda api: api.hang("node", "list", "watch"), "cannot use the API"),
    (lambda api: setattr(api, "accepted", "nobody"), "401")], ids=["down", "slow", "401"])
def test_a_fake_api(runtime, api, eager, fault, cause):
    pod = api.add(Pod("job"), "Running")
    job = runtime.add_stopped_pod(pod)
    web = api.add(Pod("web"), "Running")

    with eager.daemon("--timeout=2s") as daemon:
        api.wait_for("watch")
        fault(api)
        api.end_watch()
        daemon.wait_for_metric("api_up", 0)
        deleted = runtime.add_stopped_pod(Pod("deleted"))
        *superseded, latest = runtime.add_restarting_pod(web, exits=3)
        wait_until_removed(runtime, superseded)
        wait_for_cycles(runtime, 2)
        assert runtime.ids() >= {*job, *deleted}
        assert cause in daemon.log()

        api.set_phase(pod, "Succeeded")
        api.recover()
        wait_until_removed(runtime, [*job, *deleted])
        daemon.wait_for_metric("api_up", 1)
    assert latest in runtime.ids()


@pytest.fixture(scope="module")
def cluster(start_cluster):
    cluster = start_cluster()
    cluster.create_pod("web", "sleep 999999")
    cluster.wait_for_phase("Running", ["web"])
    return cluster


def down(cluster):
    return cluster.stopped("kube-apiserver")


@contextmanager
def frozen(cluster):
    cluster.signal("kube-apiserver", "STOP")
    try:
        yield
    finally:
        cluster.signal("kube-apiserver", "CONT")


@contextmanager
def unauthorized(cluster):
    file = cluster.path("/etc/kubernetes/kubelet.conf")
    good = file.read_text()
    config = yaml.safe_load(good)
    config["users"][0]["user"] = {"token": "expired"}
    file.write_text(yaml.safe_dump(config))
    try:
        yield
    finally:
        file.write_text(good)


@pytest.mark.full
@pytest.mark.parametrize("fault", [unauthorized, frozen, down])
def test_a_real_api_server(cluster, eagerly, fault):
    job = cluster.run_new_pod()
    protected = {each.id: each.state
                 for each in cluster.containers_of("web") + cluster.sandboxes_of("web")}
    # The live pod alone holds the list above the low watermark, so only a budget takes a young job.
    guard = Guard(eagerly | {"node_name": NODE_NAME, "timeout": "5s", "maximum_dead_containers": 0,
                             "minimum_container_ttl_duration": "0s"}, cluster)

    # Without the kubelet, whatever goes was removed by the guard.
    with cluster.stopped("kubelet"), ExitStack() as outage:
        outage.enter_context(fault(cluster))
        with guard.daemon() as daemon:
            wait_for("a failed request", lambda: daemon.metric("errors_total", operation="api"))
            flood.stopped_pod(cluster.cri, Pod("deleted"))
            loop = flood.stopped_pod(cluster.cri, Pod(f"loop-{job}"), ["main"] * 3)
            daemon.wait_for_metric("removed_total", 2, reason="superseded")
            assert daemon.metric("api_up") == 0
            assert cluster.containers_of(job) and cluster.containers_of("deleted")

            outage.close()
            wait_for("the finished and the deleted pod to go", lambda: not (
                cluster.sandboxes_of(job) or cluster.sandboxes_of("deleted")))
            daemon.wait_for_metric("api_up", 1)
            # It was restarted, and had no token volume, so nothing proves that it is over.
            assert loop.containers[-1] in cluster.cri.states()
    cluster.run_new_pod()
    assert cluster.cri.states().items() >= protected.items()
    assert (cluster.runs(job), cluster.runs("web")) == (1, 1)
