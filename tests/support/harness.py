"""Drives the real commands in a temporary folder."""

import csv
import gzip
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import tomllib
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat
from pathlib import Path

import pytest
import tomli_w
from lxml import etree

from pagedeck_tasks import Site
from pagedeck_tasks.base.diagnostics import InputError
from pagedeck_tasks.config.load import load_config
from pagedeck_tasks.pages.model import Extras

import forkserver

REPO = Path(__file__).parents[2]
DATA = REPO.parent / "shared" / "data"
BIN = Path(sys.executable).parent
FORKED = (BIN / "doit", BIN / "pagedeck-tasks") if hasattr(os, "fork") else ()
ORIGIN = "https://example.com"

DODO = """\
from pagedeck_tasks import DOIT_CONFIG, SitemapRules
{prelude}
sitemaps = SitemapRules("config/pagedeck.toml"{arguments})
"""


def need(thing, what):
    """Skip without something from outside. CI sets everything up, so there it is a failure."""
    if not thing:
        (pytest.fail if os.environ.get("PAGEDECK_FULL_TESTS") else pytest.skip)(f"needs {what}")
    return thing


def program(name):
    path = os.pathsep.join([str(BIN), os.environ["PATH"], "/usr/sbin"])
    return need(shutil.which(name, path=path), f"the program {name}")


def data(name):
    need((DATA / name).exists(), f"the outside data file {name}")
    return DATA / name


def seeds(number):
    """The seeds of a random history. The first is played with the installed programs."""
    others = range(1, int(os.environ.get("PAGEDECK_SEEDS", number)))
    return [pytest.param(0, marks=pytest.mark.fresh_process), *others]


class Result:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err
        self.text = out + err
        self.tasks = re.findall(r"^\.  (\S+)", out, re.MULTILINE)
        self.ran = _locales(self.tasks)
        self.failed = _locales(re.findall(r"^TaskFailed - taskid:(\S+)", out, re.MULTILINE))

    def says(self, *phrases):
        assert phrases and all(phrases), "an empty phrase is in any text"
        for phrase in phrases:
            assert phrase in self.text, self.text
        return self


def _locales(tasks):
    return {t.removeprefix("sitemap:") for t in tasks if t.startswith("sitemap:") and "@" not in t}


