"""An OpenAI-compatible embeddings endpoint on loopback. Its vectors count words."""

import json
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def word_counts(text):
    vector = [0.0] * 256
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % 256] += 1
    return vector


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.path, self.headers["Authorization"], request))
        texts = request["input"]
        data = [{"index": i, "embedding": word_counts(text)} for i, text in enumerate(texts)]
        status = server.poison_status if any("POISON" in text for text in texts) else server.status
        if len(texts) > server.most_texts or max(map(len, texts)) > server.most_characters:
            status = server.cap_status
        body = server.body or json.dumps({"data": data[::-1]}).encode()
        server.on_request()
        if any("SLOW plan" in text for text in texts):
            server.held += 1
            server.goes_on.wait()
        if status is None:  # Hang up.
            return
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class EmbeddingsServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.status, self.poison_status, self.body = 200, 400, None
        self.most_texts, self.most_characters, self.cap_status = 2048, 30_000, 400
        self.on_request = lambda: None
        # Requests with the words "SLOW plan" wait while this is cleared.
        self.goes_on, self.held = threading.Event(), 0
        self.goes_on.set()

    @property
    def texts(self):
        return [text for _, _, request in self.requests for text in request["input"]]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
