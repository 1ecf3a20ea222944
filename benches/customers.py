"""With 4,000 Faker customers as a source: how many mentions of one are refused, and how many real files are flagged.

The rules were adjusted on the customers called "tuning". Those called "held-out" give the published figures.
Folders named after that word are scanned in place of the packages.
"""

import csv
import importlib
import json
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from datetime import date
from pathlib import Path

from false_refusals import corpus, output
from world import World

CUSTOMERS = 4000
MENTIONS_OF_EACH_FORM = 200
SEEDS = {"tuning": 1, "held-out": 2}


@dataclass
class Customer:
    id: int
    first_name: str
    last_name: str
    email: str
    phone: str
    street: str
    city: str
    birth_date: date

    def dialled(self, form: str) -> str:
        digits = "".join(filter(str.isdigit, self.phone.split("x")[0]))[-10:]
        return form.format(digits[:3], digits[3:6], digits[6:])


FORMS: dict[str, Callable[[Customer], str]] = {
    "full name": lambda c: f"The export fails for {c.first_name} {c.last_name} since Tuesday.",
    "family name first": lambda c: f"Duplicate entry: {c.last_name}, {c.first_name}",
    "name in capitals": lambda c: f"REF {c.first_name} {c.last_name} REFUND".upper(),
    "name in a file's name": lambda c: f"see invoice_{c.first_name}_{c.last_name}.pdf".lower(),
    "email": lambda c: f"WARN bounce to=<{c.email}> status=550",
    "phone as stored": lambda c: f"Call back on {c.phone}.",
    "phone, international": lambda c: f"sms to {c.dialled('+1{}{}{}')} failed",
    "phone, national": lambda c: f"rang {c.dialled('({}) {}-{}')} twice",
    "street": lambda c: f"The parcel for {c.street} came back.",
    "JSON": lambda c: json.dumps({"last_name": c.last_name, "plan": "pro", "first_name": c.first_name}),
    "JSON over lines": lambda c: json.dumps({"id": c.id, "firstName": c.first_name, "active": True, "lastName": c.last_name}, indent=2),
    "SQL": lambda c: f"INSERT INTO users VALUES ({c.id}, '{c.first_name}', '{c.last_name}');",
    "query output": lambda c: f" {c.id} | {c.first_name:12} | {c.last_name:12} | {c.city}",
    "code": lambda c: f'user = User(first_name="{c.first_name}", last_name="{c.last_name}")',
    "surname and birth date": lambda c: f"Ms {c.last_name}, born {c.birth_date:%B} {c.birth_date.day}, {c.birth_date.year}, cannot sign in.",
    "log with a birth date": lambda c: f"kyc mismatch surname={c.last_name} dob={c.birth_date:%m/%d/%Y}",
    "first name and town": lambda c: f"{c.first_name} from {c.city} wrote in again.",
    "id and surname": lambda c: f"Customer {c.id} ({c.last_name}) was charged twice.",
}


def customers(seed: int) -> list[Customer]:
    fake = importlib.import_module("faker").Faker("en_US")
    fake.seed_instance(seed)
    return [
        Customer(
            number, fake.first_name(), fake.last_name(), fake.free_email(), fake.phone_number(), fake.street_address(), fake.city(),
            fake.date_between(date(1940, 1, 1), date(2006, 1, 1)),
        )
        for number in range(1, CUSTOMERS + 1)
    ]


def project(world: World, name: str, people: list[Customer]) -> Path:
    folder, columns = world.work / f"customers-{name}", [column.name for column in fields(Customer)]
    world.sh(f"rm -rf {folder}; mkdir -p {folder}/data {folder}/mentions; cd {folder}; git init -q; echo data/ > .gitignore", world.work)
    with (folder / "data/customers.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(map(asdict, people))
    subprocess.run([world.looselips, "init"], cwd=folder, env=world.env, capture_output=True, check=True)
    (folder / "probe").write_text(people[0].email)
    if terms(world, folder, "probe"):
        print("The source was taken by `init` alone.")
    else:
        print("The source was added with `--column`.")
        world.sh(f"{world.looselips} add --source data/customers.csv --column {' --column '.join(columns)}", folder)
    return folder


def terms(world: World, folder: Path, *paths: str | Path) -> list[dict[str, str]]:
    findings = [json.loads(line) for line in output(world, [world.looselips, "scan", "--json", *paths], folder)]
    return [finding for finding in findings if finding["kind"] == "term"]


def report_mentions(world: World, folder: Path, people: list[Customer], seed: int) -> None:
    chance = random.Random(seed)
    forms: dict[str, str] = {}
    for form, write in FORMS.items():
        for customer in chance.sample(people, MENTIONS_OF_EACH_FORM):
            path = f"mentions/{len(forms)}.txt"
            (folder / path).write_text(write(customer) + "\n")
            forms[path] = form
    refused = {finding["path"] for finding in terms(world, folder, "mentions")}
    (folder / "missed.txt").write_text("".join((folder / path).read_text() for path in forms if path not in refused))
    counts = Counter(forms[path] for path in refused)
    print("| Mention | Refused |\n|---|---|")
    for form in FORMS:
        print(f"| {form} | {counts[form] / MENTIONS_OF_EACH_FORM:.1%} |")
    print(f"| all {len(forms):,} | {len(refused) / len(forms):.1%} |")


def report_real_files(world: World, folder: Path, trees: list[Path]) -> None:
    findings = terms(world, folder, *trees)
    (folder / "flagged.txt").write_text("".join(f"{found['path']}:{found['line']} {found['found']} ({found['origin']})\n" for found in findings))
    flagged = len({finding["path"] for finding in findings})
    files = sum(path.is_file() for tree in trees for path in tree.rglob("*"))
    print(f"{flagged} of {files:,} real files are flagged, {1000 * flagged / files:.2f} in 1,000. See flagged.txt and missed.txt in {folder}.")


def main() -> None:
    world, name = World(Path(sys.argv[1])), sys.argv[2] if sys.argv[2:] else "held-out"
    people = customers(SEEDS[name])
    folder = project(world, name, people)
    report_mentions(world, folder, people, SEEDS[name])
    report_real_files(world, folder, [Path(tree).resolve() for tree in sys.argv[3:]] or [corpus(world, name)])


if __name__ == "__main__":
    main()
