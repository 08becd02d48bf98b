"""Servers on loopback below the level of HTTP."""

import socket
import threading
from contextlib import contextmanager, suppress


@contextmanager
def listening(talk, address=("127.0.0.1", 0)):
    """Calls `talk` with each client's socket, and yields the port. At the end all of them are cut off."""
    clients = []

    def attend(client):
        with suppress(OSError), client:
            talk(client)

    def accept():
        with suppress(OSError):
            while True:
                clients.append(listener.accept()[0])
                threading.Thread(target=attend, args=(clients[-1],), daemon=True).start()

    with socket.create_server(address) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            for opened in (listener, *clients):
                with suppress(OSError):
                    opened.shutdown(socket.SHUT_RDWR)


def relay_to(unix_socket):
    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def talk(client):
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(str(unix_socket))
            threading.Thread(target=pump, args=(server, client), daemon=True).start()
            pump(client, server)

    return talk
