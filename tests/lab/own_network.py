"""Runs a program in a network namespace of its own, for one that can only listen on every interface.

    python own_network.py PORT[,PORT]... PROGRAM [ARGUMENT]...

Inside, those loopback ports lead to the same ports outside. Nothing else gets in or out.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from threading import Thread

UNSHARE = ["unshare", "--map-root-user", "--net"]
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _relay(inner, port):
    with suppress(OSError), inner, socket.create_connection(("127.0.0.1", port)) as outer:
        for end in (inner, outer):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = Thread(target=_copy, args=(outer, inner), daemon=True)
        replies.start()
        _copy(inner, outer)
        replies.join()


def _accept(listener):
    while True:
        Thread(target=_relay, args=(listener.accept()[0], listener.getsockname()[1]), daemon=True).start()


def _outside(ports, command):
    ours, theirs = socket.socketpair()
    inside = [sys.executable, __file__, "--inside", str(theirs.fileno()), ports, *command]
    program = subprocess.Popen([*UNSHARE, *inside], pass_fds=[theirs.fileno()])
    theirs.close()
    # A socket stays in the namespace that made it, whichever process accepts on it.
    for descriptor in socket.recv_fds(ours, 1, 16)[1]:
        Thread(target=_accept, args=(socket.socket(fileno=descriptor),), daemon=True).start()
    sys.exit(program.wait())


def _inside(channel, ports, command):
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", _IFF_UP))
    listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split(",")]
    with socket.socket(fileno=int(channel)) as outside:
        socket.send_fds(outside, [b"."], [listener.fileno() for listener in listeners])
    os.execvp(command[0], command)


if __name__ == "__main__":
    if sys.argv[1] == "--inside":
        _inside(sys.argv[2], sys.argv[3], sys.argv[4:])
    else:
        _outside(sys.argv[1], sys.argv[2:])
