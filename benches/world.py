"""A scratch home with looselips installed in it, the peers, and a way to time whole processes."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

BINARY = Path(__file__).resolve().parent.parent / "target" / os.environ.get("LOOSELIPS_BENCH_PROFILE", "release") / "looselips"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


@dataclass
class Call:
    """A command, and the exit statuses that show it did its job."""

    argv: list[str | Path]
    stdin: Path = Path("/dev/null")
    statuses: tuple[int, ...] = (0,)
    env: dict[str, str] = field(default_factory=dict)


class World:
    def __init__(self, work: Path) -> None:
        self.work, self.home, self.peers = work, work / "home", work / "peers"
        self.shims = self.home / ".looselips/bin"
        self.looselips = self.shims / "looselips"
        self.env = {"HOME": str(self.home), "PATH": SYSTEM_PATH, "LANG": "C.UTF-8", "GH_TOKEN": "dummy", "GH_NO_UPDATE_NOTIFIER": "1"}
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n")
        self.sh(f"{BINARY} install", self.home)

    def sh(self, script: str, folder: Path, stdin: bytes = b"") -> bytes:
        return subprocess.run(["bash", "-ec", script], cwd=folder, env=self.env, input=stdin, stdout=subprocess.PIPE, check=True).stdout

    def shimmed(self, tool: str, *args: str | Path, stdin: Path = Path("/dev/null"), statuses: tuple[int, ...] = (0,)) -> Call:
        program = self.shims / tool if (self.shims / tool).exists() else tool
        return Call([program, *args], stdin, statuses, {"PATH": f"{self.shims}:{SYSTEM_PATH}"})

    def scanner(self, name: str, *args: str | Path) -> Call:
        """A peer's own binary, without its Python launcher and with nothing that uses the network."""
        offline = {"kingfisher": ["--no-validate", "--no-update-check"], "betterleaks": ["--no-banner"]}.get(name, [])
        binary = next(self.peers.glob(f"lib/*/site-packages/{name}/bin/{name}"), self.peers / "bin" / name)
        return Call([binary, *args, *offline], statuses=(0, 1, 200))

    def race(self, calls: dict[str, Call], folder: Path, rounds: int, before_each: str = "") -> dict[str, float]:
        """Medians, in milliseconds. The calls take turns, so that they share whatever else the machine is doing."""
        os.chdir(folder)
        runs: dict[str, list[float]] = {name: [] for name in calls}
        for _ in range(rounds + 1):
            for name, call in calls.items():
                if before_each:
                    self.sh(before_each, folder)
                runs[name].append(self.time(call))
        # The first round warms the caches.
        return {name: statistics.median(done[1:]) for name, done in runs.items()}

    def peak_megabytes(self, call: Call) -> float:
        """By GNU time, since a child of this process would start with this process's peak."""
        report = self.work / "peak"
        self.time(Call(["time", "-qf", "%M", "-o", report, *call.argv], call.stdin, call.statuses, call.env))
        return int(report.read_text()) / 1024

    def time(self, call: Call) -> float:
        streams = [(os.POSIX_SPAWN_OPEN, 0, call.stdin, os.O_RDONLY, 0), (os.POSIX_SPAWN_OPEN, 1, "/dev/null", os.O_WRONLY, 0), (os.POSIX_SPAWN_DUP2, 1, 2)]
        env = self.env | call.env
        program = next(path for folder in ["", *env["PATH"].split(":")] if (path := Path(folder, call.argv[0])).is_absolute() and path.exists())
        started = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(program, tuple(call.argv), env, file_actions=streams), 0)
        elapsed = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) not in call.statuses:
            raise RuntimeError(f"{call.argv} ended with {os.waitstatus_to_exitcode(status)}")
        return elapsed * 1000
