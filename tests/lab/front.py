"""A loopback HTTP server that records requests and injects faults, in front of a fake or a real server."""

import datetime
import http.client
import ipaddress
import json
import socket
import ssl
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@dataclass
class Request:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def json(self):
        return json.loads(self.body or b"{}")


@dataclass
class Reply:
    status: int = 200
    body: bytes | dict | list = b""
    headers: dict = field(default_factory=dict)
    trickles: bool = False  # the body comes a byte at a time, and takes a minute


HANG_UP = Reply(0)


class Front:
    """`handler(request)` gives the Reply.

    While `fault` is set, `fault(request, handler)` gives it instead. To lose a reply, a fault calls the
    handler and returns HANG_UP.
    """

    def __init__(self, handler, tls=None):
        self.handler = handler
        self.fault = None
        self.latency = 0
        self.requests = []
        self.closed = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Exchange)
        self._server.front = self
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self._server.socket = context.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        self.requests.append(request)
        time.sleep(self.latency)
        fault = self.fault
        return fault(request, self.handler) if fault else self.handler(request)


def forward_to(url):
    """A handler that passes each request on to a plain HTTP server."""

    def handler(request):
        connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
        headers = {k: v for k, v in request.headers.items() if k.lower() != "content-length"}
        try:
            connection.request(request.method, request.target, request.body, headers)
            reply = connection.getresponse()
            own = ("connection", "content-length", "transfer-encoding", "date", "server")
            return Reply(
                reply.status, reply.read(), {k: v for k, v in reply.getheaders() if k.lower() not in own}
            )
        finally:
            connection.close()

    return handler


def self_signed(folder):
    """Paths of a certificate for 127.0.0.1, which is its own CA, and of its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    hosts = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("localhost")]
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "tls.crt").write_bytes(certificate.public_bytes(pem))
    (folder / "tls.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    )
    return folder / "tls.crt", folder / "tls.key"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, address)


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def exchange(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        reply = self.server.front.answer(Request(self.command, self.path, self.headers, body))
        if reply is HANG_UP:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        content, headers = reply.body, reply.headers
        if not isinstance(content, bytes):
            content, headers = json.dumps(content).encode(), {"Content-Type": "application/json", **headers}
        padding = 1200 if reply.trickles else 0
        self.send_response(reply.status)
        for name, value in {"Content-Length": padding + len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        for _ in range(padding):
            self.wfile.write(b" ")
            if self.server.front.closed.wait(0.05):
                return
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_LIST = do_LOCK = do_UNLOCK = exchange

    def log_message(self, *_):
        pass
