"""Real servers on loopback."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from socketserver import BaseRequestHandler
from threading import Thread

SECRET = "s3cr3t-of-the-test"


def free_ports(number):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(number)]


def until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "timed out"
        time.sleep(0.2)


def answers(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


@contextmanager
def serving(command, folder, ready, environment=None):
    log = folder / "server.log"
    with log.open("w") as stream:
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=environment, stdout=stream, stderr=stream, start_new_session=True
        )
    try:
        until(lambda: process.poll() is not None or ready())
        assert process.poll() is None, log.read_text()[-3000:]
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def seaweed(program, folder):
    """An S3 server that checks signatures and rights. Yields its port."""
    rights = {
        "admin": ["Admin", "Read", "Write", "List"],
        "jobs": ["Read", "Write", "List"],
        "reader": ["Read", "List"],
    }
    users = [
        {"name": name, "credentials": [{"accessKey": f"key-of-{name}", "secretKey": SECRET}], "actions": actions}
        for name, actions in rights.items()
    ]
    (folder / "users.json").write_text(json.dumps({"identities": users}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [program, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-dir=.", "-s3"]
    command += ["-s3.config=users.json", "-s3.port.iceberg=0", "-master.telemetry=false", "-master.peers=none"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=40", "-volume.minFreeSpace=0"]
    command += ["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with serving(command, folder, lambda: answers(ports["s3.port"])):
        yield ports["s3.port"]


@contextmanager
def unreliable(port):
    """A proxy that fails some requests in each of three ways. Yields its port, and the list of the faults so far."""
    request_numbers = count()
    faults = []
    lost_commits = set()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fault = {3: "503", 11: "dropped"}.get(next(request_numbers) % 23)
            if self.command == "PUT" and self.path.endswith("0.json") and self.path not in lost_commits:
                lost_commits.add(self.path)
                fault = "commit's answer lost"
            if fault:
                faults.append(fault)
            self.close_connection = True
            if fault == "503":
                return self.send_error(503, "Slow Down")
            if fault == "dropped":
                return None
            server = HTTPConnection("127.0.0.1", port)
            server.request(self.command, self.path, body, dict(self.headers))
            answer = server.getresponse()
            content = answer.read()
            if not fault:
                self.send_response_only(answer.status)
                for name, value in answer.getheaders():
                    if name.lower() not in ("transfer-encoding", "connection"):
                        self.send_header(name, value)
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(content)
            return server.close()

        do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay

        def handle(self):
            with suppress(ConnectionError):  # A client may stop listening once it has what it needs.
                super().handle()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy.server_port, faults
        proxy.shutdown()


@contextmanager
def slow(port):
    """A proxy that passes answers on steadily, at 10 kB a second. Yields its port."""

    def pump(source, target, pause):
        with suppress(OSError):
            while chunk := source.recv(200):
                target.sendall(chunk)
                time.sleep(pause)
            target.shutdown(socket.SHUT_WR)

    class Handler(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                Thread(target=pump, args=[self.request, server, 0], daemon=True).start()
                pump(server, self.request, 0.02)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy.server_port
        proxy.shutdown()
