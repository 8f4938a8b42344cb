"""Loopback servers with planted answers, and the audits that read them."""

import json
import re
import threading
from collections import Counter

from harness import ORIGIN, QuietFiles, serving

CHILD = "/sitemap-de.xml"


class Server:
    """Serves a folder, but for the paths that have a planted answer."""

    def __init__(self, stack, folder):
        self.planted, self.requests, self.hosts = {}, Counter(), set()
        self.headers, self.posts, self.replies = [], [], []
        self.ending = threading.Event()
        server = self

        class Handler(QuietFiles):
            def do_GET(self):
                self.path = re.sub(r"\?pagedeck=\w+$", "", self.path)
                server.requests[self.path] += 1
                server.hosts.add(self.headers["Host"])
                server.headers.append(self.headers)
                try:
                    respond = server.planted[self.path]
                except KeyError:
                    respond = QuietFiles.do_GET
                respond(self)

            def do_POST(self):
                server.headers.append(self.headers)
                server.posts.append(
                    json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                )
                (server.replies.pop(0) if server.replies else answer(200))(self)

        self.folder = folder
        self.origin = stack.enter_context(serving(folder, Handler))
        stack.callback(self.ending.set)


def answer(status, body=b"", **headers):
    def respond(handler):
        handler.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body)

    return respond


def everywhere(respond):
    """Plant one answer at every address."""
    return type("All", (), {"__getitem__": lambda *_: respond})()


def audit(project, server, *options, url=f"{ORIGIN}/"):
    return project.findings("audit", "--url", url, "--via", server.origin, *options)


def audit_any(project, server, url, *options):
    result = project.tool("audit", url, "--via", server.origin, "--json", *options, code=None)
    verdict = json.loads(result.out)
    assert result.code == (0 if verdict["ok"] else 1)
    return verdict


def found(verdict, kind):
    return [each["page"] or each["file"] for each in verdict["findings"] if each["kind"] == kind]


def deployed(server, path=CHILD):
    return (server.folder / path[1:]).read_bytes()


def urlset(*entries, namespaces=""):
    """Another tool's sitemap. An entry is a path, or a whole element's content."""
    inner = (each if "<" in each else f"<loc>{ORIGIN}{each}</loc>" for each in entries)
    body = "".join(f"<url>{each}</url>" for each in inner)
    return (
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" {namespaces}>{body}</urlset>'
    )
