"""As much of the Hugging Face Hub and of Google Cloud Storage as an upload needs. Prints each request with its body."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Stores(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        print(self.command, self.path, body.decode(), flush=True)
        status, answer = self.as_google() if "/storage/v1/" in self.path else (200, self.as_hub(body))
        text = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST

    def as_google(self) -> tuple[int, object]:
        if self.command == "POST":
            return 200, {"bucket": "bucket", "name": "object", "generation": "1"}
        return (404, {}) if "/o/" in self.path else (200, {"name": "bucket"})

    def as_hub(self, body: bytes) -> object:
        if "/preupload/" in self.path:
            paths = [file["path"] for file in json.loads(body)["files"]]
            return {"files": [{"path": path, "uploadMode": "regular", "shouldIgnore": False} for path in paths]}
        url = f"http://{self.headers['Host']}/me/model"
        return {"url": url, "commitUrl": f"{url}/commit/1", "commitOid": "1", "sha": "1", "id": "me/model"}


HTTPServer(("127.0.0.1", int(sys.argv[1])), Stores).serve_forever()
