"""Creates an HTTP client for one server, with the environment's certificates and proxy."""

import ipaddress
import os
import ssl
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.request import getproxies, proxy_bypass

import httpx

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError


def client_for(server: str, may_use_proxy: bool) -> httpx.Client:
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
        raise InputError(Diagnostic(place, "names a proxy that cannot be used", remedy)) from None


def _certificates() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context(trust_env=True)
    except OSError as error:
        problem = f"{os.environ.get('SSL_CERT_FILE', '')!r} cannot be read: {error.strerror}"
        remedy = "Name a file of certificates in PEM, or unset it."
        raise InputError(Diagnostic("SSL_CERT_FILE", problem, remedy)) from None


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
