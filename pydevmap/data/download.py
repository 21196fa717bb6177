"""Download from one server, patiently."""

import http.client
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import TypeVar

from pydevmap.errors import PydevmapError

Content = TypeVar("Content")
MAX_FILE_BYTES = 16 << 20

_TIMEOUT_SECONDS = 30
_ATTEMPTS = 6
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 120
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def whole_body(response: http.client.HTTPResponse) -> bytes:
    content = response.read(MAX_FILE_BYTES)
    if len(content) < MAX_FILE_BYTES and getattr(response, "length", None):
        raise http.client.IncompleteRead(content, response.length)
    return content


def _asked_pause(error: Exception) -> float:
    """Read Retry-After, which is a number of seconds or a date."""
    asked = (
        error.headers.get("Retry-After", "") if isinstance(error, urllib.error.HTTPError) else ""
    )
    if asked.strip().isdecimal():
        return float(asked)
    with suppress(ValueError):
        return parsedate_to_datetime(asked).timestamp() - time.time()
    return 0


def _may_pass(error: Exception) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code in _PASSING or error.code >= HTTPStatus.INTERNAL_SERVER_ERROR
    cause = error.reason if isinstance(error, urllib.error.URLError) else error
    return isinstance(cause, ConnectionError | TimeoutError | http.client.HTTPException)


class Downloader:
    """Tries again after a passing fault. A pause holds back all the threads that share it."""

    def __init__(self) -> None:
        self._resume_at = 0.0

    def get(self, url: str, read: Callable[[http.client.HTTPResponse], Content]) -> Content:
        attempt = 0
        while True:
            while (pause := self._resume_at - time.monotonic()) > 0:
                time.sleep(pause)
            try:
                with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                    return read(response)
            except (OSError, ValueError, http.client.HTTPException) as error:
                pause = max(_asked_pause(error), _FIRST_PAUSE_SECONDS * 2**attempt)
                attempt += 1
                if attempt == _ATTEMPTS or pause > _LONGEST_PAUSE_SECONDS or not _may_pass(error):
                    cause = error.reason if isinstance(error, urllib.error.URLError) else error
                    when = f"in {pause:.0f} s" if pause > _LONGEST_PAUSE_SECONDS else "later"
                    advice = f"; run this again {when}, and it resumes" * _may_pass(error)
                    raise PydevmapError(f"{url}: cannot download: {cause}{advice}") from error
                self._resume_at = max(self._resume_at, time.monotonic() + pause)
