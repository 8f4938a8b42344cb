"""Sends requests to one host, within limits, and retries those that may succeed later."""

import ipaddress
import os
import re
import ssl
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from secrets import token_hex
from tempfile import SpooledTemporaryFile
from threading import Event, Lock, Timer
from typing import IO
from urllib.request import getproxies, proxy_bypass

import httpx

from pagedeck_tasks.base.diagnostics import InputError
from pagedeck_tasks.base.urls import exact_url, resolve
from pagedeck_tasks.network.bodies import Body, Opener, is_html, unpack
from pagedeck_tasks.network.options import Options, secret_headers
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.protocol.robots import READ_BYTES
from pagedeck_tasks.version import __version__


class BudgetExhausted(Exception):
    """The audit must stop."""


class Budget:
    def __init__(self, requests: int, seconds: float) -> None:
        self.requests = requests
        self.seconds = seconds
        self.used = 0
        self.stop_reason: str | None = None
        self.held_by = ""
        """Describes a `Retry-After` that was longer than the time left."""
        self._start = self._resume = time.monotonic()
        self._lock = Lock()
        self._over = Event()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def remaining(self) -> float:
        """Return the seconds that are left, or raise `BudgetExhausted` if there are none."""
        left = self.seconds - self.elapsed
        if left <= 0 or self._over.is_set():
            raise self._stop("seconds")
        return left

    def take_request(self) -> None:
        """Wait out any pause that the server asked for, and count one request."""
        while (pause := self._resume - time.monotonic()) > 0:
            self.wait(pause)
        self.remaining()
        with self._lock:
            if self.used >= self.requests:
                raise self._stop("requests")
            self.used += 1

    def hold_back(self, seconds: float, cause: str) -> None:
        """Pause every thread: `Retry-After` applies to the whole server, not to one file."""
        with self._lock:
            if seconds >= max(self.seconds - self.elapsed, 1):
                self.held_by = f": {cause}, and asked for a pause of {seconds:,.0f} seconds"
            self._resume = max(self._resume, time.monotonic() + seconds)

    def wait(self, seconds: float) -> None:
        if seconds >= self.remaining() or self._over.wait(seconds):
            raise self._stop("seconds")

    def end(self) -> None:
        self._over.set()

    def _stop(self, reason: str) -> BudgetExhausted:
        self.stop_reason = self.stop_reason or reason
        return BudgetExhausted()


def _client_for(server: str, may_use_proxy: bool) -> httpx.Client:
    url = httpx.URL(server)
    proxy = _proxy(url) if may_use_proxy else None
    # A crawler keeps no cookies, so a page must not see its own again.
    cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    verify = _certificates() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx.Client(cookies=cookies, verify=verify, proxy=proxy, trust_env=False)
    except (ImportError, ValueError, httpx.InvalidURL):
        # The proxy's address may hold a password, so it is not repeated.
        remedy = "Name an http:// proxy there, unset it, or for SOCKS install httpx[socks]."
        place = f"{url.scheme.upper()}_PROXY or ALL_PROXY"
        raise InputError(place, "names a proxy that cannot be used", remedy) from None


def _certificates() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context(trust_env=True)
    except OSError as error:
        problem = f"{os.environ.get('SSL_CERT_FILE', '')!r} cannot be read: {error.strerror}"
        remedy = "Name a file of certificates in PEM, or unset it."
        raise InputError("SSL_CERT_FILE", problem, remedy) from None


