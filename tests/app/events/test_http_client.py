import datetime
import socket
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from steelyard.app.events import http_client
from steelyard.errors import InvalidInput
from steelyard.settings import Settings
from tests.receivers import Broken, Receiver, reply

GUARDED, OPEN = Settings(), Settings(allow_private_destinations=True)


def resolve_to(monkeypatch, *addresses):
    """A resolver of our own. Returns the list of names that it is asked for."""
    asked = []

    def resolver(host, port, *_, **__):
        asked.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (a, port)) for a in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    return asked


@pytest.fixture
def dialled(monkeypatch):
    """Records the addresses that would be connected to. No connection is made."""
    addresses = []

    def refuse(address, timeout):
        addresses.append(address)
        raise ConnectionRefusedError(111, "Connection refused")

    monkeypatch.setattr(socket, "create_connection", refuse)
    return addresses


def test_a_request_arrives_whole_and_its_reply_comes_back():
    with Receiver(lambda request: reply(201, b"made", X_Kind="a")) as receiver:
        url = f"{receiver.url}/é?a=1#part"
        answer = http_client.send(OPEN, "POST", url, headers={"X-A": "b"}, body=b"hello")
    (request,) = receiver.requests
    assert (request.path, request.headers["x-a"], request.body) == ("/%C3%A9?a=1", "b", b"hello")
    assert (answer.status, answer.body, answer.headers["x-kind"]) == (201, b"made", "a")


def test_loopback_is_refused_before_any_connection():
    with Receiver() as receiver:
        with pytest.raises(http_client.Failed, match="STEELYARD_ALLOW_PRIVATE_DESTINATIONS"):
            http_client.send(GUARDED, "GET", receiver.url)
        with pytest.raises(InvalidInput, match="loopback"):
            http_client.check(GUARDED, receiver.url)
        assert http_client.send(OPEN, "GET", receiver.url).ok
    assert receiver.connections == 1


@pytest.mark.parametrize(
    "address",
    [
        *("10.1.2.3", "172.16.0.9", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0"),
        *("224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "::10.0.0.1"),
        *("::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_one_inward_address_among_a_names_addresses_refuses_it(monkeypatch, dialled, address):
    resolve_to(monkeypatch, "1.2.3.4", address)
    with pytest.raises(http_client.Failed, match="private"):
        http_client.send(GUARDED, "GET", "https://receiver.test")
    assert dialled == []


def test_the_addresses_that_were_checked_are_the_ones_dialled(monkeypatch, dialled):
    asked = resolve_to(monkeypatch, "1.2.3.4", "2600::5")
    with pytest.raises(http_client.Failed, match="Connection refused"):
        http_client.send(GUARDED, "GET", "https://receiver.test")
    assert (asked, dialled) == (["receiver.test"], [("1.2.3.4", 443), ("2600::5", 443)])


@pytest.mark.parametrize(
    "url",
    [
        "",
        "a.test",
        "ftp://a.test",
        "http://",
        "http://a.test:x",
        "http://a..test",
        "http://[",
        "http://u:p@a.test",
        "http://a.test/a b",
        "http://a.test/\r\nX: y",
    ],
)
def test_malformed_urls_are_refused_without_a_lookup(monkeypatch, url):
    asked = resolve_to(monkeypatch)
    with pytest.raises(InvalidInput, match="URL"):
        http_client.check(OPEN, url)
    assert asked == []


def test_a_redirect_is_not_followed():
    with Receiver(lambda request: reply(307, Location="/other")) as receiver:
        assert http_client.send(OPEN, "POST", receiver.url).status == 307
    assert len(receiver.requests) == 1


def test_a_reply_past_the_limit_is_refused_unless_it_is_not_wanted():
    with Receiver(lambda request: reply(200, bytes(101))) as receiver:
        with pytest.raises(http_client.Failed, match="over 100 bytes"):
            http_client.send(OPEN, "GET", receiver.url, max_reply=100)
        assert http_client.send(OPEN, "GET", receiver.url, max_reply=0).ok


def test_a_reply_cut_short_is_a_failure():
    with (
        Receiver(lambda request: Broken([reply(200, b"whole")[:-1]])) as receiver,
        pytest.raises(http_client.Failed, match="not valid HTTP"),
    ):
        http_client.send(OPEN, "GET", receiver.url)


def test_a_dripping_reply_is_cut_off():
    def drip():
        yield b"HTTP/1.1 200 OK\r\nX: "
        while not receiver.closing.wait(0.01):
            yield b"x"

    with (
        Receiver(lambda request: Broken(drip())) as receiver,
        pytest.raises(http_client.Failed, match=r"no reply within 0\.2 s"),
    ):
        http_client.send(OPEN, "GET", receiver.url, timeout=0.2)


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=receiver.test"), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    names = x509.SubjectAlternativeName([x509.DNSName("receiver.test")])
    signed = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    (tmp_path / "both.pem").write_bytes(signed.public_bytes(pem) + private)
    return tmp_path / "both.pem"


def test_tls_is_checked_against_the_name_and_not_the_address(monkeypatch, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    resolve_to(monkeypatch, "127.0.0.1")
    with Receiver(tls=context) as receiver:
        host = f"receiver.test:{receiver.server_port}"
        with pytest.raises(http_client.Failed, match="certificate is not trusted"):
            http_client.send(OPEN, "GET", f"https://{host}")
        trusting = ssl.create_default_context(cafile=certificate)
        monkeypatch.setattr(http_client, "_tls", lambda: trusting)
        with pytest.raises(http_client.Failed, match="mismatch"):
            http_client.send(OPEN, "GET", f"https://other.{host}")
        assert http_client.send(OPEN, "GET", f"https://{host}").ok
    assert [request.headers["host"] for request in receiver.requests] == [host]
