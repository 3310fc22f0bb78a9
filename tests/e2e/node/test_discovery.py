"""Finding the runtime and the credentials, inside a lab node where the usual paths are ours."""

import shutil
import signal
from contextlib import closing, contextmanager
from functools import partial

import pytest

from harness.decoy import kubelet_with_flags
from harness.fake_api import TOKEN, FakeApi
from harness.fake_cri import FakeCri
from harness.guard import Guard, removed
from harness.progress import wait_for_log
from lab import flood
from lab.node import NODE_NAME
from lab.pods import Pod
from lab.wait import wait_for


@pytest.fixture(scope="module")
def node(start_node):
    node = start_node(containerd="1.6")
    flood.stopped_pod(node.cri, Pod("job", "real"))
    return node


@pytest.fixture
def guard(node):
    return Guard(node=node)


@pytest.fixture
def api(node, tmp_path):
    with closing(FakeApi(tmp_path / "api", node)) as fake:
        yield fake


@pytest.fixture
def place(node):
    """place(path, text) puts a file on the node for the length of the test."""
    placed = []

    def write(inside, text):
        placed.append(node.path(inside))
        placed[-1].parent.mkdir(parents=True, exist_ok=True)
        placed[-1].write_text(text)
    yield write
    for path in placed:
        path.unlink()


@pytest.fixture
def endpoint(start_runtime):
    """endpoint(name) is a fake runtime that answering() knows by that name."""
    def start(name):
        runtime = start_runtime()
        runtime.add_stopped_pod(Pod("job", name))
        return f"unix://{runtime.socket}"
    return start


def answering(guard, *flags):
    [namespace] = guard.inspect(*flags)["namespaces"]
    return namespace["name"]


def has_evidence(guard):
    return {each["reason"] for each in guard.inspect("containers", "--pod=job")["containers"]} == {
        "gone"}


@contextmanager
def socket_moved(node, inside):
    node.path(inside).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(node.path(node.socket), node.path(inside))
    try:
        yield
    finally:
        shutil.move(node.path(inside), node.path(node.socket))


def test_the_endpoint_is_found_in_crictls_order(guard, place, endpoint):
    assert answering(guard) == "real"

    place("/etc/crictl.yaml", f"runtime-endpoint: {endpoint('crictl')}\ntimeout: 2\n")
    assert answering(guard) == "crictl"

    place("/etc/other.yaml", f"\ufeffruntime-endpoint: \"{endpoint('file')}\"\r\n")
    guard = guard.under("env", "CRI_CONFIG_FILE=/etc/other.yaml")
    assert answering(guard) == "file"

    guard = guard.under("env", f"CONTAINER_RUNTIME_ENDPOINT={endpoint('variable')}")
    assert answering(guard) == "variable"

    assert answering(guard, "-r", endpoint("flag")) == "flag"


def test_a_bare_path_is_an_endpoint(node, guard):
    assert answering(guard, "-r", node.socket) == "real"


@pytest.mark.parametrize("path", ["/run/crio/crio.sock", "/run/k3s/containerd/containerd.sock",
                                  "/run/cri-dockerd.sock", "/run/k0s/containerd.sock"])
def test_each_well_known_socket_is_tried(node, guard, path):
    with socket_moved(node, path):
        assert answering(guard) == "real"


def test_finding_no_socket_names_the_flag(node, guard):
    with socket_moved(node, "/run/unusual.sock"):
        guard("inspect").assert_fatal("--runtime-endpoint")


@pytest.mark.parametrize("path", [
    "/etc/kubernetes/kubelet.conf", "/var/lib/kubelet/kubeconfig",
    "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
    "/var/lib/rancher/rke2/agent/kubelet.kubeconfig", "/var/lib/k0s/kubelet.conf",
    "/etc/kubernetes/kubeconfig-kubelet", "/etc/kubernetes/kubelet/kubeconfig"])
def test_each_well_known_kubeconfig_is_tried(guard, api, place, path):
    place(path, api.kubeconfig.read_text())

    assert has_evidence(guard)
    assert not has_evidence(guard.using(kubeconfig="none"))