def _proxy(url: httpx.URL) -> str | None:
    """Return the proxy for a URL, if any. A proxy cannot reach a loopback address."""
    if _is_loopback(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


_WORTH_A_RETRY = (408, 429, 500, 502, 503, 504)
_FIRST_PAUSE = 0.25
_THROTTLED_PAUSE = 5.0
"""A 429 without `Retry-After` is tried again after this many seconds, and then twice as many."""
_MOST_REDIRECTS = 5
_CACHE_BUSTER = "pagedeck"


@dataclass
class Answer:
    url: str
    status: int = 0
    transport_error: str = ""
    headers: httpx.Headers = field(default_factory=httpx.Headers)
    charset: str | None = None
    body: IO[bytes] = field(default_factory=lambda: SpooledTemporaryFile(limits.MIB))  # noqa: SIM115
    """The raw body, possibly in gzip. It is at most one byte longer than the requested limit."""
    retried: str = ""
    """What went wrong on the previous attempt."""
    redirected_to: str = ""

    @property
    def problem(self) -> str:
        return self.transport_error or ("" if self.status == 200 else f"status {self.status}")

    @property
    def is_html(self) -> bool:
        """Whether the body is HTML. Content-Type is not used: hosts send HTML's for any name."""
        return self.status == 200 and is_html(self._unpacked())

    @property
    def title(self) -> str | None:
        """The title of the page, or None if no page was served."""
        from selectolax.lexbor import LexborHTMLParser

        if self.problem:
            return None
        page = LexborHTMLParser(self._unpacked(), encoding=True)
        title = page.css_first("title")
        return title.text().strip() if title else ""

    def _unpacked(self) -> bytes:
        """Return the start of the body, or nothing if it is damaged. It can be read again."""
        try:
            return unpack(self.body, limits.FILE_BYTES)[-1]
        except UnreadableFile:
            return b""
        finally:
            self.body.seek(0)

    @contextmanager
    def opened(self) -> Iterator[Body]:
        with self.body:
            if self.redirected_to and self.status != 200:
                raise UnreadableFile(Kind.REDIRECT, f"to {self.redirected_to}, which was not read")
            if self.status in (404, 410):
                raise UnreadableFile(Kind.MISSING, self.problem)
            if self.problem:
                cut = self.status == 200 and self.transport_error != "timed out"
                raise UnreadableFile(Kind.CUT_SHORT if cut else Kind.UNREADABLE, self.problem)
            yield Body(self.body, self.redirected_to, self.retried)


class Server:
    def __init__(self, origin: str, options: Options, budget: Budget) -> None:
        self.base_url = origin
        self._options, self._budget = options, budget
        self._server = options.via or origin
        self._tls_name = httpx.URL(origin).host
        self._http = _client_for(self._server, may_use_proxy=not options.via)
        self._http.headers["Host"] = httpx.URL(origin).netloc.decode()
        self._http.headers["User-Agent"] = f"pagedeck-tasks/{__version__}"
        # gzip is the one encoding that we can unpack within a cap.
        self._http.headers["Accept-Encoding"] = "gzip"
        headers = [*(secret_headers() if origin in options.own else ()), *options.headers]
        headers += [("Cache-Control", b"no-cache")] if options.is_uncached else []
        self._http.headers.update([(name.encode(), value) for name, value in headers])
        self._pool = ThreadPoolExecutor(options.concurrency)
        # Timeouts count from the last byte, so a server that sends slowly would never time out.
        self._alarm = Timer(max(budget.seconds - budget.elapsed, 0), self._http.close)
        self._alarm.start()

    def close(self) -> None:
        self._alarm.cancel()
        self._http.close()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def open_all(self, urls: list[str]) -> Iterator[Opener]:
        return (answer.opened for answer in self.get_all(urls, limits.FILE_BYTES, follow=True))

    def name_of(self, url: str) -> str:
        return url

    def robots(self) -> bytes | None:
        """Return robots.txt, or None if the budget is spent. This may raise `UnreadableFile`."""
        for answer in self.get_all([f"{self.base_url}/robots.txt"], READ_BYTES, follow=True):
            # A crawler treats a 4xx status as "no rules", and a server error as "disallow all".
            if 200 < answer.status < 300 or (400 <= answer.status < 500 and answer.status != 429):
                return b""
            with answer.opened() as body:
                return unpack(body.stream, READ_BYTES)[-1]
        return None

    def get_all(self, urls: Iterable[str], most: int, follow: bool) -> Iterator[Answer]:
        """Yield answers in order, fetched a few ahead. They end early if the budget does."""
        get: Callable[[str, int], Answer] = self._following if follow else self._retrying
        pending: deque[Future[Answer]] = deque()
        with suppress(BudgetExhausted):
            for url in urls:
                pending.append(self._pool.submit(get, url, most))
                if len(pending) > self._options.concurrency:
                    yield self._next(pending)
            while pending:
                yield self._next(pending)

    def is_missing(self, answer: Answer, base_url: str) -> bool:
        """Check whether an answer means that there is no such file, on a host that works.

        S3 answers 403 for a missing file, and Cloudflare Pages its home page. So a file is also
        missing if a made-up name gets the same answer, and the site itself is served.
        """
        if answer.status in (404, 410) and not answer.transport_error:
            return True
        if not self.answers_all_alike(answer, base_url):
            return False
        for url in (f"{base_url}/", f"{base_url}/index.html", f"{self.base_url}/robots.txt"):
            page = self._get(url)
            # A login sends every address to one page.
            is_login = page and page.redirected_to and _target(page) == _target(answer)
            if page and not (page.problem or is_login):
                return True
        return False

    def answers_all_alike(self, answer: Answer, base_url: str) -> bool:
        """Check whether an answer without the file is the one that a made-up name gets too."""
        is_file = answer.status == 200 and not answer.is_html
        if is_file or answer.transport_error or answer.status in _WORTH_A_RETRY:
            return False
        other = self._get(f"{base_url}/{token_hex(12)}.xml")
        return bool(other and (other.problem, other.is_html) == (answer.problem, answer.is_html))

    def post(self, url: str, json: bytes) -> Answer:
        """Send a POST request, with retries. This may raise `BudgetExhausted`."""
        return self._retrying(url, 0, json)

    def _get(self, url: str) -> Answer | None:
        return next(self.get_all([url], limits.MIB, follow=True), None)

    def _next(self, pending: deque[Future[Answer]]) -> Answer:
        self._budget.remaining()
        return pending.popleft().result()

    def _following(self, url: str, most: int) -> Answer:
        """Follow redirects for as long as they stay on the host."""
        answer = self._retrying(url, most)
        for _ in range(_MOST_REDIRECTS):
            target = answer.redirected_to
            if answer.status == 200 or not target.startswith(f"{self.base_url}/"):
                break
            answer = self._retrying(target, most)
            answer.url, answer.redirected_to = url, answer.redirected_to or target
        return answer

    def _retrying(self, url: str, most: int, json: bytes | None = None) -> Answer:
        answer = self._ask(url, most, json)
        for attempt in range(self._options.retries + 1):
            if not answer.transport_error and answer.status not in _WORTH_A_RETRY:
                break
            pause = _retry_after(answer.headers.get("Retry-After", ""))
            self._budget.hold_back(pause, f"{url} gave {answer.problem}")
            if attempt < self._options.retries:
                is_throttled = answer.status == 429 and pause <= 0
                self._budget.wait((_THROTTLED_PAUSE if is_throttled else _FIRST_PAUSE) * 2**attempt)
                answer.body.close()
                earlier, answer = answer.problem, self._ask(url, most, json)
                answer.retried = earlier
        return answer

    def _ask(self, url: str, most: int, json: bytes | None) -> Answer:
        if not url.startswith(f"{self.base_url}/"):
            raise AssertionError(f"{url} is not on {self.base_url}")
        self._budget.take_request()
        answer, tls_name = Answer(url), self._tls_name
        try:
            with self._http.stream(
                "GET" if json is None else "POST",
                self._server + url.removeprefix(self.base_url) + self._cache_buster(url),
                content=json,
                headers={"Content-Type": "application/json; charset=utf-8"} if json else None,
                timeout=min(self._options.timeout, self._budget.remaining()),
                extensions={"sni_hostname": tls_name},
            ) as response:
                self._receive(response, answer, most)
        except (httpx.HTTPError, httpx.InvalidURL, RuntimeError, OSError) as error:
            # If the time has run out, that is the cause and the server is not at fault.
            self._budget.remaining()
            # A preview server has a certificate for the site's name, or else for its own.
            if "mismatch" in str(error) and tls_name != (own := httpx.URL(self._server).host):
                self._tls_name = own
                return self._ask(url, most, json)
            stalled = isinstance(error, httpx.TimeoutException)
            answer.transport_error = "timed out" if stalled else str(error) or type(error).__name__
        answer.body.seek(0)
        return answer

    def _cache_buster(self, url: str) -> str:
        """Many caches ignore a request's `no-cache`, but take a new query for another file."""
        is_wanted = self._options.is_uncached and url.endswith((".json", ".xml"))
        return f"?{_CACHE_BUSTER}={token_hex(8)}" if is_wanted and "?" not in url else ""

    def _receive(self, response: httpx.Response, answer: Answer, most: int) -> None:
        answer.status, answer.headers = response.status_code, response.headers
        answer.charset = response.charset_encoding
        if response.has_redirect_location:
            target = re.sub(rf"\?{_CACHE_BUSTER}=\w+$", "", response.headers["Location"])
            answer.redirected_to = resolve(target, answer.url, exact_url) or repr(target)
        if response.status_code == 200:
            for chunk in response.iter_raw():
                self._budget.remaining()
                answer.body.write(chunk[: most + 1 - answer.body.tell()])
                if answer.body.tell() > most:
                    break


def _target(answer: Answer) -> str:
    return answer.redirected_to.partition("?")[0]


def _retry_after(header: str) -> float:
    """Return the pause in seconds, from either form of the header."""
    if header.strip().isdecimal():
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return 0
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()


class Servers:
    """The hosts that one command reads, under one budget."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.budget = Budget(options.max_requests, options.max_seconds)
        self._open: dict[str, Server] = {}

    def __getitem__(self, origin: str) -> Server:
        if origin not in self._open:
            self._open[origin] = Server(origin, self.options, self.budget)
        return self._open[origin]

    def close(self) -> None:
        self.budget.end()
        for server in self._open.values():
            server.close()
