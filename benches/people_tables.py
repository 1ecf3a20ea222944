"""Tables of Faker's people, in many shapes and locales, with a random choice and order of columns."""

import csv
import html
import io
import json
import random
import zipfile
from collections.abc import Callable
from datetime import date
from pathlib import Path

from faker import Faker  # type: ignore[import-not-found]

Table = list[dict[str, str]]
FIELDS = ["name", "first_name", "last_name", "email", "phone", "address", "born", "ssn", "card", "iban"]
ENGLISH = "name first_name last_name email phone address date_of_birth national_id card_number iban"
HEADERS = {
    "en_US": ENGLISH,
    "en_GB": "Full_Name Forename Surname Email Telephone Address DOB NI_Number Card IBAN",
    "de_DE": "Name Vorname Nachname E-Mail Telefon Anschrift Geburtsdatum Steuer-ID Kreditkarte IBAN",
    "fr_FR": "nom_complet prénom nom courriel téléphone adresse date_de_naissance NIR carte IBAN",
    "es_ES": "nombre_completo nombre apellidos correo teléfono dirección fecha_de_nacimiento DNI tarjeta IBAN",
    "pt_BR": "nome_completo nome sobrenome email telefone endereço data_de_nascimento CPF cartão IBAN",
    "it_IT": "nominativo nome cognome email telefono indirizzo data_di_nascita codice_fiscale carta IBAN",
    "nl_NL": "naam voornaam achternaam e-mail telefoon adres geboortedatum BSN kaart IBAN",
    "ja_JP": "氏名 名 姓 メール 電話番号 住所 生年月日 個人番号 カード番号 口座番号",
    "zh_CN": "姓名 名 姓 邮箱 电话 地址 出生日期 身份证号 卡号 银行账号",
    "en_IN": "name firstName lastName email mobile address dob aadhaar card iban",
}


def separated(table: Table, delimiter: str = ",", header: bool = True) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(([list(table[0])] if header else []) + [list(row.values()) for row in table])
    return text.getvalue()


