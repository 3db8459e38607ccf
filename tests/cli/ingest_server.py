"""A stand-in for Pyroscope on loopback. It is as strict as the real one's API and defaults."""

import gzip
import os
import re
import ssl
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from support import PATIENCE, Case

PARAMETERS = {"name", "from", "until", "format", "sampleRate", "spyName", "units",
              "aggregationType"}
IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
STACK_LIMIT = 16000
SIZE_LIMIT = 4 << 20
# In place of a status: never answer; close the connection at once.
STALL, DROP = "stall", "drop"


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def message(data):
    """From each field's number to its values."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        fields[key >> 3].append(value)
    return fields


def packed(data):
    at = 0
    while at < len(data):
        value, at = varint(data, at)
        yield value


class Upload:
    """One request. It raises AssertionError for what Pyroscope would refuse or misread."""

    def __init__(self, target, headers, body):
        self.headers, self.body = headers, body
        url = urlsplit(target)
        self.path = url.path
        self.query = dict(parse_qsl(url.query, strict_parsing=True, errors="strict"))
        assert self.path.endswith("/ingest") and set(self.query) <= PARAMETERS, target
        assert self.query["format"] == "pprof", target
        self.start, self.end = int(self.query["from"]), int(self.query["until"])
        assert time.time() - 3600 < self.start < self.end < time.time() + 600, target
        self.service, labels = re.fullmatch(r"([\w./-]+)\{(.*)\}", self.query["name"]).groups()
        pairs = [re.fullmatch(f"({IDENTIFIER})=([^{{}}=]+)", pair).groups()
                 for pair in labels.split(",")]
        self.labels = dict(pairs)
        assert len(self.labels) == len(pairs), target
        self.read_profile(gzip.decompress(body))

    def read_profile(self, data):
        profile = message(data)
        assert len(data) <= SIZE_LIMIT and len(profile[2]) <= STACK_LIMIT, "over the limits"
        strings = [text.decode() for text in profile[6]]
        self.types = [tuple(strings[message(entry)[field][0]] for field in (1, 2))
                      for entry in profile[1]]
        assert all(re.fullmatch(IDENTIFIER, name) for name, _ in self.types), self.types
        assert profile[11], "no period type"
        # The server goes by the profile's own time, not by the query's.
        (self.time,) = profile[9]
        assert self.time // 10**9 == self.start, "two times"
        # (labels, values)
        self.samples = []
        for sample in map(message, profile[2]):
            labels = {strings[label[1][0]]: strings[label[2][0]]
                      for label in map(message, sample[3])}
            assert not set(labels) & set(self.labels), labels
            self.samples.append((labels, list(packed(sample[2][0]))))
        self.count = sum(values[0] for _, values in self.samples)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            upload = Upload(self.path, self.headers, body)
            upload.arrived = time.monotonic()
            server.seen.append(upload)
            status, words, *headers = server.answer(upload)
        except Exception as fault:
            server.faults.append(repr(fault))
            status, words, headers = 400, repr(fault), []
        if status in (STALL, DROP):
            self.close_connection = True
            if status == STALL:
                self.connection.settimeout(PATIENCE)
                self.rfile.read(1)
            return
        if status == 200:
            server.accepted.append(upload)
        self.send_response(status)
        for name, value in [("Content-Length", len(words.encode())), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(words.encode())

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """It has its port from the start, and refuses connections until `listen`."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_address[1]}"
        self.certificate = certificate
        self.seen, self.accepted, self.faults = [], [], []
        # Replies for the next requests, and for all after those: (status, words, *headers).
        self.script = []
        self.otherwise = (200, "")
        self.thread = None

    def answer(self, upload):
        return self.script.pop(0) if self.script else self.otherwise

    def listen(self):
        self.server_activate()
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.thread = threading.Thread(target=self.serve_forever, args=[0.01])
        self.thread.start()

    def handle_error(self, request, address):
        """A client that has given up is no fault."""

    def end(self):
        if self.thread:
            self.shutdown()
        self.server_close()


class PushCase(Case):
    def serve(self, *script, certificate=None, listening=True):
        server = Server(certificate)
        server.script = list(script)
        self.addCleanup(lambda: self.assertEqual(server.faults, []))
        self.addCleanup(server.end)
        if listening:
            server.listen()
        return server

    def start(self, *arguments, credentials=None, **options):
        """No proxy or credentials of the machine's take part."""
        env = {name: value for name, value in os.environ.items()
               if not name.lower().endswith("_proxy") and name != "RINGTAIL_PUSH_CREDENTIALS"}
        if credentials:
            env["RINGTAIL_PUSH_CREDENTIALS"] = credentials
        return super().start(*arguments, env=env, **options)

    def push(self, server, *options, command=("true",), **more):
        return self.ringtail("record", "--push", server.url, *options, "--", *command, **more)

    def intervals(self, stem="day"):
        return sorted(self.folder.glob(f"{stem}-2*Z*.rt"), key=lambda file: file.lstat().st_mtime)
