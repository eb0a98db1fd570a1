"""A stand-in for GEO on loopback."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Geo:
    address: str
    files: dict = field(default_factory=dict)  # path: content
    faults: dict = field(default_factory=dict)  # path: replies that come before the file, one a request
    requests: list = field(default_factory=list)

    def add_series(self, accession, files):
        folder = f"/ftp/series/{accession[:-3]}nnn/{accession}/matrix/"
        links = "".join(f'<a href="{name}">{name}</a>' for name in files)
        self.files[folder] = f"<html><body>{links}</body></html>".encode()
        self.files |= {folder + name: content for name, content in files.items()}


@contextmanager
def serving():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            geo.requests.append(self.path)
            usual = Reply(geo.files[self.path]) if self.path in geo.files else Reply(status=404)
            reply = geo.faults[self.path].pop(0) if geo.faults.get(self.path) else usual
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        geo = Geo(f"http://127.0.0.1:{server.server_port}")
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield geo
        finally:
            server.shutdown()
