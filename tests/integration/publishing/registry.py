"""A registry on loopback for npm, PyPI, cargo and gem, in the clear and over TLS, and a proxy that leads only to it.

It prints its three ports. In the folder that it runs in, `uploads` gets a line for each upload, and `proxied` one for
each request to the proxy.
"""

import hashlib
import json
import select
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

crates: dict[str, str] = {}
failed_once: set[str] = set()


def note(file: str, line: str) -> None:
    with open(file, "a") as log:
        print(line, file=log)


class Registry(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_: object) -> None:
        pass

    def answer(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self) -> None:
        name = self.path.rsplit("/", 1)[-1]
        if name == "config.json":
            scheme = "https" if isinstance(self.connection, ssl.SSLSocket) else "http"
            address = f"{scheme}://{self.headers['Host']}"
            self.answer(200, json.dumps({"dl": address, "api": address}))
        elif self.path.startswith("/index/") and name in crates:
            self.answer(200, crates[name])
        else:
            self.answer(404, "{}")

    def do_PUT(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if "flaky" in self.path and self.path not in failed_once:
            failed_once.add(self.path)
            return self.answer(503, "{}")
        if self.path.endswith("/crates/new"):
            length = int.from_bytes(body[:4], "little")
            crate = json.loads(body[4 : 4 + length])
            checksum = hashlib.sha256(body[8 + length :]).hexdigest()
            entry = {"name": crate["name"], "vers": crate["vers"], "deps": [], "features": {}, "cksum": checksum}
            crates[crate["name"]] = json.dumps(entry)
        note("uploads", f"{self.path} {hashlib.sha256(body).hexdigest()} {self.headers['Authorization']}")
        self.answer(200, "{}")

    do_POST = do_PUT


class Proxy(Registry):
    def do_CONNECT(self) -> None:
        note("proxied", f"{self.path} {self.headers['Proxy-Authorization']}")
        self.send_response(200)
        self.end_headers()
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", secure.server_port)) as server:
            other_end = {server: self.connection, self.connection: server}
            while True:
                for ready in select.select(list(other_end), [], [])[0]:
                    if not (data := ready.recv(1 << 16)):
                        return
                    other_end[ready].sendall(data)


plain, secure, proxy = (ThreadingHTTPServer(("127.0.0.1", 0), handler) for handler in (Registry, Registry, Proxy))
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("server.pem", "server.key")
secure.socket = tls.wrap_socket(secure.socket, server_side=True)
for each in (plain, secure, proxy):
    threading.Thread(target=each.serve_forever).start()
print(plain.server_port, secure.server_port, proxy.server_port, flush=True)
