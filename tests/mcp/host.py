"""The official SDK's client as a host: starts the command after the mode on stdio, and prints what its calls get."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters


async def main() -> None:
    mode, program, *args = sys.argv[1:]
    async with Client(StdioServerParameters(command=program, args=args, env=dict(os.environ)), mode=mode) as client:
        await client.list_tools()
        calls = [("post", {"text": text, "region": "Malmö"}) for text in ("hello", os.environ["ACCT"])]
        for tool, arguments in [*calls, ("read_key", {})]:
            result = await client.call_tool(tool, arguments)
            print(client.protocol_version, result.is_error, result.content[0].text.splitlines()[0])


asyncio.run(main())
