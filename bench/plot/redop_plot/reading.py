"""Reads CSV and JSON results, also as a spreadsheet saves them again."""

import csv
import io
import json
import math
import re
import unicodedata
from pathlib import Path
from typing import Any

from .results import REALS, Case, InputError, Row, judge_by_controls

FORMAT_VERSION = 1
REQUIRED = ("format_version", "bytes", "variant", "median_us", "gb_per_s", "speedup", "collective")
KEYWORDS = ("variant", "baseline", "collective", "op", "type", "buffers", "mode", "device")
NO_VALUE = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
# Nobody groups the digits before an exponent, so either mark is a decimal mark there.
SCIENTIFIC = re.compile(r"\d([.,])\d+[eE][-+]?\d+")

# Where a row stands in its file, and its fields as text.
Record = tuple[str, dict[str, str]]


def json_records(text: str) -> list[Record]:
    try:
        document = json.loads(text)
        version = {"format_version": document["format_version"]}
        check_version(str(version["format_version"]))
        rows = [{**version, **document["run"], **row} for row in document["rows"]]
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON: {error}") from error
    except (KeyError, TypeError) as error:
        raise InputError("it is JSON, but not redop-bench's") from error
    return [
        (f"row {number}", {key: "" if value is None else str(value) for key, value in row.items()})
        for number, row in enumerate(rows, 1)
    ]


def tidy(cell: str) -> str:
    """Without the odd spaces and unseen characters that would split one case in two."""
    spaced = " ".join(unicodedata.normalize("NFKC", cell).split())
    return "".join(filter(str.isprintable, spaced)).strip()


def column_name(cell: str) -> str:
    return re.sub("[ -]", "_", tidy(cell).lower())


def csv_records(text: str) -> list[Record]:
    """A spreadsheet may change the delimiter, and put titles and empty rows around the table."""
    found = re.search(r"([,;\t|])[ \"]*variant[ \"]*[,;\t|\r\n]", text, re.IGNORECASE)
    found = found or re.search(r"variant[ \"]*([,;\t|])", text, re.IGNORECASE)
    if not found:
        raise InputError("it has no column named variant: write it with redop-bench -o FILE.csv")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=found[1], skipinitialspace=True)
    header: list[str] = []
    records = []
    for cells in reader:
        names = [column_name(cell) for cell in cells]
        if "variant" in names:
            header = names
            for name in REQUIRED:
                if header.count(name) != 1:
                    raise InputError(f"line {reader.line_num} needs one column named {name}")
        elif header and sum(map(bool, names)) > 1:
            last_named = max(place for place, name in enumerate(header) if name)
            if len(cells) <= last_named or any(names[len(header) :]):
                raise InputError(
                    f"line {reader.line_num} has {len(cells)} cells, and the header {len(header)}"
                )
            fields = {name: tidy(cells[place]) for place, name in enumerate(header) if name}
            records.append((f"line {reader.line_num}", fields))
    return records


def decimal_mark(records: list[Record]) -> str:
    """1.234 could be a thousand, so the mark comes from values that read only one way."""
    doubtful = ""
    for where, fields in records:
        for name in REALS:
            value = fields.get(name, "")
            marks = re.findall("[.,]", value)
            if re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", value) and len(set(marks)) == 1:
                doubtful = doubtful or f"{where}: {name} is {value}"
            elif marks and not SCIENTIFIC.fullmatch(value):
                return str(marks[-1])
    if doubtful:
        raise InputError(f"{doubtful}, which reads two ways: give --decimal . or --decimal ,")
    return "."


def read_number(fields: dict[str, str], name: str, mark: str) -> float:
    text = fields.get(name, "")
    if text.lower() in NO_VALUE and name not in REQUIRED:
        return math.nan
    if scientific := SCIENTIFIC.fullmatch(text):
        mark = scientific[1]
    grouping = r"[\s'\u2019" + ("," if mark == "." else ".") + "]"
    whole = rf"(\d*|[1-9]\d{{0,2}}(?:{grouping}\d{{2,3}})*{grouping}\d{{3}})"
    parts = re.fullmatch(rf"'?\+?{whole}(?:[{mark}](\d*))?([eE][-+]?\d+)?", text)
    if parts and (parts[1] or parts[2]):
        value = float(f"{re.sub(grouping, '', parts[1])}.{parts[2] or 0}{parts[3] or ''}")
        if 1e-30 < value < 1e30 or (value == 0 and name in ("root", "hidden")):
            return value
    raise InputError(f'{name} is "{text}", not a positive number with the decimal mark "{mark}"')


def read_whole(fields: dict[str, str], name: str, mark: str) -> int:
    value = read_number(fields, name, mark)
    if math.isnan(value):
        return 0
    if not value.is_integer():
        raise InputError(f'{name} is "{fields[name]}", not a whole number')
    return int(value)


def read_flag(fields: dict[str, str], name: str) -> bool:
    text = fields.get(name, "").lower()
    if text in ("true", "1", "yes", "y", "wahr", "vrai", "verdadero", "vero", "waar"):
        return True
    if text in ("false", "0", "no", "n", "falsch", "faux", "falso", "onwaar", ""):
        return False
    raise InputError(f'{name} is "{fields[name]}": write true or false')


def check_version(version: str) -> None:
    if not re.fullmatch(rf"{FORMAT_VERSION}([.,]0*)?", version):
        raise InputError(f'format_version is "{version}"; this redop-plot reads {FORMAT_VERSION}')


def read_row(fields: dict[str, str], mark: str) -> Row:
    check_version(fields["format_version"])
    fields = fields | {name: fields[name].lower() for name in KEYWORDS if name in fields}
    for name in ("variant", "collective"):
        if not fields.get(name):
            raise InputError(f"{name} is empty")
    case: dict[str, Any] = {name: fields.get(name, "") for name in Case._fields}
    case.update({name: read_whole(fields, name, mark) for name in ("root", "ranks", "nodes")})
    case["in_place"] = read_flag(fields, "in_place")
    reals = {name: read_number(fields, name, mark) for name in (*REALS, "hidden")}
    causes = fields.get("unreliable", "")
    if causes.lower() in NO_VALUE:
        causes = "ranks share cores" if read_flag(fields, "oversubscribed") else ""
    size = read_whole(fields, "bytes", mark)
    return Row(Case(**case), fields["variant"], size, **reals, unreliable=causes)


def read_file(path: Path, mark: str | None = None) -> list[Row]:
    try:
        data = path.read_bytes()
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        text = data.decode(encoding, errors="replace")
        if text.lstrip().startswith("{"):
            records, mark = json_records(text), "."
        else:
            records = csv_records(text) if text.strip() else []
            mark = mark or decimal_mark(records)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error
    rows = []
    for where, fields in records:
        try:
            rows.append(read_row(fields, mark))
        except InputError as error:
            raise InputError(f"{path}: {where}: {error}") from error
    return rows if all("unreliable" in fields for _, fields in records) else judge_by_controls(rows)