def test_a_users_own_kubeconfig_is_never_used(guard, api, place):
    place("/run/home/.kube/config", api.kubeconfig.read_text())

    assert not has_evidence(guard.under("env", f"KUBECONFIG={api.kubeconfig}", "HOME=/run/home"))
    assert api.requests == []


def test_an_unusable_discovered_kubeconfig_is_a_warning(node, guard, place):
    place("/etc/kubernetes/kubelet.conf", "clusters: [{name: ")
    loop = flood.stopped_pod(node.cri, Pod("loop", "real"), ["main"] * 2)

    result = guard("prune", "--all", "-o", "json")

    assert removed(result.json()) == {loop.containers[0]: "superseded"}
    assert "/etc/kubernetes/kubelet.conf" in result.stderr


def test_the_node_name_is_the_flag_the_variable_the_certificate_then_the_host(guard, api):
    def asked_for(guard):
        api.requests.clear()
        guard.inspect()
        return {request.path.rpartition("/")[2] for request in api.requests
                if "/nodes/" in request.path}

    guard = guard.under("unshare", "--uts", "sh", "-c", 'hostname by-host && exec "$@"', "sh")
    tokens = api.write_kubeconfig("token", user={"token": TOKEN})
    assert asked_for(guard.using(kubeconfig=tokens)) == {"by-host"}
    guard = guard.using(kubeconfig=api.kubeconfig)
    assert asked_for(guard) == {NODE_NAME}
    guard = guard.under("env", "NODE_NAME=by-variable")
    assert asked_for(guard) == {"by-variable"}
    assert asked_for(guard.using(node_name="by-flag")) == {"by-flag"}


def test_a_daemon_stays_with_its_socket_through_an_outage(node, guard, start_runtime):
    """k3s restarts, and Docker's containerd beside it does not."""
    k3s = start_runtime()
    k3s.add_restarting_pod(Pod("web"), exits=6)
    link = node.path("/run/k3s/containerd/containerd.sock")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(k3s.socket)
    try:
        with guard.daemon("--interval=100ms") as daemon:
            daemon.wait_for_metric("containers", 7)
            k3s.stop()
            failures = partial(daemon.metric, "errors_total", operation="list")
            wait_for("some cycles", lambda: failures() >= 3, 20)
            daemon.signal(signal.SIGHUP)
            wait_for_log(daemon, "reloaded")
            failed = failures()
            wait_for("more", lambda: failures() > failed + 1, 20)
            k3s.start()
            daemon.wait_for_metric("containers", 7)
    finally:
        link.unlink()


KUBELET_CONFIGURATION = "kind: KubeletConfiguration\napiVersion: kubelet.config.k8s.io/v1beta1\n"


class WithoutCri(FakeCri):
    """Docker's containerd."""

    def service(self, _):
        return None


def test_openshifts_kubelet_conf_is_passed_over(guard, api, place):
    place("/etc/kubernetes/kubelet.conf", KUBELET_CONFIGURATION)
    assert "found no kubeconfig" in guard.inspect()["apiProblem"]
    place("/var/lib/kubelet/kubeconfig", api.kubeconfig.read_text())
    assert has_evidence(guard)


def test_a_socket_without_cri_is_passed_over(node, guard, place, start_runtime):
    link = node.path("/run/k0s/containerd.sock")
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(start_runtime(WithoutCri).socket)
    place("/etc/crictl.yaml", "runtime-endpoint: unix:///run/k0s/containerd.sock")
    try:
        assert answering(guard) == "real"
    finally:
        link.unlink()


