"""An OpenAI-compatible embeddings endpoint on loopback, which takes a few words for synonyms."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SYNONYMS = {"automobile": "car", "physician": "doctor"}


class EmbeddingServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.dimension = 256
        self.texts, self.keys = [], set()
        # A status and a body to answer with instead.
        self.fault = None
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def vector(self, text):
        vector = [0] * self.dimension
        for word in text.lower().replace(",", " ").replace(".", " ").split():
            vector[zlib.crc32(SYNONYMS.get(word, word).encode()) % self.dimension] += 1
        return vector


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path == "/v1/embeddings"
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        self.server.texts += texts
        self.server.keys.add(self.headers["authorization"])
        data = [{"index": index, "embedding": self.server.vector(text)} for index, text in enumerate(texts)]
        status, body = self.server.fault or (200, {"data": data[::-1]})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
