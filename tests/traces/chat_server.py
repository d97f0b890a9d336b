"""A chat endpoint on loopback that speaks OpenAI's protocol, with model-written answers."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWERS = [
    "Sort the list once, then walk it with two pointers from both ends.",
    "Keep a hash set of complements; each lookup is O(1).",
    "Try every pair in nested loops, which is fine for tiny inputs.",
    "Binary-search for each number’s partner.",
]
TOOL_STEPS = 4


def choice(index, request):
    """Call a tool until `TOOL_STEPS` results are in. The seed picks the answer."""
    results = sum(message["role"] == "tool" for message in request["messages"])
    if request.get("tools") and results < TOOL_STEPS:
        function = {"name": "look_up", "arguments": json.dumps({"page": results})}
        call = {"id": f"call_{request.get('seed')}_{results}", "type": "function"}
        message = {"content": None, "tool_calls": [call | {"function": function}]}
    else:
        message = {"content": ANSWERS[request.get("seed", 0) + index]}
    reason = "stop" if message["content"] else "tool_calls"
    return {"index": index, "message": {"role": "assistant", **message}, "finish_reason": reason}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if request.get("user") == "overloaded":
            return self.answer(503, json.dumps({"error": {"message": "overloaded"}}))
        choices = [choice(index, request) for index in range(request.get("n", 1))]
        head = {"id": "chatcmpl-1", "created": 1, "model": f"{request['model']}-2026-01-01"}
        if not request.get("stream"):
            body = head | {"object": "chat.completion", "choices": choices}
            return self.answer(200, json.dumps(body))
        head["object"] = "chat.completion.chunk"
        chunks = [head | {"choices": [{"delta": c.pop("message"), **c}]} for c in choices]
        events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
        return self.answer(200, events, "text/event-stream")

    def answer(self, status, text, media_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