class Project:
    hash_seeds = None
    """The seed of each forked command, or None for fresh processes. `conftest.py` sets this."""

    def __init__(self, root):
        self.root = root
        self.config = {}
        self.dodo()

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def dodo(self, prelude="", arguments=""):
        self.write("dodo.py", DODO.format(prelude=prelude, arguments=arguments))
        return self

    def configure(self, locales=("en", "de"), sitemap=(), **build):
        """Write a whole config. A setting given as None is left out."""
        self.config = {
            "build": {
                "outDir": "site",
                "origin": ORIGIN,
                "routes": "config/routes.csv",
                "sitemap": None if sitemap is None else {"pattern": "suffix", **dict(sitemap)},
                **build,
            },
            "locales": deepcopy(locales) if isinstance(locales, dict) else {c: {} for c in locales},
        }
        return self.set({})

    def set(self, settings):
        """Change settings, given by their dotted names."""
        for name, value in settings.items():
            *tables, key = name.split(".")
            table = self.config
            for each in tables:
                table = table.setdefault(each, {})
            table[key] = value
        self.write("config/pagedeck.toml", tomli_w.dumps(_without_none(self.config)))
        return self

    def routes(self, *rows, columns="locale,path"):
        """Write the table. A row is a tuple, or its cells with spaces between."""
        with open(self.write("config/routes.csv", f"{columns}\n"), "a", encoding="utf-8") as file:
            cells = (row.split(" ") if isinstance(row, str) else row for row in rows)
            csv.writer(file, lineterminator="\n").writerows(cells)
        return self

    def html(self, *names):
        """Write built pages: plain ones by name, and others from a mapping of name to text."""
        for each in names:
            for name, text in (each if isinstance(each, dict) else {each: page()}).items():
                self.write(f"site/{name}", text)
        return self

    def site(self):
        """The site object, in this process. It writes nothing."""
        config, store = load_config(
            self / "config/pagedeck.toml", str(self.root), False, None, True
        )
        return Site(config, store, parallel=False)

    def listed(self):
        """What the next build would list, by path from the origin, with each entry's extras."""
        site = self.site()
        assert site.faults == []
        return {
            site.config.locales[code].url(path).removeprefix(ORIGIN): own.extras.get(path, Extras())
            for code, own in site.listings.items()
            for path in own.paths.values()
        }

    def refusal(self):
        """Why the config or a whole source cannot be read, in this process."""
        with pytest.raises(InputError) as caught:
            _ = self.site().listings
        return Result(None, "", str(caught.value))

    def faults(self):
        """The faults of single locales, in this process. `failed` has those locales."""
        site = self.site()
        result = Result(None, "", "\n".join(map(str, site.faults)))
        result.failed = {code for code, own in site.listings.items() if own.faults}
        return result

    def findings(self, *arguments, code=None):
        """What `doit check --json`, or the task in `arguments`, prints."""
        result = self.doit(*(arguments or ["check"]), "--json", code=code)
        verdict = json.loads(result.out)
        assert verdict["ok"] == (result.code == 0)
        return verdict

    def start(self, *command, env=(), **options):
        return subprocess.Popen(
            command,
            cwd=self.root,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | dict(env),
            start_new_session=True,
            **{"stdin": subprocess.DEVNULL, **options},
        )

    def run(self, *command, code=0, **options):
        """Run a command to its end. `code` is the exit status it must have, or None for any."""
        # Files rather than pipes, which a killed run's idle workers would hold open.
        with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
            if self.hash_seeds and command[0] in FORKED:
                seed = next(self.hash_seeds)
                status = forkserver.run(seed, command, self.root, out.name, err.name, **options)
            else:
                status = self._run_process(command, out.name, err.name, **options)
            result = Result(status, out.read(), err.read())
        assert "Traceback" not in result.text, result.text
        assert code is None or result.code == code, result.text
        return result

    def _run_process(self, command, out, err, **options):
        with open(out, "ab") as stdout, open(err, "ab") as stderr:
            process = self.start(*command, stdout=stdout, stderr=stderr, **options)
        try:
            return process.wait(timeout=300)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def doit(self, *arguments, **options):
        return self.run(BIN / "doit", *arguments, **options)

    def tool(self, *arguments, **options):
        return self.run(BIN / "pagedeck-tasks", *arguments, **options)

    def init(self, origin=ORIGIN, locales=None):
        """Run `pagedeck-tasks init` on `site`, and give the config that it wrote."""
        options = ["--pattern", "suffix", *(["--locales", locales] if locales else [])]
        self.printed = self.tool("init", "site", "--origin", origin, *options)
        self.config = tomllib.loads((self / "config/pagedeck.toml").read_text())
        return self.config

    def build(self, *arguments, **options):
        return self.doit("sitemap", *arguments, **options)

    def fail(self):
        """Build all that can be built, where something cannot."""
        return self.doit("--continue", "sitemap", code=2).says("not fit to deploy")

    def info(self, code, **options):
        return self.doit("info", f"sitemap:{code}", code=None, **options)

    def files(self, folder="site"):
        found = (path for path in sorted((self / folder).rglob("*")) if path.is_file())
        return {path.relative_to(self / folder).as_posix(): path.read_bytes() for path in found}

    def identities(self):
        """What changes when a file is written again, even with the same bytes."""
        stats = {name: (self / "site" / name).stat() for name in self.files()}
        return {name: (each.st_ino, each.st_mtime_ns) for name, each in stats.items()}

    def xml(self, name):
        content = (self / "site" / name).read_bytes()
        return etree.fromstring(gzip.decompress(content) if name.endswith(".gz") else content)

    def locs(self, name):
        return [loc.text for loc in self.xml(name).iter("{*}loc")]

    def children(self, index="sitemap.xml"):
        """The files that an index names, from the folder `site`."""
        base = self.config["build"].get("base") or ""
        names = (re.sub(f"https?://[^/]+{base}/", "", loc) for loc in self.locs(index))
        return [os.path.join(os.path.dirname(index), name) for name in names]

    def entries(self, index="sitemap.xml"):
        """Every listed URL of a tree, with its links by tag."""
        return {
            url.findtext("{*}loc"): {a.get("hreflang"): a.get("href") for a in url.iter("{*}link")}
            for name in self.children(index)
            for url in self.xml(name).iter("{*}url")
        }

    def paths(self, index="sitemap.xml"):
        return sorted(url.removeprefix(ORIGIN) for url in self.entries(index))

    def first_build(self):
        """The files that the same inputs give where nothing was ever built."""
        with tempfile.TemporaryDirectory() as folder:
            twin = Twin(Path(folder))
            shutil.copytree(self / "config", twin / "config")
            twin.build()
            return twin.files()

    def assert_as_first_build(self):
        assert self.files() == self.first_build()

    def assert_indexes_whole(self):
        for name, content in self.files().items():
            if b"<sitemapindex" in content and not name.endswith(".tmp"):
                for child in self.children(name):
                    assert self.xml(child).tag.endswith("urlset")


