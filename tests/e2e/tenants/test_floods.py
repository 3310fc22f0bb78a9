"""A tenant blinds a real kubelet with finished pods, in one way after another."""

from dataclasses import dataclass

import pytest

from harness.tenants import FINALIZER, FOREVER, KEEP
from lab.cluster import container
from lab.pods import padding
from lab.wait import wait_for

LIMIT = 40 << 10  # The lab cannot import its image with much less.
THRESHOLD = 3


@dataclass
class Flood:
    pad: int = 4000
    containers: int = 1
    keep: bool = False
    finalizer: bool = False
    spread: bool = False
    wave: int = 3

    def create(self, tenants, number):
        return tenants.create(
            f"hostile-{number if self.spread else 0}/flood-{number}",
            annotations=padding(self.pad) | (KEEP if self.keep else {}),
            metadata={"finalizers": [FINALIZER] if self.finalizer else []},
            containers=[container(f"c{n}", "true") for n in range(self.containers)])

    def until_blind(self, tenants):
        keys = []
        while not tenants.blind():
            keys += [self.create(tenants, len(keys) + n) for n in range(self.wave)]
            wait_for("the wave to end",
                     lambda: tenants.blind() or tenants.in_phase("Succeeded") >= set(keys))
        return keys


def slow(name, **options):
    return pytest.param(Flood(**options), id=name, marks=pytest.mark.full)


@pytest.fixture(scope="module")
def cluster(start_cluster):
    return start_cluster(send_limit=LIMIT)


@pytest.mark.parametrize("flood", [
    pytest.param(Flood(containers=2, keep=True, finalizer=True, spread=True), id="combined"),
    slow("many-small-pods", pad=0, wave=10),
    slow("huge-annotations", pad=12_000, wave=1),
    slow("many-containers", pad=0, containers=15, wave=1),
    slow("keep-on-everything", keep=True),
    slow("finalizers", finalizer=True),
    slow("many-namespaces", spread=True)])
def test_the_node_comes_back_and_the_neighbour_keeps_its_pods(cluster, tenants, on_node, flood):
    server = tenants.create("shop/server", FOREVER)
    failed = tenants.create("shop/failed", "false")
    tenants.wait_for_phase("Running", [server])
    tenants.wait_for_phase("Failed", [failed])
    before = tenants.running(server)
    keys = flood.until_blind(tenants)
    guard = on_node.using(message_limit=LIMIT)

    with guard.daemon("--interval=200ms") as daemon:
        tenants.wait_for_phase("Succeeded", keys)
        cluster.run_new_pod()
        tenants.wait_for_condition("False")
        assert daemon.metric("removed_total", reason="finished") > 0

    assert not tenants.blind()
    assert tenants.running(server) == before
    assert tenants.containers(failed), "the neighbour lost its logs"
    assert {cluster.runs(key.split("/")[1], f"c{n}")
            for key in keys for n in range(flood.containers)} == {1}

    report = guard.prune("--terminated-pods=delete", "--terminated-pod-min-age=0s",
                         f"--terminated-pod-gc-threshold={THRESHOLD}")
    assert (report["terminatedPods"]["count"], report["errors"]) == (THRESHOLD, [])
    # Among namespaces of one pod each, the oldest goes: a spread flood does cost the neighbour.
    assert (failed in tenants.pods()) == (not flood.spread)