# The kubelet's name and flags, and the files that those name. The node's own containerd, at the
# usual path, stands for Docker's.
LAYOUTS = {
    "flags": ("kubelet", ["--container-runtime-endpoint", "{socket}", "--kubeconfig={kubeconfig}",
                          "--hostname-override=Lab-Node"], {}),
    "json": ("kubelet", ["--config={dir}/config.json", "--kubeconfig", "{kubeconfig}",
                         "--hostname_override", "lab-node"],
             {"config.json": '{{"containerRuntimeEndpoint": "{socket}"}}'}),
    "drop-in": ("kubelet", ["--config={dir}/config.yaml", "--config-dir={dir}/conf.d",
                            "--kubeconfig={kubeconfig}", "--hostname-override=lab-node"],
                {"config.yaml": "containerRuntimeEndpoint: unix:///run/wrong.sock",
                 "conf.d/10.conf": "\ufeffcontainerRuntimeEndpoint: '{socket}' # ours\r\n",
                 "conf.d/20.conf.bak": "containerRuntimeEndpoint: unix:///run/wrong.sock"}),
    "microk8s": ("kubelite", ["--kubelet-args-file={dir}/8205/args/kubelet", "--kubeconfig-file=x"],
                 {"8205/args/kubelet": "--kubeconfig=${{SNAP_DATA}}/../api/token\r\n"
                                       "#--hostname-override=wrong\n"
                                       '--container-runtime-endpoint="{socket}"\n'
                                       "--hostname-override lab-node\n"})}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_running_kubelet_names_the_socket_the_kubeconfig_and_the_node(
        guard, api, endpoint, tmp_path, layout):
    name, flags, files = LAYOUTS[layout]
    values = {"socket": endpoint("kubelets"), "dir": tmp_path,
              "kubeconfig": api.write_kubeconfig("token", user={"token": TOKEN})}
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text.format(**values))
    guard = guard.under("unshare", "--uts", "sh", "-c", 'hostname by-host && exec "$@"', "sh")
    words = [flag.format(**values) for flag in flags]
    guard = guard.under(*kubelet_with_flags(tmp_path, *words, name=name))

    found = guard.inspect()["discovery"]

    assert {found[key]["source"] for key in ("socket", "kubeconfig", "nodeName")} == {
        "the running kubelet"}
    assert {item["namespace"] for item in guard.prune("--all")["removed"]} == {"kubelets"}


def test_the_kubelets_runtime_is_not_exchanged_for_another_while_it_is_down(guard, tmp_path):
    prefix = kubelet_with_flags(tmp_path, "--container-runtime-endpoint=unix:///run/down.sock")
    guard.under(*prefix)("inspect").assert_fatal("runtime down", "/run/down.sock")


@pytest.mark.parametrize("lacking", [
    ("setpriv", "--ruid=65534"), ("setpriv", "--bounding-set=-sys_admin"), ("unshare", "-r")])
def test_a_process_that_is_only_called_kubelet_is_not_asked(guard, endpoint, tmp_path, lacking):
    prefix = kubelet_with_flags(tmp_path, f"--container-runtime-endpoint={endpoint('impostor')}",
                                under=lacking)
    assert answering(guard.under(*prefix)) == "real"


def test_a_kubeconfig_that_others_may_change_is_not_taken(guard, api, tmp_path):
    guard = guard.under(*kubelet_with_flags(tmp_path, f"--kubeconfig={api.kubeconfig}"))
    assert has_evidence(guard)
    api.kubeconfig.chmod(0o666)
    assert not has_evidence(guard)


def test_a_daemon_that_starts_before_the_kubelet_drops_its_guess(node, guard, endpoint, tmp_path):
    shutil.copy(shutil.which("bash"), tmp_path / "kubelet")
    with guard.daemon("--interval=100ms") as daemon:
        wait_for("the guess", lambda: daemon.metric("namespace_bytes", pod_namespace="real"))
        started = node.run("sh", "-c", '"$@" >/dev/null 2>&1 & echo $!', "sh", tmp_path / "kubelet",
                           "-c", "sleep 60; :", "-", "--container-runtime-endpoint", endpoint("k"))
        try:
            wait_for("the change", lambda: daemon.metric("namespace_bytes", pod_namespace="k"), 30)
        finally:
            node.run("kill", started.stdout.strip())


def test_a_stale_crictl_setting_gives_way_or_is_pointed_out(guard, endpoint, place, tmp_path):
    flag = f"--container-runtime-endpoint={endpoint('k')}"
    guard = guard.under(*kubelet_with_flags(tmp_path, flag))
    place("/etc/crictl.yaml", f"runtime-endpoint: {endpoint('other')}")
    assert "but the kubelet uses" in guard("inspect").stderr
    place("/etc/missing.yaml", "runtime-endpoint: unix:///run/dockershim.sock")
    assert answering(guard.under("env", "CRI_CONFIG_FILE=/etc/missing.yaml")) == "k"
