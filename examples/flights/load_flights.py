"""Loads a CSV file of flights into the table "flights", partitioned by month.

usage: load_flights.py FILE.csv[.xz]

The server is the one that PGHOST and the other libpq variables name.
"""

import csv
import io
import lzma
import os
import re
import sys
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

COLUMNS = "departed_at timestamp NOT NULL, delay int, distance int, origin text, destination text"
MISSING = {"", "NA", "N/A", "NAN", "NULL", "\\N"}
MAX_MONTHS = 600


class BadFile(Exception):
    """The message says where, what is wrong and what would be right."""


def local_time(text: str) -> str:
    try:
        if datetime.fromisoformat(text.replace("/", "-")).tzinfo is None:
            return text
    except ValueError:
        pass
    raise ValueError("a local time, year first and with no zone, such as 2001-01-31 17:05:00")


def whole_number(text: str) -> str | None:
    if text.upper() in MISSING:
        return None
    # 1.000 is refused, since it may mean a thousand.
    if match := re.fullmatch(r"([-+]?[0-9]{1,9})(?:[.,]00?)?", text):
        return match[1]
    raise ValueError("a whole number with no separators or unit, such as 1250")


def airport(text: str) -> str:
    if text.isascii() and text.isalnum():
        return text.upper()
    raise ValueError("an airport code, such as SFO")


PARSERS: dict[str, Callable[[str], str | None]] = {
    "departed_at": local_time,
    "delay": whole_number,
    "distance": whole_number,
    "origin": airport,
    "destination": airport,
}


def find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Skips titles above the header; gives its line number, delimiter and names."""
    for number, line in zip(range(1, 21), lines):
        for delimiter in ",;\t|":
            fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = ["_".join(field.lower().split()) for field in fields]
            if all(names.count(name) == 1 for name in PARSERS):
                return number, delimiter, names
    raise BadFile(f"none of the first 20 lines is a header that names {', '.join(PARSERS)}, "
                  "once each")


def parse(lines: Iterator[str]) -> Iterator[list[str | None]]:
    header_line, delimiter, names = find_header(lines)
    wanted = [(names.index(name), parser) for name, parser in PARSERS.items()]
    needed = 1 + max(place for place, _ in wanted)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for fields in reader:
        line = header_line + reader.line_num
        if not any(map(str.strip, fields)):
            continue
        if len(fields) < needed or any(fields[len(names):]):
            raise BadFile(f"line {line} has {len(fields)} fields, but the header has {len(names)}")
        row = []
        for place, parser in wanted:
            try:
                row.append(parser(fields[place].strip()))
            except ValueError as expected:
                raise BadFile(f"line {line}: {names[place]} is {fields[place][:40]!r}, "
                              f"but must be {expected}") from None
        yield row


def read_flights(path: Path) -> Iterator[list[str | None]]:
    """The file's rows, in the order of COLUMNS.  Shows progress on standard error."""
    count = 0
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            unpacked: Any = lzma.open(file) if path.suffix.lower() == ".xz" else file
            text = io.TextIOWrapper(unpacked, encoding="utf-8-sig", newline="")
            for count, row in enumerate(parse(text), 1):
                yield row
                if count % 250_000 == 0:
                    share = f" ({file.tell() / size:.0%})" if size else ""
                    print(f"  {count:,} flights{share}", file=sys.stderr,
                          end="\r" if sys.stderr.isatty() else "\n")
    except UnicodeDecodeError:
        raise BadFile("it is not UTF-8 text; save it as CSV in UTF-8") from None
    except (OSError, EOFError, lzma.LZMAError, csv.Error) as error:
        raise BadFile(getattr(error, "strerror", None) or str(error)) from None
    if count == 0:
        raise BadFile("it has a header but no flights")


def copy_into(connection: psycopg.Connection[Any], table: str, path: Path) -> int:
    cursor = connection.cursor()
    with cursor.copy(sql.SQL("COPY {} FROM STDIN").format(sql.Identifier(table))) as copy:
        for row in read_flights(path):
            copy.write_row(row)
    return cursor.rowcount


def load(connection: psycopg.Connection[Any], path: Path) -> int:
    # The months, and so the partitions, are known only once the file is read.
    connection.execute(f"""
        CREATE TABLE flights ({COLUMNS}) PARTITION BY RANGE (departed_at);
        CREATE TEMP TABLE arriving (LIKE flights) ON COMMIT DROP""")
    count = copy_into(connection, "arriving", path)
    months = connection.execute("""
        SELECT to_char(month, '"flights_"YYYY_MM'), month::text, (month + interval '1 month')::text
        FROM (SELECT DISTINCT date_trunc('month', departed_at) AS month FROM arriving) m
        """).fetchall()
    if len(months) > MAX_MONTHS:
        raise BadFile(f"its flights fall in {len(months)} months, and the limit is {MAX_MONTHS}")
    for name, first, following in months:
        connection.execute(
            sql.SQL("CREATE TABLE {} PARTITION OF flights FOR VALUES FROM ({}) TO ({})").format(
                sql.Identifier(name), first, following))
    connection.execute("""
        CREATE TABLE flights_other PARTITION OF flights DEFAULT;
        INSERT INTO flights TABLE arriving;
        CREATE INDEX ON flights (departed_at);
        ANALYZE flights""")
    return count


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    path = Path(sys.argv[1])
    print(f"Loading {path}", flush=True)
    try:
        with psycopg.connect() as connection:
            count = load(connection, path)
    except (BadFile, psycopg.Error) as error:
        sys.exit(f"Could not load {path}: {error}")
    print(f"Loaded {count:,} flights.      ")


if __name__ == "__main__":
    main()
