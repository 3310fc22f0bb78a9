"""Fixtures and options. A test on fakes takes `guard`; a test on real programs takes a node."""

import os
import tempfile
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.fake_cri import FakeCri  # noqa: E402
from harness.guard import Guard  # noqa: E402
from harness.writable_api import WritableApi  # noqa: E402
from lab import tools  # noqa: E402
from lab.cluster import Cluster  # noqa: E402
from lab.node import Node  # noqa: E402

_live_nodes = []


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if ({"start_node", "start_cluster"} & set(item.fixturenames)
                or item.path.parent.name in ("chart", "monitoring", "packages")
                or item.path.name == "test_lab.py"):
            item.add_marker(pytest.mark.real)
    # Files with a cluster take longest, so they start first.
    slow = {item.path for item in items if "start_cluster" in item.fixturenames}
    items.sort(key=lambda item: item.path not in slow)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"a skip is a failure in CI: {report.longrepr}"
    elif report.failed:
        report.sections += [(f"logs of {node.dir.name}", node.log_tails(8))
                            for node in _live_nodes if node.dir.exists()]


def _starter(kind, request):
    with ExitStack() as stack:
        def start(**options):
            # These load images with containerd's own tool, whatever CRIO_BIN says.
            if request.path.parent.name in ("audit", "chart", "packages"):
                options.setdefault("containerd", "1.6")
            node = stack.enter_context(kind(**options))
            _live_nodes.append(node)
            stack.callback(_live_nodes.remove, node)
            return node
        yield start


@pytest.fixture(scope="module")
def start_node(request):
    """start_node(containerd=, send_limit=): a real runtime, until the end of the file."""
    yield from _starter(Node, request)


@pytest.fixture(scope="module")
def start_cluster(request):
    """As start_node, with a real control plane and kubelet."""
    if not (tools.KUBERNETES / "kubelet").exists():
        pytest.skip("no Kubernetes: set K8S_BIN, or install micromamba")
    yield from _starter(Cluster, request)


@pytest.fixture
def start_runtime():
    """start_runtime(kind=, crio=, batch=): a fake. The test fails if it ends anything running."""
    # pytest's own folders can be too long for a socket's path.
    with tempfile.TemporaryDirectory(prefix="cri-guard-") as folder:
        fakes = []

        def start(kind=FakeCri, **options):
            fakes.append(kind(Path(folder, f"{len(fakes)}.sock"), **options))
            return fakes[-1]
        yield start
        for fake in fakes:
            fake.stop()
        assert [item for fake in fakes for item in fake.killed if item not in fake.may_kill] == []


@pytest.fixture
def runtime(start_runtime):
    return start_runtime()


@pytest.fixture
def api(tmp_path):
    with closing(WritableApi(tmp_path / "api")) as fake:
        yield fake


@pytest.fixture
def guard(runtime, api):
    """The guard, aimed at the `runtime` and `api` fakes."""
    return Guard({"runtime_endpoint": f"unix://{runtime.socket}", "kubeconfig": api.kubeconfig})


@pytest.fixture
def unblock():
    """What a hung call of the fake runtime waits for. It is set when the test ends."""
    event = threading.Event()
    yield event
    event.set()
