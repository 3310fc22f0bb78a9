"""`fleet` on 5,000 nodes and 150,000 pods of a mock API, beside a bare download of its pages.

docs/performance.md gives the case in which the pages are ready: the median of three runs of this
program, whose ratios were between 3.35 and 3.44. Where each page is made on request, it is 1.3.
"""

import multiprocessing
import ssl
import statistics
import subprocess
import tempfile
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Callable
from urllib.parse import parse_qsl, quote, urlsplit

from lab import mock_fleet as mock
from lab import tools

NODES, PODS, PAGE, ROUNDS = 5000, 150_000, 500, 5
NODE, POD = mock.encoded(mock.node("@N")), mock.encoded(mock.pod("web-@P", "@N"))


def answer(address: str) -> bytes:
    url = urlsplit(address)
    query = dict(parse_qsl(url.query))
    if url.path.endswith("/nodes"):
        return mock.page("NodeList", NODES, lambda n: NODE.replace(b"@N", b"n%d" % n), query)
    return mock.page("PodList", PODS, lambda n: POD.replace(b"@N", b"n%d" % (n % NODES)).replace(
        b"@P", b"%d" % n), query)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    page: Callable[[str], bytes]

    def do_GET(self) -> None:
        body = Handler.page(self.path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def download(port: int, folder: Path) -> None:
    """The same pages over one connection, with curl, and nothing parsed."""
    urls = [f"https://127.0.0.1:{port}/api/v1/{resource}?limit={PAGE}"
            + (f"&continue={quote(f'at+/={start}', safe='')}" if start else "")
            for resource, count in (("nodes", NODES), ("pods", PODS))
            for start in range(0, count, PAGE)]
    subprocess.run(["curl", "--silent", "--fail", "--noproxy", "*", "--cacert", folder / "ca.crt",
                    *urls], stdout=subprocess.DEVNULL, check=True)


def fleet(folder: Path) -> int:
    """Its peak memory in KiB."""
    return int(subprocess.run(
        ["/usr/bin/time", "-f", "%M", tools.GUARD, "fleet", "--kubelet-metrics=0", "--kubeconfig",
         folder / "kubeconfig"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
        env={"PATH": ""}, check=True).stderr)


def measure(folder: Path, title: str, page: Callable[[str], bytes]) -> None:
    Handler.page = page
    subprocess.run([tools.ROOT / "tests/lab/certify.sh", folder, "server", "/CN=api"], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    multiprocessing.Process(target=server.serve_forever, daemon=True).start()
    (folder / "kubeconfig").write_text(f"""current-context: a
contexts: [{{name: a, context: {{cluster: a, user: a}}}}]
users: [{{name: a, user: {{token: a}}}}]
clusters: [{{name: a, cluster: {{server: "https://127.0.0.1:{server.server_port}",
                                certificate-authority: ca.crt}}}}]""")
    bare, ours, peak = [], [], 0
    for _ in range(1 + ROUNDS):
        start = time.monotonic()
        download(server.server_port, folder)
        middle = time.monotonic()
        peak = max(peak, fleet(folder))
        bare.append(middle - start)
        ours.append(time.monotonic() - middle)
    took, floor = statistics.median(ours[1:]), statistics.median(bare[1:])
    print(f"{title}: {took:.2f} s and {peak / 1024:.0f} MiB; bare download of "
          f"{(len(NODE) * NODES + len(POD) * PODS) / 1e6:.0f} MB: {floor:.2f} s; "
          f"ratio {took / floor:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), "pages made for each request", answer)
        measure(Path(scratch), "pages made beforehand", cache(answer))