class Twin(Project):
    """A copy that gives the result to expect. It always forks, with a hash seed of its own."""

    hash_seeds = repeat(3)


def _without_none(table):
    kept = {key: value for key, value in table.items() if value is not None}
    return {k: _without_none(v) if isinstance(v, dict) else v for k, v in kept.items()}


def pages(codes, number, start=0):
    return [f"{code} /p{at}" for code in codes.split() for at in range(start, number)]


def page(head="", body="Text", title="Title", lang=""):
    start = f'<html lang="{lang}">' if lang else "<html>"
    head = f"<head><title>{title}</title>{head}</head>"
    return f"<!doctype html>\n{start}{head}<body>{body}</body></html>"


def json_ld(*nodes):
    return f'<script type="application/ld+json">{json.dumps(nodes)}</script>'


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


def alternates(**urls):
    return "".join(
        f'<link rel="alternate" hreflang="{tag}" href="{url}">' for tag, url in urls.items()
    )


NOINDEX = '<meta name="robots" content="noindex">'


def edit_in_secret(path):
    """Change a byte, and keep size and mtime."""
    before, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) * 2 // 3] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def assert_valid(project, names):
    """Against the protocol's schemas, which take no empty urlset."""
    schemas = {
        kind: etree.XMLSchema(etree.parse(data(f"schemas/{file}.xsd")))
        for kind, file in (("urlset", "urlset-media"), ("sitemapindex", "siteindex"))
    }
    roots = [root for root in map(project.xml, names) if len(root)]
    assert roots
    for root in roots:
        schemas[etree.QName(root).localname].assertValid(root)


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, handler=QuietFiles):
    """A loopback server for a folder; yields its origin."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        server.handle_error = lambda *_: None  # clients that hang up are part of the tests
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


# `user` counts only when the tests run as root, whose temporary folders no one else may read.
NGINX = """
daemon off; user root; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; absolute_redirect off;
    gzip on; gzip_types *; types {{ text/html html; text/xml xml; }}
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; return 421; }}
    server {{ listen 127.0.0.1:{port}; server_name example.com; root {root}; {rules} }}
    server {{ listen 127.0.0.1:{port}; server_name example.de; root {root}/example.de; }}
}}
"""


@contextmanager
def nginx(project, rules="", root="site"):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        project.write("nginx.conf", NGINX.format(port=port, rules=rules, root=root))
        # nginx takes over the sockets named in NGINX, so no other process can get the port first.
        listener.setblocking(False)
        process = project.start(
            *(program("nginx"), "-p", project.root, "-c", "nginx.conf", "-e", "stderr"),
            env={"NGINX": f"{listener.fileno()};"},
            pass_fds=[listener.fileno()],
        )
    with process:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
