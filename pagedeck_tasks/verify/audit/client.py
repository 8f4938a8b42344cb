"""Requests to one host: bounded in number, time and size, and tried again where that may help."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from tempfile import SpooledTemporaryFile
from threading import Timer
from typing import IO

import httpx

from pagedeck_tasks import limits
from pagedeck_tasks.urls import resolve
from pagedeck_tasks.verify.audit.budget import Budget, Spent
from pagedeck_tasks.verify.audit.options import Options
from pagedeck_tasks.version import __version__

_WORTH_A_RETRY = (408, 429, 500, 502, 503, 504)
_FIRST_PAUSE = 0.25
_MOST_REDIRECTS = 5
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass
class Answer:
    url: str
    status: int = 0
    """0 if there was none."""
    trouble: str = ""
    """Why there is no whole answer."""
    headers: httpx.Headers = field(default_factory=httpx.Headers)
    canonical: str = ""
    """From the `Link` header."""
    body: IO[bytes] = field(default_factory=lambda: SpooledTemporaryFile(limits.MIB))  # noqa: SIM115
    """As it came, so perhaps in gzip, and at most one byte longer than was asked."""
    retried: str = ""
    """What went wrong before this."""
    redirected_to: str = ""

    @property
    def problem(self) -> str:
        return self.trouble or ("" if self.status == 200 else f"status {self.status}")


class Client:
    def __init__(self, options: Options, budget: Budget) -> None:
        self._options = options
        self._budget = budget
        self._site = httpx.URL(options.origin)
        self._server = options.via or options.origin
        self._http = httpx.Client(
            headers={
                "Host": self._site.netloc.decode(),
                "User-Agent": f"pagedeck-tasks/{__version__}",
                "Accept-Encoding": "gzip",  # which we can unpack within a cap
            },
            # A proxy from the environment cannot reach a preview server on this machine.
            trust_env=not options.via and self._site.host not in _LOOPBACK,
        )
        self._pool = ThreadPoolExecutor(options.concurrency)
        # Time-outs count from the last byte, so a server that drips would outlast them.
        self._alarm = Timer(options.max_seconds, self._http.close)
        self._alarm.start()

    def close(self) -> None:
        self._alarm.cancel()
        self._budget.end()
        self._http.close()
        self._pool.shutdown(cancel_futures=True)

    def get_all(self, urls: Iterable[str], most: int, follow: bool) -> Iterator[Answer]:
        """Answers in order, fetched a few ahead. They end early if the budget does."""
        get: Callable[[str, int], Answer] = self._following if follow else self._retrying
        pending: deque[Future[Answer]] = deque()
        with suppress(Spent):
            for url in urls:
                pending.append(self._pool.submit(get, url, most))
                if len(pending) > self._options.concurrency:
                    yield self._next(pending)
            while pending:
                yield self._next(pending)

    def _next(self, pending: deque[Future[Answer]]) -> Answer:
        self._budget.remaining()
        return pending.popleft().result()

    def _following(self, url: str, most: int) -> Answer:
        """Follow redirects for as long as they stay on the host."""
        answer = self._retrying(url, most)
        for _ in range(_MOST_REDIRECTS):
            target = answer.redirected_to
            if answer.status == 200 or not target.startswith(f"{self._options.origin}/"):
                break
            answer = self._retrying(target, most)
            answer.url, answer.redirected_to = url, answer.redirected_to or target
        return answer

    def _retrying(self, url: str, most: int) -> Answer:
        answer = self._get(url, most)
        for attempt in range(self._options.retries + 1):
            if not answer.trouble and answer.status not in _WORTH_A_RETRY:
                break
            pause = _retry_after(answer.headers.get("Retry-After", ""))
            self._budget.hold_back(pause, f"{url} gave {answer.problem}")
            if attempt < self._options.retries:
                self._budget.wait(_FIRST_PAUSE * 2**attempt)
                answer.body.close()
                earlier, answer = answer.problem, self._get(url, most)
                answer.retried = earlier
        return answer

    def _get(self, url: str, most: int) -> Answer:
        if not url.startswith(f"{self._options.origin}/"):
            raise AssertionError(f"{url} is not on the audited host")
        self._budget.take_request()
        answer = Answer(url)
        try:
            with self._http.stream(
                "GET",
                self._server + url.removeprefix(self._options.origin),
                timeout=min(self._options.timeout, self._budget.remaining()),
                extensions={"sni_hostname": self._site.host},
            ) as response:
                self._receive(response, answer, most)
        except (httpx.HTTPError, httpx.InvalidURL, RuntimeError, OSError) as error:
            self._budget.remaining()  # if that is the cause, it is no fault of the server
            stalled = isinstance(error, httpx.TimeoutException)
            answer.trouble = "timed out" if stalled else str(error) or type(error).__name__
        answer.body.seek(0)
        return answer

    def _receive(self, response: httpx.Response, answer: Answer, most: int) -> None:
        answer.status, answer.headers = response.status_code, response.headers
        answer.canonical = response.links.get("canonical", {}).get("url", "")
        if response.has_redirect_location:
            location = response.headers["Location"]
            answer.redirected_to = resolve(location, answer.url) or repr(location)
        for chunk in response.iter_raw() if response.status_code == 200 else ():
            self._budget.remaining()
            answer.body.write(chunk[: most + 1 - answer.body.tell()])
            if answer.body.tell() > most:
                break


def _retry_after(header: str) -> float:
    """In seconds, from either of its forms."""
    if header.strip().isdecimal():
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return 0
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
