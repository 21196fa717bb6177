"""Download from one server, and try again after a fault that may pass."""

from collections.abc import Callable
from typing import TypeVar
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

from urllib3 import BaseHTTPResponse, PoolManager, ProxyManager, Retry, exceptions, make_headers
from urllib3.util import parse_url

from pydevmap.errors import PydevmapError

Content = TypeVar("Content")

_TIMEOUT_SECONDS = 30
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 120


class _Retry(Retry):
    def sleep_for_retry(self, response: BaseHTTPResponse) -> bool:
        if (pause := self.get_retry_after(response) or 0) > _LONGEST_PAUSE_SECONDS:
            raise exceptions.HTTPError(f"{response.reason}; run this again in {pause:.0f} s")
        return super().sleep_for_retry(response)


def _connections(url: str) -> PoolManager:
    """urllib3 does not read the proxy variables itself."""
    server = parse_url(url)
    proxy = getproxies().get(server.scheme or "")
    if not proxy or proxy_bypass(server.netloc or ""):
        return PoolManager()
    address = parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
    return ProxyManager(address.url, proxy_headers=login)


def download(url: str, read: Callable[[BaseHTTPResponse], Content]) -> Content:
    """Return what `read` makes of the response. It is called again if the body is cut short."""
    passing = {408, 429, *range(500, 600)}
    retry: Retry = _Retry(5, other=0, status_forcelist=passing, backoff_factor=_FIRST_PAUSE_SECONDS)
    try:
        while True:
            with _connections(url).request(
                "GET", url, retries=retry, timeout=_TIMEOUT_SECONDS, preload_content=False
            ) as response:
                if response.status != 200:
                    raise exceptions.HTTPError(response.reason)
                try:
                    return read(response)
                except (exceptions.ProtocolError, exceptions.ReadTimeoutError) as error:
                    retry = retry.increment("GET", url, error=error)
            retry.sleep()
    except exceptions.MaxRetryError as error:
        advice = "run this again later, and it resumes"
        raise PydevmapError(f"{url}: cannot download: {error.reason}; {advice}") from error
    except exceptions.HTTPError as error:
        raise PydevmapError(f"{url}: cannot download: {error}") from error
