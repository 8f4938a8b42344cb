"""Sends requests to one host, within limits, and retries those that may succeed later."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from secrets import token_hex
from tempfile import SpooledTemporaryFile
from threading import Timer
from typing import IO
from urllib.parse import urljoin

import httpx

from pagedeck_tasks.base.urls import exact_url
from pagedeck_tasks.network.bodies import Body, Opener, is_html, unpack
from pagedeck_tasks.network.budget import Budget, BudgetExhausted
from pagedeck_tasks.network.connection import client_for
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.errors import UnreadableFile
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.protocol.robots import READ_BYTES
from pagedeck_tasks.version import __version__

_WORTH_A_RETRY = (408, 429, 500, 502, 503, 504)
_FIRST_PAUSE = 0.25
_THROTTLED_PAUSE = 5.0
"""A 429 without `Retry-After` is tried again after this many seconds, and then twice as many."""
_MOST_REDIRECTS = 5
_PLACEHOLDER = re.compile(
    rb"<(?:title|h1)[^>]{0,200}>[^<]{0,200}?(?:maintenance|wartung|mantenimiento|manuten|onderhoud"
    rb"|unavailable|offline|back soon|right back|just a moment|attention required|access denied"
    rb"|suspended|\b(?:log|sign)[ -]?in\b|password)",
    re.IGNORECASE,
)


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
        return self.status == 200 and is_html(self._unpacked(limits.FILE_BYTES))

    @property
    def is_placeholder(self) -> bool:
        """Whether it is a page of the kind that a host shows in place of the whole site."""
        return bool(_PLACEHOLDER.search(self._unpacked(limits.MIB)))

    def _unpacked(self, most: int) -> bytes:
        """Return the start of the body, or nothing if it is damaged. It can be read again."""
        try:
            return unpack(self.body, most)[-1]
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
        self._http = client_for(self._server, may_use_proxy=not options.via)
        self._http.headers.update(
            {
                "Host": httpx.URL(origin).netloc.decode(),
                "User-Agent": f"pagedeck-tasks/{__version__}",
                # gzip is the one encoding that we can unpack within a cap.
                "Accept-Encoding": "gzip",
            }
        )
        self._http.headers.update([(name.encode(), value) for name, value in options.headers])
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
        if answer.transport_error or answer.status in _WORTH_A_RETRY:
            return False
        if answer.status in (404, 410):
            return True
        if answer.status == 200 and not answer.is_html:
            return False
        made_up = self._get(f"{base_url}/{token_hex(12)}.xml")
        if not made_up or (made_up.problem, made_up.is_html) != (answer.problem, answer.is_html):
            return False
        for url in (f"{base_url}/", f"{base_url}/index.html", f"{self.base_url}/robots.txt"):
            page = self._get(url)
            # A login sends every address to one page.
            is_login = (
                page
                and page.redirected_to
                and _redirect_without_query(page) == _redirect_without_query(made_up)
            )
            if page and not (page.problem or is_login or page.is_placeholder):
                return True
        return False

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
                self._server + url.removeprefix(self.base_url),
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

    def _receive(self, response: httpx.Response, answer: Answer, most: int) -> None:
        answer.status, answer.headers = response.status_code, response.headers
        answer.charset = response.charset_encoding
        if response.has_redirect_location:
            answer.redirected_to = resolve_exactly(response.headers["Location"], answer.url)
        if response.status_code == 200:
            for chunk in response.iter_raw():
                self._budget.remaining()
                answer.body.write(chunk[: most + 1 - answer.body.tell()])
                if answer.body.tell() > most:
                    break


def _redirect_without_query(answer: Answer) -> str:
    return answer.redirected_to.partition("?")[0]


def resolve_exactly(href: str, url: str) -> str:
    try:
        return exact_url(href) or exact_url(urljoin(url, href)) or repr(href)
    except ValueError:
        return repr(href)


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
