"""A TCP relay on loopback, in front of a test's own server, which breaks connections when told to."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def relay(port, pass_on):
    """`pass_on(request, chunk)` sees each chunk of a reply, with the start of its request. It returns None
    to let the chunk through, or the bytes to send before the connection breaks."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.asked = b""
            with socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
                threading.Thread(target=self.forward, args=[server], daemon=True).start()
                while chunk := server.recv(2**16):
                    last = pass_on(self.asked, chunk)
                    self.request.sendall(chunk if last is None else last)
                    if last is not None:
                        break
                self.request.shutdown(socket.SHUT_RDWR)

        def forward(self, server):
            with suppress(OSError):
                while chunk := self.request.recv(2**16):
                    if b" HTTP/1.1\r\n" in chunk[:500]:
                        self.asked = chunk[:2000].partition(b"\r\n\r\n")[0]
                    server.sendall(chunk)
                server.shutdown(socket.SHUT_RDWR)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_address[1]}"
        listener.shutdown()
