"""Every test runs with an empty home, no credentials, and no network beyond loopback."""

import ipaddress
import os
import signal
import socket
from pathlib import Path

import pytest

# Test processes run side by side, where BLAS threads would only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A shell's background jobs ignore Ctrl-C, and the tests that send it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

_SETTINGS = ("HYBRIDSDK_", "QISKIT_IBM_", "DWAVE_", "QCS_", "XDG_")


def _require_loopback(host):
    if host not in (None, "", "localhost"):
        try:
            allowed = ipaddress.ip_address(host).is_loopback
        except ValueError:
            allowed = False
        if not allowed:
            raise OSError(f"tests may not reach {host}")


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, tmp_path_factory):
    if request.node.get_closest_marker("live"):
        return
    for name in list(os.environ):
        if name.startswith(_SETTINGS) and name != "HYBRIDSDK_TEST_DATA":
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home)

    connect, getaddrinfo = socket.socket.connect, socket.getaddrinfo

    def guarded_connect(self, address):
        if self.family in (socket.AF_INET, socket.AF_INET6):
            _require_loopback(address[0])
        return connect(self, address)

    def guarded_getaddrinfo(host, *args, **kwargs):
        _require_loopback(host)
        return getaddrinfo(host, *args, **kwargs)

    monkeypatch.setattr(socket.socket, "connect", guarded_connect)
    monkeypatch.setattr(socket, "getaddrinfo", guarded_getaddrinfo)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not ours to ship."""
    folder = os.environ.get("HYBRIDSDK_TEST_DATA")
    if not folder:
        pytest.skip("set HYBRIDSDK_TEST_DATA to a folder with banknote.csv and qubo/")
    return Path(folder)
