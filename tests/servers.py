"""A scripted HTTP server on loopback, and replies for it to give.

    with Server(failure(429, "slow down", retry_after="0"), openai_reply("Hello", " there")) as server:
        ...  # send to server.url + "/v1"
        assert server.requests[1].json["model"] == "m"

Each request takes the next response, and the last response repeats. In place of a response there may be a function
from the request to one.
"""

import json
import socket
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STALL = object()
"""A step: send nothing more until the server is closed."""
DROP = object()
"""A step: close the connection in the middle of the body."""


@dataclass
class Response:
    """A step is bytes or text to send, STALL, DROP, or a threading.Event to wait for. No status: no head is sent."""

    steps: list
    status: int | None = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: Message
    json: dict


HANG = Response([STALL], status=None)


def sse(event):
    return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"


def openai_chunk(text=None, finish=None):
    return sse({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]})


def openai_reply(*pieces, finish="stop", usage=(7, 3)):
    """A stream of text pieces, with any other steps between them. With `finish=None` it just ends."""
    steps = [openai_chunk(piece) if isinstance(piece, str) else piece for piece in pieces]
    if finish:
        counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
        steps += [openai_chunk(finish=finish), sse({"choices": [], "usage": counts}), sse("[DONE]")]
    return Response(steps, headers={"Content-Type": "text/event-stream"})


def anthropic_reply(*pieces, finish="end_turn"):
    usage = {"input_tokens": 2, "cache_read_input_tokens": 5, "output_tokens": 0}
    events = [
        {"type": "message_start", "message": {"content": [], "usage": usage}},
        {"type": "ping"},
        {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "hmm"}},
        *({"type": "content_block_delta", "delta": {"type": "text_delta", "text": piece}} for piece in pieces),
    ]
    if finish:
        events += [{"type": "message_delta", "delta": {"stop_reason": finish}, "usage": {"output_tokens": 3}}]
        events += [{"type": "message_stop"}]
    return Response([f"event: {event['type']}\n{sse(event)}" for event in events])


def ollama_reply(*pieces, finish="stop"):
    events = [{"message": {"content": "", "thinking": "hmm"}}, *({"message": {"content": piece}} for piece in pieces)]
    if finish:
        events += [{"done": True, "done_reason": finish, "prompt_eval_count": 7, "eval_count": 3}]
    return Response([json.dumps({"done": False, **event}) + "\n" for event in events])


STREAMS = {"m": openai_reply, "anthropic:m": anthropic_reply, "ollama:m": ollama_reply}
"""For a model's name at a base URL, the function that builds a reply in its protocol."""


def document(value, status=200, **headers):
    headers = {name.replace("_", "-"): text for name, text in headers.items()}
    return Response([json.dumps(value)], status, {"Content-Type": "application/json", **headers})


def failure(status, message, code=None, **headers):
    return document({"error": {"message": message, "code": code}}, status, **headers)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, *responses):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.responses = list(responses)
        self.requests = []
        self.stalled = threading.Event()
        self.closing = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            response = self.responses.pop(0) if len(self.responses) > 1 else self.responses[0]
        return response(request) if callable(response) else response


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = self.server.answer(Received(self.path, self.headers, body))
        self.close_connection = True
        try:
            self._send_head(response)
            self._send_body(response.steps)
        except ConnectionError:
            return

    def _send_head(self, response):
        if response.status:
            self.send_response(response.status)
            for name, value in {**response.headers, "Transfer-Encoding": "chunked", "Connection": "close"}.items():
                self.send_header(name, value)
            self.end_headers()

    def _send_body(self, steps):
        for step in steps:
            if step is STALL:
                self.server.stalled.set()
                self.server.closing.wait()
            if step is STALL or step is DROP:
                return
            if isinstance(step, threading.Event):
                step.wait(60)
            elif data := step.encode() if isinstance(step, str) else step:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        """Keep the tests' stderr for the product."""
