"""Serves gRPC with mutual TLS on a private Unix socket, as Terraform's plugin system expects."""

import asyncio
import os
import ssl
import tempfile
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from grpclib import GRPCError, Status
from grpclib.const import Cardinality, Handler
from grpclib.encoding.base import CodecBase
from grpclib.server import Server, Stream

from outpub.provider.messages import Empty
from outpub.provider.service import Service

# More than Terraform's own parallelism, so that a request to stop never waits for a thread.
_THREADS = 64


class _Codec(CodecBase):
    __content_subtype__ = "proto"

    def encode(self, message: Any, message_type: Any) -> bytes:
        return bytes(message)

    def decode(self, data: bytes, message_type: Any) -> Any:
        return message_type.loads(data)


class _Methods(dict[str, Handler]):
    """grpclib's own reply to an unknown method lacks a content type, which Terraform takes as fatal."""

    def get(self, name: str, _default: Any = None, /) -> Handler:
        return (
            self[name] if name in self else Handler(_unimplemented, Cardinality.STREAM_STREAM, Empty, Empty)
        )


async def _unimplemented(stream: "Stream[Any, Any]") -> None:
    await stream.send_initial_metadata()
    raise GRPCError(Status.UNIMPLEMENTED)


def serve() -> None:
    with tempfile.TemporaryDirectory(prefix="outpub", dir=os.environ.get("PLUGIN_UNIX_SOCKET_DIR")) as folder:
        asyncio.run(_serve(Path(folder)))


async def _serve(folder: Path) -> None:
    loop, done, service, terraform = asyncio.get_running_loop(), asyncio.Event(), Service(), os.getppid()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))

    def shut_down(_request: Empty) -> Empty:
        loop.call_soon_threadsafe(loop.call_later, 0.005, done.set)
        return Empty()

    methods = {f"/tfplugin6.Provider/{name}": method for name, method in service.methods.items()}
    methods["/plugin.GRPCController/Shutdown"] = shut_down
    server = Server([], codec=_Codec())
    server._mapping = _Methods({name: _handler(method) for name, method in methods.items()})
    context, certificate = _tls(folder)
    await server.start(path=str(folder / "socket"), ssl=context)
    print(f"1|6|unix|{folder / 'socket'}|grpc|{certificate}", flush=True)
    # A Terraform that was killed cannot ask for a shutdown.
    while os.getppid() == terraform and not done.is_set():
        await asyncio.wait([asyncio.create_task(done.wait())], timeout=1)
    service.stop_provider(Empty())
    server.close()


def _handler(method: Callable[[Any], Any]) -> Handler:
    request_type, reply_type = get_type_hints(method).values()
    return Handler(partial(_answer, method), Cardinality.UNARY_UNARY, request_type, reply_type)


async def _answer(method: Callable[[Any], Any], stream: "Stream[Any, Any]") -> None:
    await stream.send_message(await asyncio.to_thread(method, await stream.recv_message()))


def _tls(folder: Path) -> tuple[ssl.SSLContext | None, str]:
    """Each side makes a certificate for this one run, and trusts only the other's."""
    client = os.environ.get("PLUGIN_CLIENT_CERT")
    if not client:
        return None, ""  # TF_DISABLE_PLUGIN_TLS is set, and the folder is still private
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(
            name,
            name,
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(minutes=1),
            now + timedelta(days=30),
        )
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, folder / "tls.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    file.unlink()
    context.load_verify_locations(cadata=client)
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])
    return context, b64encode(certificate.public_bytes(serialization.Encoding.DER)).decode().rstrip("=")
