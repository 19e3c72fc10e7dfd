"""As much of the hub as an upload uses, on a loopback port."""

import base64
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

WRITER, READER = "hf_writer_secret", "hf_reader_secret"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        hub = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        hub.requests.append(self.path)
        if token not in (WRITER, READER):
            status, answer = 401, {"error": "Invalid credentials"}
        elif token == READER and self.command == "POST":
            status, answer = 403, {"error": "You need a write token"}
        else:
            status, answer = hub.answer(self.path.partition("?")[0].split("/")[2:], body)
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        with suppress(ConnectionError):  # a test may have ended the client
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.is_private = {}  # by repository
        self.files = {}  # by repository and branch
        self.takes_commits = True
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def answer(self, path, body):
        if path == ["validate-yaml"]:
            return 200, {}
        if path == ["repos", "create"]:
            asked = json.loads(body)
            name = f"{asked['organization'] or 'ada'}/{asked['name']}"
            status = 409 if name in self.is_private else 200
            self.is_private.setdefault(name, asked.get("visibility") == "private")
            self.files.setdefault((name, "main"), {})
            return status, {"url": f"{self.url}/{name}"}
        name = "/".join(path[1:3])
        if name not in self.is_private:
            return 404, {"error": "Repository not found"}
        if len(path) == 3:
            return 200, {"id": name, "private": self.is_private[name]}
        action, place = path[3], (name, unquote(path[4]))
        if action == "branch":
            self.files.setdefault(place, {})
            return 200, {}
        if place not in self.files:
            return 404, {"error": "Revision not found"}
        if action == "preupload":
            how = {"uploadMode": "regular", "shouldIgnore": False}
            return 200, {"files": [file | how for file in json.loads(body)["files"]]}
        if not self.takes_commits:
            return 507, {"error": "The storage is full"}
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                self.files[place][line["value"]["path"]] = base64.b64decode(
                    line["value"]["content"]
                )
        return 200, {"commitUrl": f"{self.url}/{name}/commit/{'a' * 40}", "commitOid": "a" * 40}
