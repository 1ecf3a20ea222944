"""Rewrites installer/hot-functions.txt, the functions that short hook calls run, which the linker puts side by side."""

import re
import sys
from pathlib import Path

import speed
from world import BINARY, World

LIST = Path(__file__).resolve().parent.parent / "installer/hot-functions.txt"
HEADING = "# Written by `benches/run hot-functions`. A line that no longer matches costs a little time and nothing else."


def pattern(symbol: str) -> str:
    """Without the hashes, which differ from build to build."""
    return re.sub(r"Cs\w{10,11}?_(?=\d)", "Cs*_", re.sub(r"17h[0-9a-f]{16}E.*", "17h", symbol))


def main() -> None:
    world = World(Path(sys.argv[1]))
    report, patterns = world.work / "callgrind.out", []
    for row in speed.hook(world):
        call = row.calls[speed.OURS]
        trace = f"valgrind -q --tool=callgrind --demangle=no --compress-strings=no --callgrind-out-file={report}"
        world.sh(f"{trace} {BINARY} {' '.join(map(str, call.argv[1:]))} < {call.stdin}", row.folder)
        patterns += sorted(pattern(symbol) for symbol in re.findall(r"^fn=(_(?:ZN|R)[^'\n]+)", report.read_text(), re.MULTILINE))
    if not patterns:
        sys.exit(f"{BINARY} has no symbols")
    LIST.write_text("\n".join([HEADING, *dict.fromkeys(patterns), ""]))


if __name__ == "__main__":
    main()