def ruled(table: Table, edge: str) -> str:
    rows = [list(table[0])] + [list(row.values()) for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "".join(f"{edge} {' | '.join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))} {edge}\n" for row in rows)


def each(table: Table, row: str, cell: Callable[[str, str], str], between: str = "") -> str:
    return "".join(row.format(between.join(cell(name, value) for name, value in person.items())) for person in table)


def inserts(table: Table) -> str:
    return each(table, f"INSERT INTO t ({', '.join(table[0])}) VALUES ({{}});\n", lambda _, value: "'" + value.replace("'", "''") + "'", ", ")


def web_page(table: Table) -> str:
    head = each(table[:1], "<tr>{}</tr>\n", lambda name, _: f"<th>{name}</th>")
    return "<table>\n" + head + each(table, "<tr>\n{}</tr>\n", lambda _, value: f"  <td>{html.escape(value)}</td>\n") + "</table>\n"


def notebook(table: Table) -> str:
    output = {"output_type": "stream", "name": "stdout", "text": ruled(table, "").replace("|", "").splitlines(keepends=True)}
    return json.dumps({"cells": [{"cell_type": "code", "source": ["print(df)"], "outputs": [output]}], "nbformat": 4}, indent=1, ensure_ascii=False)


SHAPES: dict[str, Callable[[Table], str]] = {
    "csv": separated,
    "headless.tsv": lambda table: separated(table, "\t", header=False),
    "json": lambda table: json.dumps(table, indent=2, ensure_ascii=False),
    "jsonl": lambda table: "".join(json.dumps(row) + "\n" for row in table),
    "yaml": lambda table: each(table, "- {}\n", lambda name, value: f"{name}: {value}", "\n  "),
    "sql": inserts,
    "psql.txt": lambda table: ruled(table, ""),
    "expanded.txt": lambda table: each(table, "-[ RECORD ]------\n{}", lambda name, value: f"{name:20}| {value}\n"),
    "md": lambda table: ruled(table, "|"),
    "html": web_page,
    "xml": lambda table: each(table, "<row>{}</row>\n", lambda name, value: f"<{name}>{html.escape(value)}</{name}>"),
    "py": lambda table: "ROWS = [\n" + each(table, "    Row({}),\n", lambda name, value: f"{name}={value!r}", ", ") + "]\n",
    "log": lambda table: each(table, "2026-03-14T09:26:53Z INFO saved {}\n", lambda name, value: f"{name}={value}", " "),
    "ipynb": notebook,
}


def columns_of(table: Table) -> dict[str, list[str]]:
    return {name: [row[name] for row in table] for name in table[0]}


def data_frame(table: Table) -> str:
    vectors = (f"  `{name}` = c({json.dumps(values, ensure_ascii=False)[1:-1]})" for name, values in columns_of(table).items())
    return "people <- data.frame(\n" + ",\n".join(vectors) + "\n)\n"


BY_COLUMN: dict[str, Callable[[Table], str]] = {
    "columns.json": lambda table: json.dumps({name: dict(enumerate(values)) for name, values in columns_of(table).items()}, separators=(",", ":")),
    "dict.txt": lambda table: repr(columns_of(table)),
    "R": data_frame,
    "lists.py": lambda table: "".join(f"{name.replace('-', '_')} = {json.dumps(values, indent=4, ensure_ascii=False)}\n" for name, values in columns_of(table).items()),
}


def bare_phone(fake: Faker) -> str:
    """The last ten digits, with no extension and no leading zero."""
    return "".join(filter(str.isdigit, fake.phone_number().split("x")[0]))[-10:].lstrip("0")


def write_workbook(file: Path, rows: list[list[str | int]]) -> None:
    """The two parts that hold the cells, as Excel lays them out: text in one, numbers in the other."""
    strings = [cell for row in rows for cell in row if isinstance(cell, str)]
    sheet = ""
    for number, row in enumerate(rows, 1):
        sheet += "<row>"
        for column, cell in zip("AB", row, strict=True):
            kind, value = ("s", strings.index(cell)) if isinstance(cell, str) else ("n", cell)
            sheet += f'<c r="{column}{number}" t="{kind}"><v>{value}</v></c>'
        sheet += "</row>"
    with zipfile.ZipFile(file, "w") as workbook:
        workbook.writestr("xl/sharedStrings.xml", "<sst>" + "".join(f"<si><t>{html.escape(text)}</t></si>" for text in strings) + "</sst>")
        workbook.writestr("xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{sheet}</sheetData></worksheet>")


def write_pairs(stem: Path, fake: Faker, count: int) -> None:
    """A name and one more field, which shows nothing by itself."""
    names = [fake.name() for _ in range(count)]
    stem.with_suffix(".contact.csv").write_text(separated([{"Name": name, "Contact": bare_phone(fake)} for name in names]))
    stem.with_suffix(".labels.txt").write_text("".join(f"{name}\n{fake.address()}\n\n" for name in names))
    phones: list[list[str | int]] = [[name, int(bare_phone(fake))] for name in names]
    write_workbook(stem.with_suffix(".phones.xlsx"), [["Name", "Phone"], *phones])
    births: list[list[str | int]] = [[name, (fake.date_of_birth(minimum_age=18, maximum_age=90) - date(1899, 12, 30)).days] for name in names]
    write_workbook(stem.with_suffix(".births.xlsx"), [["Name", "Date of birth"], *births])


def table_of(fake: Faker, locale: str, pick: random.Random) -> Table:
    """A name, an email or a phone, and one to three more fields. Half of the tables have Faker's example.com emails."""
    date_format = pick.choice(["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y"])
    values: dict[str, Callable[[], str]] = {
        "name": fake.name,
        "first_name": fake.first_name,
        "last_name": fake.last_name,
        "email": pick.choice([fake.email, fake.free_email]),
        "phone": fake.phone_number,
        "address": lambda: fake.address().replace("\n", ", "),
        "born": lambda: fake.date_of_birth(minimum_age=18, maximum_age=90).strftime(date_format),
        "ssn": fake.aadhaar_id if locale == "en_IN" else fake.ssn,
        "card": fake.credit_card_number,
        "iban": fake.iban,
    }
    contact = pick.choice(["email", "phone"])
    more = pick.sample([field for field in FIELDS[3:] if field != contact], pick.randint(1, 3))
    columns = [contact, *more]
    pick.shuffle(columns)
    columns = pick.choice([["name"], ["first_name", "last_name"]]) + columns
    header = dict(zip(FIELDS, pick.choice([HEADERS[locale], ENGLISH]).split(), strict=True))
    return [{"id": str(number)} | {header[column]: values[column]() for column in columns} for number in range(1, pick.randint(10, 20) + 1)]


def write(folder: Path, seed: int, of_each: int) -> None:
    pick = random.Random(seed)
    for shapes in (SHAPES, BY_COLUMN):
        for locale in HEADERS:
            fake = Faker(locale)
            fake.seed_instance(seed)
            for shape, render in shapes.items():
                for number in range(of_each):
                    (folder / f"{locale}-{number}.{shape}").write_text(render(table_of(fake, locale, pick)))
    for locale in HEADERS:
        fake = Faker(locale)
        fake.seed_instance(seed)
        for number in range(of_each):
            write_pairs(folder / f"{locale}-{number}", fake, pick.randint(10, 20))
