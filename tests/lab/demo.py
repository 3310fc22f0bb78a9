"""Floods a throwaway node past 16 MiB, shows the kubelet's call failing, and rescues it.

With Kubernetes at hand the node has a real kubelet and API server. Otherwise it is only containerd.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from . import tools
from .cluster import Cluster
from .cri import KUBELET_LIMIT, Cri
from .flood import running_pod, stopped_pod
from .messages import RUNNING
from .node import Node
from .pods import POD_NAMESPACE, Pod
from .wait import wait_for

# Heavy containers fill the list in seconds. Ordinary ones, of 720 bytes, would take 23,000.
CONTAINER_PADDING = 24_000
STEPS = [f"step-{number}" for number in range(12)]
FINISHED_PODS = {"payments": 2, "reports": 6, "ci": 56}

# With a real kubelet, 66 pods with this annotation fit in the sandbox list, and 67 do not.
NOTE = {"example.com/build-report": "x" * 252_000}

ON_TERMINAL = sys.stdout.isatty()
BOLD, RED, GREEN = "1", "31", "32"


def paint(style: str, text: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if ON_TERMINAL and not os.environ.get("NO_COLOR") else text


def heading(text: str) -> None:
    print(f"\n{paint(BOLD, text)}", flush=True)


def show_progress(done: int, total: int, what: str) -> None:
    line = f"   [{'#' * (30 * done // total):.<30}] {done} {what}"
    if done == total:
        print(line)
    elif ON_TERMINAL:
        print(line, end="\r", flush=True)


def flood(cri: Cri) -> None:
    pods = [Pod(f"job-{number}", namespace)
            for namespace, count in FINISHED_PODS.items() for number in range(count)]
    pool = ThreadPoolExecutor(3)
    try:
        made = pool.map(lambda pod: stopped_pod(cri, pod, STEPS, CONTAINER_PADDING), pods)
        for done, _ in enumerate(made, 1):
            show_progress(done, len(pods), f"pods, {done * len(STEPS)} exited containers")
    finally:
        pool.shutdown(cancel_futures=True)


def run_jobs(cluster: Cluster) -> None:
    """A few ordinary pods, then one heavy Job's, of which the last blind the kubelet."""
    for number in range(3):
        cluster.create_pod(f"settle-{number}", namespace="payments")
    cluster.wait_for_phase("Succeeded", [f"settle-{number}" for number in range(3)], "payments")
    cluster.api("POST", "/api/v1/namespaces", {"metadata": {"name": "ci"}})

    def start(name: str, completions: int) -> None:
        template = {"metadata": {"annotations": NOTE}, "spec": cluster.manifest("")["spec"]}
        cluster.api("POST", "/apis/batch/v1/namespaces/ci/jobs", {
            "metadata": {"name": name},
            "spec": {"completions": completions, "parallelism": 16, "template": template}})

    def finished() -> bool:
        job = cluster.api("GET", "/apis/batch/v1/namespaces/ci/jobs/build-1")
        done: int = job["status"].get("succeeded", 0)
        show_progress(done, 64, "finished pods, each with an annotation of 246 KiB")
        return done == 64
    start("build-1", 64)
    wait_for("the first Job", finished, 300)
    start("build-2", 4)
    wait_for("the list to overflow", lambda: cluster.cri.refusal("sandboxes"))


def kubelet_can_see(cri: Cri, which: str) -> bool:
    """Makes the call that the kubelet makes once a second, and shows the outcome."""
    call = "ListContainers" if which == "containers" else "ListPodSandbox"
    if refusal := cri.refusal(which):
        print(f"   {call}: {paint(RED, f'ResourceExhausted: {refusal}')}")
        return False
    print(f"   {call}: {paint(GREEN, 'OK')}, {cri.reply_bytes(which):,} of {KUBELET_LIMIT:,} bytes")
    return True


def guard(node: Node, *arguments: str) -> int:
    print(f"\n$ {paint(BOLD, ' '.join(['cri-guard', *arguments]))}", flush=True)
    display = {name: os.environ[name] for name in ("TERM", "NO_COLOR", "LANG")
               if name in os.environ}
    # Off a terminal, the log would have a line for each item.
    quiet = [] if sys.stderr.isatty() else ["--log-level=warning"]
    return subprocess.run([*node.enter(), tools.GUARD, *arguments, *quiet],
                          env=node.env | display).returncode


def expect(condition: bool, otherwise: str) -> None:
    if not condition:
        sys.exit(f"demo: {otherwise}")


def rescue(node: Node, which: str, note: str, *flags: str) -> None:
    heading("3. The kubelet's call now fails: it can start nothing, and collect nothing")
    expect(not kubelet_can_see(node.cri, which), "the flood did not overflow the list")

    heading("4. cri-guard still reads the node")
    expect(guard(node, "inspect") == 1, "inspect did not report the overflow")

    heading("5. Rescue it")
    print(f"   {note}")
    expect(guard(node, "prune", *flags) == 0, "prune did not rescue the node")

    heading("6. The kubelet can see again")
    expect(kubelet_can_see(node.cri, which), "the list is still over the limit")


def with_a_kubelet() -> None:
    heading("1. Start a real node, in namespaces of its own, with one running pod")
    with Cluster() as cluster:
        cluster.create_pod("web", "exec sleep 86400", "shop")
        cluster.wait_for_phase("Running", ["web"], "shop")
        print(f"   A kubelet, an API server and containerd {cluster.cri.version()}")
        kubelet_can_see(cluster.cri, "sandboxes")

        heading("2. Let finished jobs pile up")
        run_jobs(cluster)

        rescue(cluster, "sandboxes", "The API server says which pods have finished.")
        cluster.run_new_pod()
        expect((cluster.phase("web", "shop"), cluster.runs("web")) == ("Running", 1),
               "the running pod was disturbed")
        expect(all(cluster.containers_of(f"settle-{number}") for number in range(3)),
               "another team lost its logs")
        print("   It has run a new pod. shop/web is still running, and the finished pods of\n"
              "   payments keep their logs.")


def with_containerd_alone() -> None:
    heading("1. Start a real containerd, in namespaces of its own, with one running pod")
    with Node() as node:
        web = running_pod(node.cri, Pod("web", "shop"))
        print(f"   containerd {node.cri.version()}. For a kubelet too, install micromamba, or set "
              "K8S_BIN.")
        kubelet_can_see(node.cri, "containers")

        heading("2. Let finished jobs pile up")
        flood(node.cri)

        rescue(node, "containers",
               "On a real node the API server says which pods have finished, and `prune` needs\n"
               "   no flag. This node has no API server, so you confirm that they are finished.",
               "--assume-finished")
        expect(node.cri.states().get(web.containers[0]) == RUNNING, "the running pod was disturbed")
        print("   shop/web is still running. Exited containers that keep their logs:")
        left = [container.labels[POD_NAMESPACE]
                for container in node.cri.containers() if container.id not in web.containers]
        for namespace, count in FINISHED_PODS.items():
            print(f"     {namespace:<9} {left.count(namespace):>3} of {count * len(STEPS)}")


def main() -> None:
    if (tools.KUBERNETES / "kubelet").exists():
        with_a_kubelet()
    else:
        with_containerd_alone()
    print("\nThe throwaway node is gone. This machine's own runtime was never touched.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
