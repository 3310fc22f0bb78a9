"""Jobs that end while a real kubelet is blind come back with their true results, each run once."""

from harness.guard import commands, removed
from harness.jobs import SIDECAR, WAIT
from lab.cluster import container
from lab.pods import padding
from lab.wait import wait_for

RULE = {"restartPolicy": "Never", "restartPolicyRules": [
    {"action": "Restart", "exitCodes": {"operator": "In", "values": [42]}}]}
# It exits with 42 the first time, and with 0 the second.
AGAIN = f"{WAIT}; [ $(wc -l </marks/$POD.main) = 2 ] || exit 42"


def end_in_blindness(tenants, jobs, names):
    """One more Job, named last, takes the list over the limit. Then they all end."""
    for name in names:
        wait_for(f"{name} to run", lambda: jobs.running(name) - {"sidecar"})
    assert not tenants.blind()
    jobs.create("last", size=250_000)
    wait_for("the last to run", lambda: tenants.blind() and jobs.running("last"))
    wait_for("the kubelet to notice", lambda: "larger than max" in tenants.cluster.log("kubelet"))
    jobs.let_go()
    for name in [*names, "last"]:
        wait_for(f"{name} to end", lambda: jobs.running(name) <= {"sidecar"})


def test_every_kind_of_job(cluster, tenants, jobs, on_node, restarting):
    init = container("init", "true")
    specs = {
        "never": {}, "onfailure": {"restartPolicy": "OnFailure"},
        "failing": {"script": f"{WAIT}; exit 7", "backoff_limit": 0},
        "prepared": {"initContainers": [init]},
        "unprepared": {"initContainers": [container("init", f"{WAIT}; exit 3")],
                       "backoff_limit": 0},
        "rule-unmet": {"containers": [container("main", WAIT) | RULE]},
        # The kubelet would run these two again, so they are not settled.
        "rule-met": {"containers": [container("main", AGAIN) | RULE]},
        "retried": {"script": AGAIN, "restartPolicy": "OnFailure"},
        # The others make room, so its sidecar is left to the kubelet.
        "helped": {"initContainers": [SIDECAR]}}
    names = [jobs.create(name, size=210_000, **spec) for name, spec in specs.items()]
    end_in_blindness(tenants, jobs, names)
    results = {"never": ("Succeeded", {"main": 0}), "onfailure": ("Succeeded", {"main": 0}),
               "failing": ("Failed", {"main": 7}), "last": ("Succeeded", {"main": 0}),
               "prepared": ("Succeeded", {"init": 0, "main": 0}),
               "unprepared": ("Failed", {"init": 3, "main": None}),
               "rule-unmet": ("Succeeded", {"main": 0})}

    def reported(report):
        return {each["pod"][:-6]: (each["phase"], each["exitCodes"]) for each in report["reported"]}
    kubelet = (cluster.dir / "kubelet.pid").read_text()
    plain = on_node.prune(status=1)
    assert plain["removed"] == []
    for result in (plain, on_node.inspect(status=1)):
        assert commands(result) == ["prune --restart-kubelet"]
    planned = restarting.prune("--dry-run")
    assert reported(planned) == results
    shown = restarting("prune", "--dry-run").stdout
    assert "Would restart the kubelet twice" in shown and "init: 3, main: never started" in shown
    assert (cluster.dir / "kubelet.pid").read_text() == kubelet and tenants.blind()

    report = restarting.prune()

    assert (reported(report), report["kubeletRestarts"], report["errors"]) == (results, 2, [])
    assert set(removed(report).values()) == {"finished"}
    assert removed(report) == removed(planned)
    cluster.run_new_pod()
    for name, (phase, codes) in results.items():
        assert jobs.counts(name) == ((1, 0) if phase == "Succeeded" else (0, 1)), name
        assert jobs.exit_codes(name) == codes
        assert jobs.runs(name) == {each: 1 for each in codes if codes[each] is not None}
    for name, runs in {"rule-met": {"main": 2}, "retried": {"main": 2},
                       "helped": {"sidecar": 1, "main": 1}}.items():
        assert (jobs.counts(name), jobs.runs(name)) == ((1, 0), runs)


def test_the_daemon_stops_sidecars_if_nothing_else_makes_room(cluster, tenants, jobs, restarting):
    cluster.set_send_limit(4 << 20)
    names = [jobs.create(f"helped-{n}", size=245_000, initContainers=[SIDECAR]) for n in range(9)]
    for name in names:
        wait_for(f"{name} to run", lambda: "main" in jobs.running(name))
    cluster.set_send_limit(2 << 20)
    assert tenants.blind()
    jobs.let_go()
    for name in names:
        wait_for(f"{name} to end", lambda: jobs.running(name) == {"sidecar"})

    with restarting.daemon("--interval=1s") as daemon:
        assert tenants.wait_for_event("KubeletRestarted")["type"] == "Warning"
        for name in names:
            assert jobs.counts(name) == (1, 0)
        cluster.run_new_pod()
        assert [daemon.metric(name) for name in (
            "kubelet_restarts_total", "reported_pods_total", "errors_total")] == [2, 9, 0]
    for name in names:
        assert jobs.exit_codes(name) == {"sidecar": 0, "main": 0}
        assert jobs.runs(name) == {"sidecar": 1, "main": 1}


def test_pods_that_never_started(cluster, tenants, restarting):
    late = container("main", "true") | {"image": "lab.invalid/late:1"}
    keys = [tenants.create(f"ci/late-{n}", containers=[late], annotations=padding(250_000))
            for n in range(9)]
    wait_for("the kubelet to go blind", tenants.blind)
    # A worker that is still in its first sync would find the image, and start its pod.
    with cluster.stopped("kubelet"):
        cluster.tag_image(late["image"])

    report = restarting.prune()

    assert set(removed(report).values()) == {"unstarted"} and report["errors"] == []
    assert (report["kubeletRestarts"], report["reported"]) == (1, [])

    # The kubelet makes the sandboxes again, which can blind it once more.
    def all_succeeded():
        if tenants.blind():
            restarting("prune")
        return tenants.in_phase("Succeeded") == set(keys)
    wait_for("them to succeed", all_succeeded)
    assert [tenants.runs(key) for key in keys] == [1] * 9
