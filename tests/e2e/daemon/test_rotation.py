"""Credentials that change under a running daemon, and TLS that is verified whatever they say."""

import pytest

from harness.fake_api import TOKEN, certify
from harness.progress import wait_for_cycles, wait_for_log
from lab.node import NODE_NAME
from lab.pods import Pod


@pytest.fixture
def quick(quick):
    """With no write of the condition, which could be under way as the old credential is revoked."""
    return quick.using(node_condition="false")


def assert_it_moves_to(credential, api, daemon):
    api.accepted = credential
    api.end_watch()
    assert api.wait_for("watch", 2).credential == credential
    assert daemon.metric("api_up") == 1
    assert daemon.metric("errors_total") == 0


def test_a_certificate_rotated_as_the_kubelet_does(api, quick):
    def rotate(name):
        certify(api.dir, name, f"/O={name}/CN=system:node:{NODE_NAME}")
        (api.dir / "link").symlink_to(f"{name}.pem")
        (api.dir / "link").rename(api.dir / "current.pem")

    rotate("old")
    kubeconfig = api.write_kubeconfig(
        "rotating", user={"client-certificate": "current.pem", "client-key": "current.pem"})

    with quick.using(kubeconfig=kubeconfig).daemon() as daemon:
        assert api.wait_for("watch").credential == "old"
        rotate("new")
        assert_it_moves_to("new", api, daemon)


@pytest.mark.parametrize("key", ["tokenFile", "token"])
def test_a_rotated_token(api, quick, key):
    def rotate(token):
        (api.dir / "token").write_text(token)
        return api.write_kubeconfig("rotating", user={key: token if key == "token" else "token"})

    api.accepted = "old"
    with quick.using(kubeconfig=rotate("old"), node_name=NODE_NAME).daemon() as daemon:
        api.wait_for("watch")
        rotate("new")
        assert_it_moves_to("new", api, daemon)


def test_a_certificate_that_is_missing_for_a_while(api, quick):
    pem = api.dir / "client.pem"

    with quick.daemon() as daemon:
        api.wait_for("watch")
        aside = pem.rename(api.dir / "aside")
        api.end_watch()
        wait_for_log(daemon, str(pem))
        aside.rename(pem)
        daemon.wait_for_metric("api_up", 1)


@pytest.mark.parametrize("trouble", ["other authority", "no authority", "other name"])
def test_a_server_that_cannot_be_verified_gets_no_request(runtime, api, eager, tmp_path, trouble):
    runtime.add_stopped_pod(api.add(Pod("job"), "Succeeded"))
    certify(tmp_path, "other", "/CN=other")
    kubeconfig = api.write_kubeconfig("doubtful", user={"token": TOKEN}, cluster={
        "other authority": {"certificate-authority": str(tmp_path / "ca.crt")},
        "no authority": {"server": api.url},
        "other name": {"certificate-authority": "ca.crt",
                       "server": api.url.replace("127.0.0.1", "localhost")}}[trouble])

    with eager.using(kubeconfig=kubeconfig, node_name=NODE_NAME).daemon() as daemon:
        wait_for_log(daemon, "certificate")
        wait_for_cycles(runtime, 2)
        assert daemon.metric("api_up") == 0
    assert (api.requests, runtime.changes()) == ([], [])


def test_verification_cannot_be_turned_off(api, guard):
    run = guard.using(metrics_address="none", kubeconfig=api.dir / "lax")

    api.write_kubeconfig("lax", cluster={"insecure-skip-tls-verify": True})
    run("run").assert_fatal("insecure-skip-tls-verify")
    api.write_kubeconfig("lax", cluster={"server": api.url.replace("https", "http")})
    run("run").assert_fatal("https")
    assert api.requests == []
