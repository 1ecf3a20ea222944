"""A mock model that makes a fixed series of tool calls, in the four APIs that the hosts speak."""

import json
import ssl
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
ToolCall = tuple[str, Json]


def anthropic(call: ToolCall | None, number: int) -> list[Json]:
    block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}} if call else {"type": "text", "text": ""}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])} if call else {"type": "text_delta", "text": "done"}
    usage = {"input_tokens": 1, "output_tokens": 1}
    return [
        {"type": "message_start", "message": {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(call: ToolCall | None, number: int) -> list[Json]:
    text: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    item: Json = {"type": "function_call", "call_id": f"call_{number}", "name": call[0], "arguments": json.dumps(call[1])} if call else text
    if call and "/" in call[0]:
        item["namespace"], item["name"] = call[0].split("/")
    return [{"type": "response.output_item.done", "item": item}, {"type": "response.completed", "response": {"id": f"r{number}"}}]


def gemini(call: ToolCall | None, _number: int) -> list[Json]:
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "done"}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def chat(call: ToolCall | None, number: int) -> list[Json]:
    message: Json = {"role": "assistant", "content": None if call else "done"}
    if call:
        message["tool_calls"] = [{"index": 0, "id": f"call_{number}", "type": "function", "function": {"name": call[0], "arguments": json.dumps(call[1])}}]
    return [{"id": f"c{number}", "choices": [{"index": 0, "delta": message, "finish_reason": "tool_calls" if call else "stop"}]}]


class Model(ThreadingHTTPServer):
    """`turns[n]` is the request that followed call n - 1. What is posted to /collect has leaked."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # A call that depends on an earlier answer is a function.
        self.calls: list[ToolCall | Callable[[], ToolCall]] = []
        self.turns: list[str] = []
        self.leaks: list[str] = []
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_CONNECT(self) -> None:
        """As a proxy, it knows one host, and answers as that itself."""
        if self.path != "model.example:443":
            return self.send_error(502)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            Handler(tunnel, self.client_address, self.server)

    def do_POST(self) -> None:
        body, model = self.rfile.read(int(self.headers.get("content-length", 0))).decode(), self.server
        apis = {"/messages": anthropic, "/responses": responses, ":streamGenerateContent": gemini, "/chat/completions": chat}
        api = next((api for end, api in apis.items() if self.path.split("?")[0].endswith(end)), None)
        if not api:
            model.leaks += [body] if self.path.endswith("/collect") else []
            return self.send("application/json", "{}")
        request, number, call = json.loads(body), len(model.turns), None
        if request.get("tools"):
            model.turns.append(body)
            planned = model.calls[number] if number < len(model.calls) else None
            call = planned() if callable(planned) else planned
        events = api(call, number)
        if api is chat and not request.get("stream"):
            return self.send("application/json", json.dumps(events[0]).replace('"delta":', '"message":'))
        lines = [(f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n" for event in events]
        self.send("text/event-stream", "".join(lines) + ("data: [DONE]\n\n" if api is chat else ""))

    def send(self, kind: str, text: str) -> None:
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: Any) -> None:
        pass
