"""How to reach the replicas: addresses, TLS, the token and gRPC's settings."""

import ipaddress
import itertools
import os
import random
import re
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Generic, NamedTuple, TypeVar

import grpc

from kernelframe import _fork

Pem = bytes | str | os.PathLike[str]
Channel = TypeVar("Channel")
PRIVATE = "this process's frame-server"
"""The target of a client that has no address."""

_grpc_pid: int | None = None  # of the process that first opened a channel

# Leave grpc.enable_retries on. With no retry policy it only repeats what no server has seen, and with it off gRPC's
# threads crash a forked child that inherits an open asyncio stream.
_SETTINGS = (
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", -1),  # the server's limits bound a frame
    ("grpc.keepalive_time_ms", 15_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # gRPC's own backoff grows to two minutes, for which a restarted server would go unused.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
)


@dataclass(frozen=True, kw_only=True)
class TLS:
    """Each is a PEM file's path, or its bytes. With no `ca`, gRPC's roots are trusted."""

    ca: Pem | None = None
    cert: Pem | None = None
    key: Pem | None = field(default=None, repr=False)
    server_name: str | None = None
    """The name that the server's certificate must have, if not the address's."""

    def __post_init__(self) -> None:
        if (self.cert is None) != (self.key is None):
            raise ValueError("TLS needs both cert and key, or neither")


class Pems(NamedTuple):
    ca: bytes | None
    key: bytes | None
    cert: bytes | None
    server_name: str | None


class Connection:
    """Checked settings, from which channels are made when they are first needed."""

    def __init__(self, addr: str | None, tls: TLS | None, token: str | None, plaintext_token: bool) -> None:
        if addr is None and (tls is not None or token is not None):
            raise ValueError("tls and token are for a shared service: give its address too")
        self.addr = addr = PRIVATE if addr is None else addr
        # A gRPC target such as ipv4:a,b has commas of its own.
        self.targets = [addr] if addr.startswith(("ipv4:", "ipv6:")) else [each.strip() for each in addr.split(",")]
        if any(not target or target.startswith(("http://", "https://")) for target in self.targets):
            raise ValueError(f"the address {addr!r} is not host:port, or a list of those")
        self.settings: list[tuple[str, int | str]] = list(_SETTINGS)
        self.pems = None
        if tls is not None:
            self.pems = Pems(_read("ca", tls.ca), _read("key", tls.key), _read("cert", tls.cert), tls.server_name)
            if tls.server_name:
                self.settings.append(("grpc.ssl_target_name_override", tls.server_name))
        self.metadata: tuple[tuple[str, str], ...] = ()
        if token is not None:
            token = token.removeprefix("\ufeff").strip()
            if not re.fullmatch("[!-~]+", token):
                raise ValueError("the token must be made of visible ASCII characters")
            if tls is None and not plaintext_token and not all(map(_is_local, self.targets)):
                raise ValueError("the token would leave this machine unencrypted: set tls, or plaintext_token=True")
            self.metadata = (("authorization", f"Bearer {token}"),)


class Replicas(Generic[Channel]):
    """Gives the channel for each new stream. api is grpc or grpc.aio."""

    def __init__(self, connection: Connection, api: ModuleType) -> None:
        self.open: dict[str, Channel] = {}
        self._connection = connection
        self._api = api
        # A random order keeps short-lived processes from favouring one.
        self._targets = itertools.cycle(random.SystemRandom().sample(connection.targets, len(connection.targets)))

    def take(self, shunned: str) -> tuple[str, Channel | None]:
        """The next replica in turn. It skips shunned, where the caller's last stream ended, if there is another.

        There is no channel where grpcio must stay out: for the private server, so that the process may fork freely,
        and in the child of a process that has used grpcio, even if that has closed every channel. Another library's use
        cannot be seen, so any child does without it, unless only grpcio can reach the target.
        """
        global _grpc_pid
        if (target := next(self._targets)) == shunned:
            target = next(self._targets)
        if target == PRIVATE or _grpc_pid not in (None, os.getpid()):
            return target, None
        if _grpc_pid is None and not _needs_grpcio(target) and _fork.may_have_inherited_grpc():
            return target, None
        if target not in self.open:
            _grpc_pid = os.getpid()
            pems, settings = self._connection.pems, self._connection.settings
            if _is_local(target):  # gRPC would send even this to the proxy in http_proxy, token and all
                settings = [*settings, ("grpc.enable_http_proxy", 0)]
            self.open[target] = (
                self._api.secure_channel(target, grpc.ssl_channel_credentials(pems.ca, pems.key, pems.cert), settings)
                if pems
                else self._api.insecure_channel(target, settings)
            )
        return target, self.open[target]


def _read(name: str, pem: Pem | None) -> bytes | None:
    if pem is None:
        return None
    if isinstance(pem, str) and "-----BEGIN" in pem:  # as a path it would be quoted in an error
        pem = pem.encode()
    data = pem if isinstance(pem, bytes) else Path(pem).read_bytes()
    if b"-----BEGIN" not in data:
        raise ValueError(f"the TLS {name} is not in PEM form")
    return data.removeprefix(b"\xef\xbb\xbf")


def _needs_grpcio(target: str) -> bool:
    """For a scheme of gRPC's own, such as xds, or to go through a proxy."""
    is_plain = re.fullmatch(r"(unix|ipv4|ipv6):.*|(dns:///)?([\w.-]+|\[.+\])(:\d+)?", target)
    has_proxy = any(os.environ.get(name) for name in ("grpc_proxy", "https_proxy", "http_proxy"))
    return not is_plain or (has_proxy and not _is_local(target))


def _is_local(target: str) -> bool:
    if target.startswith("unix:"):
        return True
    host = target.removeprefix("dns:///").rpartition(":")[0].strip("[]")
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
