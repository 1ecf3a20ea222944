"""Rewrites installer/hot-functions.txt, the functions that short hook calls run, which the linker puts side by side."""

import re
import sys
from pathlib import Path

import speed
from world import BINARY, Call, World

LIST = Path(__file__).resolve().parent.parent / "installer/hot-functions.txt"
HEADING = "# Written by `benches/run hot-functions`. A line that no longer matches costs a little time and nothing else."


def main() -> None:
    world = World(Path(sys.argv[1]))
    report, symbols = world.work / "callgrind.out", []
    for row in speed.hook(world):
        call = row.calls[speed.OURS]
        trace = f"valgrind -q --tool=callgrind --demangle=no --compress-strings=no --callgrind-out-file={report}"
        world.time(Call([*trace.split(), *call.argv], call.stdin, env=call.env))
        symbols += sorted(re.findall(r"^fn=(_(?:ZN|R)[^'\n]+)", report.read_text(), re.MULTILINE))
    if not symbols:
        sys.exit(f"{BINARY} has no symbols")
    LIST.write_text("\n".join([HEADING, *dict.fromkeys(symbols), ""]))


if __name__ == "__main__":
    main()
