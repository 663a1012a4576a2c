import socketserver
import threading

import grpc
import pytest
import trustme
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RequestReceived

import kernelframe
from kernelframe import TLS
from kernelframe._connection import Replica
from kernelframe._transport import TRANSPORT
from support import desk

TOKEN = "0123456789abcdef0123456789abcdef"


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return authority


@pytest.fixture
def tls_flags(authority, tmp_path):
    issued = authority.issue_cert("127.0.0.1", "frames.test")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    return "--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem"


def test_tls_and_a_token(connect, serve, tls_flags, tmp_path):
    (tmp_path / "tokens").write_text(f"desk {TOKEN}\n")
    addr = serve(*tls_flags, "--tokens-file", tmp_path / "tokens").addr
    tls = TLS(ca=tmp_path / "ca.pem")
    assert connect(addr, tls=tls, token=f"\ufeff{TOKEN}\r\n").keyframe(desk(0)).seq == 1
    for token in (None, TOKEN[::-1]):
        with pytest.raises(kernelframe.RefusedError) as refusal:
            connect(addr, tls=tls, token=token).keyframe(desk(0))
        assert refusal.value.code == grpc.StatusCode.UNAUTHENTICATED
    for wrong in (None, TLS(ca=trustme.CA().cert_pem.bytes()), TLS(ca=tmp_path / "ca.pem", server_name="other.test")):
        with pytest.raises(kernelframe.UnavailableError):
            connect(addr, tls=wrong, token=TOKEN).keyframe(desk(0), timeout=0.2)


def test_a_connection_that_missed_a_ping_gets_no_new_stream(connect, serve, tls_flags, tmp_path):
    server = serve(*tls_flags)
    client = connect(server.addr, tls=TLS(ca=tmp_path / "ca.pem"))
    client.keyframe(desk(0))
    channel = TRANSPORT._channels[Replica(server.addr, "127.0.0.1"), client._connection.tls]

    async def miss_a_ping():
        channel._protocol.connection.close()  # TLS now waits for the server's goodbye

    with server.frozen():
        TRANSPORT.run(miss_a_ping()).result()
        with pytest.raises(kernelframe.UnavailableError):
            client.keyframe(desk(1), timeout=0.2)
    assert "turn=2" in client.keyframe(desk(2)).text


def test_mutual_tls(connect, serve, authority, tls_flags, tmp_path):
    addr = serve(*tls_flags, "--tls-client-ca", tmp_path / "ca.pem").addr
    caller = authority.issue_cert("desk.test")
    ca, cert, key = str(tmp_path / "ca.pem"), caller.cert_chain_pems[0].bytes(), caller.private_key_pem.bytes()
    assert connect(addr, tls=TLS(ca=ca, cert=cert, key=key, server_name="frames.test")).keyframe(desk(0)).seq == 1
    with pytest.raises(kernelframe.RefusedError, match="certificate"):
        connect(addr, tls=TLS(ca=ca)).keyframe(desk(0))


def test_a_token_stays_on_this_machine_unless_encrypted():
    """Making a client connects to nothing."""
    with pytest.raises(ValueError, match="unencrypted"):
        kernelframe.Client("127.0.0.1:1,frames.invalid:1", token=TOKEN)
    kernelframe.Client("frames.invalid:1", token=TOKEN, plaintext_token=True)
    kernelframe.Client("localhost:1,[::1]:1", token=TOKEN)


@pytest.mark.parametrize("token", ["", "two words", "line\nbreak", "é"])
def test_a_token_must_fit_a_header(token):
    with pytest.raises(ValueError, match="visible ASCII"):
        kernelframe.Client("127.0.0.1:1", token=token)


def test_a_proxys_401_fails_at_once(connect):
    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            h2 = H2Connection(H2Configuration(client_side=False))
            h2.initiate_connection()
            while data := self.request.recv(65536):
                for event in h2.receive_data(data):
                    if isinstance(event, RequestReceived):
                        h2.send_headers(event.stream_id, [(":status", "401")], end_stream=True)
                self.request.sendall(h2.data_to_send())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.handle_request).start()
        with pytest.raises(kernelframe.RefusedError, match="401") as refusal:
            connect(f"127.0.0.1:{proxy.server_address[1]}").keyframe(desk(0))
    assert refusal.value.code == grpc.StatusCode.UNAUTHENTICATED
