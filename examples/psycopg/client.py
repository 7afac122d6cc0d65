"""A client for flightbench: psycopg fetches every row as Python's own objects."""

import decimal
import json
import sys
import time
from collections.abc import Sequence

import psycopg
import psycopg.types.json


def say(**message: float | str) -> None:
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
    sys.stdout.buffer.flush()


def field(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bytes):
        value = "\\x" + value.hex()
    elif isinstance(value, decimal.Decimal):
        value = format(value, "f")  # str would write a small number with an exponent.
    return '"' + str(value).replace('"', '""') + '"'


def as_csv(rows: Sequence[Sequence[object]]) -> bytes:
    return "".join(",".join(map(field, row)) + "\n" for row in rows).encode()


# JSON stays text, because its spelling is checked.
psycopg.types.json.set_json_loads(bytes.decode)
login = json.loads(sys.stdin.readline())
start = time.perf_counter()
with psycopg.connect(login["url"], password=login["password"], autocommit=True) as connection:
    say(seconds=time.perf_counter() - start)
    for line in sys.stdin:
        # psycopg has placeholders of its own, so this takes the query with its values written in.
        query = json.loads(line)["literal_query"]

        start = time.perf_counter()
        rows = connection.execute(query).fetchall()
        say(seconds=time.perf_counter() - start)

        data = as_csv(rows)
        say(format="csv", bytes=len(data))
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        del rows, data
