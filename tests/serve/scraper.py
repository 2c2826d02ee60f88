"""Asks the collector's server, and reads its answers."""

import re
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from telemetry.exporters.prometheus.text import exposition

LAUNCHES = "gputap_kernel_launches_total"


def listening(gputap, *flags, address="0", **options):
    """A collector, with its `url`."""
    collector = gputap.start("collect", "--listen", address, *flags, **options)
    collector.url = re.search(r"(\S+)/metrics", collector.stderr.readline())[1]
    return collector


def fetch(url, method="GET", **headers):
    """The response, with its `body`."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    request = Request(url, method=method, headers=headers)
    try:
        response = build_opener(ProxyHandler({})).open(request, timeout=20)
    except HTTPError as error:
        response = error
    with response:
        response.body = response.read()
    return response


def scrape(collector):
    return fetch(f"{collector.url}/metrics").body.decode()


def text_of(sources, openmetrics=False):
    return "".join(exposition(sources, openmetrics=openmetrics))


def values(text, name, label="gputap_kernel_name"):
    """One metric's values, by one of its labels."""
    found = {}
    for labels, value in re.findall(rf"(?m)^{name}{{(.*)}} (\S+)$", text):
        key = dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)).get(label)
        assert key not in found, f"{name} has {key} twice"
        found[key] = float(value)
    return found
