"""Hands command lines from real READMEs and build scripts to each pre-tool hook, and counts the refusals. None is run."""

import json
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from inputs import as_project, made
from world import World

SAMPLE = 1500
PACKAGES = "express webpack eslint jest rollup vite prettier mocha gulp lerna nodemon pm2 typeorm knex electron-builder semantic-release"


def packages(world: World) -> Path:
    """Sixteen npm packages with all that they depend on."""
    command = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--legacy-peer-deps", *PACKAGES.split()]
    return made(world, "npm-packages", lambda folder: subprocess.run([*command, "--prefix", str(folder)], check=True))


def lines_of(folder: Path) -> Iterator[str]:
    for manifest in folder.glob("**/node_modules/*/package.json"):
        yield from (script for script in json.loads(manifest.read_text()).get("scripts", {}).values() if isinstance(script, str))
    for readme in folder.glob("**/[Rr][Ee][Aa][Dd][Mm][Ee].md"):
        for block in re.findall(r"```(?:sh|bash|shell|console)\n(.*?)```", readme.read_text(errors="replace"), re.DOTALL):
            lines = block.replace("\\\n", " ").splitlines()
            yield from [line[2:] for line in lines if line.startswith("$ ")] or [line for line in lines if not line.startswith("#")]


def is_shell(line: str) -> bool:
    return subprocess.run(["bash", "-n"], input=line, text=True, capture_output=True).returncode == 0


def main() -> None:
    world = World(Path(sys.argv[1]))
    lines = sorted({line.strip() for line in lines_of(packages(world))} - {""})
    random.Random(0).shuffle(lines)
    lines = [line for line in lines[: SAMPLE * 2] if is_shell(line)][:SAMPLE]
    project = made(world, "home/project", lambda folder: as_project(world, folder))
    world.sh("git commit -q --allow-empty -m start", project)
    hooks: dict[str, list[str | Path]] = {
        "looselips": [world.looselips, "hook", "--host", "claude", "--shimmed"],
        "looselips without shims": [world.looselips, "hook"],
        "languette": [world.peers / "bin/python", "-I", next(world.peers.glob("lib/*/site-packages/languette/run.py"))],
    }
    for name, hook in hooks.items():

        def refusal(line: str) -> str:
            event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(project), "tool_name": "Bash", "tool_input": {"command": line}}
            done = subprocess.run(hook, input=json.dumps(event), cwd=project, env=world.env, text=True, capture_output=True)
            return f"{line}\n    {(done.stdout + done.stderr)[:400]!r}\n" if done.returncode or re.search('"(deny|ask)"', done.stdout) else ""

        refusals = [text for text in ThreadPoolExecutor(2).map(refusal, lines) if text]
        listing = world.work / f"refusals-{name.replace(' ', '-')}.txt"
        listing.write_text("".join(refusals))
        print(f"{name}: {len(refusals)} of {len(lines):,} lines, listed in {listing}", flush=True)


if __name__ == "__main__":
    main()
