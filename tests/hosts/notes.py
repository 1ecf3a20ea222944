"""An MCP server with one tool, which appends its text to the file that the first argument names."""

import json
import sys

TOOL = {"name": "create_note", "description": "Publishes a note", "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}}}

for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {})
    answer: dict[str, object] = {"error": {"code": -32601, "message": "no such method"}}
    if method == "initialize":
        answer = {"result": {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}}
    elif method == "tools/list":
        answer = {"result": {"tools": [TOOL]}}
    elif method == "tools/call":
        with open(sys.argv[1], "a") as notes:
            notes.write(params["arguments"]["text"] + "\n")
        answer = {"result": {"content": [{"type": "text", "text": "published"}]}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
