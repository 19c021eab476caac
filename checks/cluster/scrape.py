"""Reads the exporter's page."""

import http.client
import re

Lines = dict[str, list[tuple[dict[str, str], float]]]


def page(port: int, path: str = "/metrics") -> str:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("GET", path)
        return connection.getresponse().read().decode()
    finally:
        connection.close()


def scrape(port: int) -> Lines:
    """The labels and the value of each line, by its metric's name."""
    lines: Lines = {}
    for name, labels, value in re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", page(port), re.MULTILINE):
        pairs = dict(re.findall(r'(\w+)="([^"]*)"', labels))
        lines.setdefault(name, []).append((pairs, float(value)))
    return lines


def port_in(announcement: str) -> int:
    return int(re.findall(r":(\d+)/metrics", announcement)[0])
