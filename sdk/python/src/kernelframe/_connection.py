"""How to reach the replicas: addresses, TLS, the token and gRPC's settings."""

import ipaddress
import itertools
import os
import re
import secrets
import ssl
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from weakref import WeakSet

import grpc

Pem = bytes | str | os.PathLike[str]
PRIVATE = "this process's frame-server"
"""The target of a client that has no address."""
MAX_RESPONSE = 64 << 20  # bytes. A server with its default limits sends about 9 MiB at most

_GRPCIO_SETTINGS = (
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.max_receive_message_length", MAX_RESPONSE),
    ("grpc.keepalive_time_ms", 15_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_reconnect_backoff_ms", 1_000),  # its own grows to two minutes, for which a new server would go unused
)


@dataclass(frozen=True, kw_only=True)
class TLS:
    """Each is a PEM file's path, or its bytes. With no `ca`, the system's roots are trusted."""

    ca: Pem | None = None
    cert: Pem | None = None
    key: Pem | None = field(default=None, repr=False)
    server_name: str | None = None
    """The name that the server's certificate must have, if not the address's."""

    def __post_init__(self) -> None:
        if (self.cert is None) != (self.key is None):
            raise ValueError("TLS needs both cert and key, or neither")


class Replica(NamedTuple):
    target: str
    ip: str | None


class Connection:
    """Checked settings, from which channels are made when they are first needed."""

    def __init__(self, addr: str | None, tls: TLS | None, token: str | None, plaintext_token: bool) -> None:
        if addr is None and (tls is not None or token is not None):
            raise ValueError("tls and token are for a shared service: give its address too")
        self.addr = addr = PRIVATE if addr is None else addr
        self.targets = [each.strip() for each in re.sub("^ipv[46]:", "", addr).split(",")]
        self.turns = itertools.count(secrets.randbelow(1 << 16))  # random, or short processes would favour one replica
        self.links = WeakSet[Any]()
        self.is_closed = False
        if any(not target or target.startswith(("http://", "https://")) for target in self.targets):
            raise ValueError(f"the address {addr!r} is not host:port, or a list of those")
        self.tls: Any = None  # with the bytes of each file
        if tls is not None:
            self.tls = replace(tls, ca=_read("ca", tls.ca), cert=_read("cert", tls.cert), key=_read("key", tls.key))
        self.metadata: tuple[tuple[str, str], ...] = ()
        if token is not None:
            token = token.removeprefix("\ufeff").strip()
            if not re.fullmatch("[!-~]+", token):
                raise ValueError("the token must be made of visible ASCII characters")
            if tls is None and not plaintext_token and not all(map(_is_local, self.targets)):
                raise ValueError("the token would leave this machine unencrypted: set tls, or plaintext_token=True")
            self.metadata = (("authorization", f"Bearer {token}"),)

    def tls_context(self) -> ssl.SSLContext | None:
        if (tls := self.tls) is None:
            return None
        context = ssl.create_default_context(cadata=tls.ca.decode("ascii", "ignore") if tls.ca else None)
        context.set_alpn_protocols(["h2"])
        if tls.cert and tls.key:
            with ExitStack() as stack:
                context.load_cert_chain(_as_file(tls.cert, stack), _as_file(tls.key, stack), password="")
        return context

    def grpcio_channel(self, target: str) -> grpc.Channel:
        if (tls := self.tls) is None:
            return grpc.insecure_channel(target, _GRPCIO_SETTINGS)
        name = [("grpc.ssl_target_name_override", tls.server_name)] if tls.server_name else []
        credentials = grpc.ssl_channel_credentials(tls.ca, tls.key, tls.cert)
        return grpc.secure_channel(target, credentials, [*_GRPCIO_SETTINGS, *name])


def host_and_port(target: str) -> tuple[str, int]:
    address = urlsplit(f"//{target.removeprefix('dns:///')}")
    return address.hostname or "", address.port or 443


def _as_file(pem: bytes, stack: ExitStack) -> str:
    """ssl reads a key only from a file. Where there are pipes with names, one keeps it off the disk."""
    if sys.platform == "win32":
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "pem")
        path.write_bytes(pem)
        return str(path)
    reader, writer = os.pipe()
    stack.callback(os.close, reader)
    with open(writer, "wb", buffering=0) as pipe:
        os.set_blocking(writer, False)
        pipe.write(pem)
    return f"/dev/fd/{reader}"


def _read(name: str, pem: Pem | None) -> bytes | None:
    if pem is None:
        return None
    if isinstance(pem, str) and "-----BEGIN" in pem:  # as a path it would be quoted in an error
        pem = pem.encode()
    data = pem if isinstance(pem, bytes) else Path(pem).read_bytes()
    if b"-----BEGIN" not in data:
        raise ValueError(f"the TLS {name} is not in PEM form")
    return data.removeprefix(b"\xef\xbb\xbf")


def needs_grpcio(target: str, *, may_proxy: bool) -> bool:
    """For a scheme of gRPC's own, such as xds, or to go through a proxy."""
    is_plain = re.fullmatch(r"unix:.*|(dns:///)?([\w.-]+|\[.+\])(:\d+)?", target)
    has_proxy = any(os.environ.get(name) for name in ("grpc_proxy", "https_proxy", "http_proxy"))
    return not is_plain or (may_proxy and has_proxy and not _is_local(target))


def _is_local(target: str) -> bool:
    if target.startswith("unix:"):
        return True
    host = target.removeprefix("dns:///").rpartition(":")[0].strip("[]")
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
