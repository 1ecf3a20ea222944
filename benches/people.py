"""How many tables of people are refused, how many files of real source are flagged, and the same for Presidio.

The rules were adjusted on "tuning": one seed, and one set of packages. "held-out" gives the published figures.
"""

import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import people_tables
from false_refusals import corpus, output
from world import World

SEEDS = {"tuning": 1, "held-out": 2}
TABLES_OF_EACH = 10
PRESIDIO_SAMPLE = 150
# Presidio is slow, so it reads only this much of a file.
PRESIDIO_CHARACTERS = 10_000
IDENTIFYING = ["EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN"]


def flagged(world: World, folder: Path) -> dict[str, int]:
    """The line of the finding in each file that has one."""
    findings = map(json.loads, output(world, [world.looselips, "scan", "--json", "."], folder))
    return {finding["path"]: finding["line"] for finding in findings if finding["kind"] == "people"}


def locale_of(name: str) -> str:
    return name.split("-")[0]


def shape_of(name: str) -> str:
    return name.split(".", 1)[1]


def report_tables(tables: list[Path], refused: set[str]) -> None:
    print(f"tables: {len(refused)} of {len(tables)} refused ({len(refused) / len(tables):.1%})")
    for group in (locale_of, shape_of):
        totals, found = Counter(group(table.name) for table in tables), Counter(map(group, refused))
        print("  " + ", ".join(f"{name} {found[name] / total:.0%}" for name, total in totals.items()))


def report_presidio(samples: dict[str, list[Path]]) -> None:
    """Presidio finds values and has no notion of a table, so two rules are put on top of it."""
    import spacy  # type: ignore[import-not-found]
    from presidio_analyzer import AnalyzerEngine  # type: ignore[import-not-found]

    if not spacy.util.is_package("en_core_web_lg"):
        print("Presidio did not run: install spaCy's en_core_web_lg beside it")
        return
    engine = AnalyzerEngine()
    for name, files in samples.items():
        anything = several = 0
        for file in files:
            text = file.read_text(errors="replace")[:PRESIDIO_CHARACTERS]
            results = engine.analyze(text, "en", entities=["PERSON", *IDENTIFYING], score_threshold=0.4)
            counts = Counter(kind for kind, _ in {(found.entity_type, text[found.start : found.end]) for found in results})
            anything += bool(counts)
            several += sum(count >= 5 for count in counts.values()) >= 2
        print(f"Presidio, {len(files)} {name}: {anything} with any personal value, {several} with five values each of two kinds")


def main() -> None:
    world, part = World(Path(sys.argv[1])), sys.argv[2] if sys.argv[2:] else "held-out"
    source = corpus(world, part)
    with tempfile.TemporaryDirectory() as name:
        people_tables.write(Path(name), SEEDS[part], TABLES_OF_EACH)
        tables = sorted(Path(name).iterdir())
        refused = set(flagged(world, Path(name)))
        report_tables(tables, refused)

        files = sorted(path for path in source.rglob("*") if path.is_file())
        found, listing = flagged(world, source), world.work / f"people-{part}.txt"
        listing.write_text("".join(f"{path}:{line}\n" for path, line in found.items()))
        print(f"source: {len(found)} of {len(files):,} files flagged; read them in {listing}")

        pick = random.Random(SEEDS[part])
        some_tables, some_files = pick.sample(tables, PRESIDIO_SAMPLE), pick.sample(files, PRESIDIO_SAMPLE)
        ours = sum(table.name in refused for table in some_tables), sum(str(file.relative_to(source)) in found for file in some_files)
        print(f"looselips, on Presidio's sample: {ours[0]} tables, {ours[1]} source files", flush=True)
        report_presidio({"tables": some_tables, "source files": some_files})


if __name__ == "__main__":
    main()
