"""Times HTTPS on loopback: direct, through the proxy of `looselips run`, and through mitmproxy with a one-line addon."""

import contextlib
import functools
import http.client
import json
import os
import socket
import ssl
import statistics
import subprocess
import sys
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from world import World

POSTS, DOWNLOAD_MB, UPLOAD_MB, ROUNDS = 1000, 200, 2048, 5
PACED_MB_A_SECOND = 500
TERM = "Acct-50417733"
MEGABYTE = (b"2027-01-02 12:00:00 INFO worker finished a batch without errors\n" * 16384)[: 1 << 20]
CERTIFICATES = """
for key in ca-key key; do openssl ecparam -genkey -name prime256v1 -out $key.pem; done
openssl req -x509 -key ca-key.pem -subj /CN=Bench -addext keyUsage=keyCertSign -out ca.pem
openssl req -x509 -key key.pem -subj /CN=server -CA ca.pem -CAkey ca-key.pem -out server.pem \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 2> /dev/null"""
ADDON = f"def request(flow): b'{TERM}' in flow.request.content and flow.kill()\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        left = int(self.headers["Content-Length"])
        while left:
            left -= len(self.rfile.read(min(left, 1 << 20)))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")

    def do_GET(self) -> None:
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (DOWNLOAD_MB << 20))
        started = time.perf_counter()
        for sent in range(DOWNLOAD_MB):
            if self.path == "/paced":
                time.sleep(max(0, started + sent / PACED_MB_A_SECOND - time.perf_counter()))
            self.wfile.write(MEGABYTE)


def serve() -> None:
    server, tls = ThreadingHTTPServer(("127.0.0.1", 0), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("server.pem", "key.pem")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    server.serve_forever()


@dataclass
class Way:
    """A way to the server's port: the roots to trust, and a proxy's URL if there is one."""

    port: int
    roots: str
    proxy: str = ""

    def __post_init__(self) -> None:
        self.tls = ssl.create_default_context(cafile=self.roots)

    def connect(self) -> http.client.HTTPSConnection:
        proxy = urlsplit(self.proxy)
        connection = http.client.HTTPSConnection("127.0.0.1", proxy.port or self.port, context=self.tls)
        if self.proxy:
            login = b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
            connection.set_tunnel("127.0.0.1", self.port, {"Proxy-Authorization": f"Basic {login}"})
        return connection


def post(connection: http.client.HTTPSConnection, note: str) -> int:
    connection.request("POST", "/notes", json.dumps({"note": note}).encode(), {"Content-Type": "application/json"})
    response = connection.getresponse()
    response.read()
    return response.status


def posts(way: Way) -> None:
    connection = way.connect()
    for number in range(POSTS):
        assert post(connection, f"The total of batch {number} is off by one.") == 200


def connections(way: Way) -> None:
    for _ in range(POSTS // 10):
        assert post(way.connect(), "The total is off by one.") == 200


def download(way: Way, path: str) -> None:
    connection = way.connect()
    connection.request("GET", path)
    response, buffer, length = connection.getresponse(), bytearray(1 << 20), 0
    while read := response.readinto(buffer):
        length += read
    assert length == DOWNLOAD_MB << 20


def upload(way: Way) -> None:
    connection = way.connect()
    connection.request("POST", "/large", (MEGABYTE for _ in range(UPLOAD_MB)), {"Content-Length": str(UPLOAD_MB << 20)})
    assert connection.getresponse().status == 200


def race(work: Callable[[Way], None], ways: dict[str, Way]) -> list[float]:
    """Medians, in seconds. The ways take turns, and the first round warms them."""
    runs: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS + 1):
        for name, way in ways.items():
            started = time.perf_counter()
            work(way)
            runs[name].append(time.perf_counter() - started)
    return [statistics.median(done[1:]) for done in runs.values()]


@contextlib.contextmanager
def running(argv: list[str | Path], env: dict[str, str]) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def first_words(process: "subprocess.Popen[str]") -> list[str]:
    assert process.stdout
    return process.stdout.readline().split()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for(port: int) -> None:
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError("mitmproxy did not start")


def peak_megabytes_of_proxy(run: int) -> float:
    keeper = subprocess.check_output(["pgrep", "-f", f"^looselips keep-proxy {run}$"], text=True).strip()
    return int(Path(f"/proc/{keeper}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def main(work: Path, mitmdump: str) -> None:
    world, project = World(work), work / "proxy"
    project.mkdir(exist_ok=True)
    os.chdir(project)
    world.sh(CERTIFICATES, project)
    Path(".looselips-guard.json").write_text(json.dumps({"values": [TERM], "trust_local": False}))
    Path("addon.py").write_text(ADDON)
    env, mitm_port = world.env | {"SSL_CERT_FILE": str(project / "ca.pem")}, free_port()
    mitm: list[str | Path] = [mitmdump, "-q", "-s", "addon.py", "--listen-host", "127.0.0.1", "-p", str(mitm_port)]
    mitm += ["--set", "confdir=mitm", "--set", "ssl_verify_upstream_trusted_ca=ca.pem"]
    run: list[str | Path] = [world.looselips, "run", "--", "sh", "-c", "echo $SSL_CERT_FILE $https_proxy; exec sleep 3600"]
    with running([sys.executable, "-B", __file__], env) as server, running(run, env) as ours, running(mitm, env):
        port = int(first_words(server)[0])
        wait_for(mitm_port)
        ways = {"direct": Way(port, "ca.pem"), "ours": Way(port, *first_words(ours))}
        ways["mitmproxy"] = Way(port, "mitm/mitmproxy-ca-cert.pem", f"http://127.0.0.1:{mitm_port}")
        assert post(ways["ours"].connect(), TERM) == 403

        print("| Work | Direct, s | Ours, s | mitmproxy, s | Result |\n|---|---|---|---|---|")
        for name, each in [(f"{POSTS:,} small posts", posts), (f"{POSTS // 10} posts, each on a new connection", connections)]:
            direct, through_us, peer = race(each, ways)
            share = (through_us - direct) / (peer - direct)
            print(f"| {name} | {direct:.3f} | {through_us:.3f} | {peer:.3f} | {share:.2f} of mitmproxy's added time |", flush=True)
        for name, path in [("at loopback's speed", "/large"), (f"at {PACED_MB_A_SECOND} MB/s", "/paced")]:
            direct, through_us, peer = race(functools.partial(download, path=path), ways)
            result = f"{through_us / direct:.2f} × direct"
            print(f"| {DOWNLOAD_MB} MB download, {name} | {direct:.3f} | {through_us:.3f} | {peer:.3f} | {result} |", flush=True)
        started = time.perf_counter()
        upload(ways["ours"])
        print(f"| {UPLOAD_MB:,} MB upload | | {time.perf_counter() - started:.1f} | | peak {peak_megabytes_of_proxy(ours.pid):.0f} MB |")


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]), sys.argv[2])
    else:
        serve()
