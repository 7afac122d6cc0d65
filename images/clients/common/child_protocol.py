"""The protocol of docs/clients.md, for the clients that are written in Python."""

import datetime
import decimal
import gc
import itertools
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

# Rows go back in parts, so that their text adds nothing to the peak memory.
PART_ROWS = 1000


def read_login() -> dict:
    # As in the Go clients, the collector does not run on the clock. It would walk every row again and again.
    gc.disable()
    return json.loads(sys.stdin.readline())


def read_requests() -> Iterator[dict]:
    return map(json.loads, sys.stdin)


def reply(data: bytes = b"", **message: float | str) -> None:
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n" + data)
    sys.stdout.buffer.flush()


def as_text(value: object) -> str:
    """Spells a value as PostgreSQL does, where the harness would not understand str."""
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return str(value)


def reply_rows(rows: Iterable[Sequence[object]], spellers: Sequence[Callable[[object], str]]) -> None:
    """Writes rows as CSV. Each column has a function that spells its values."""

    def field(spell: Callable[[object], str], value: object) -> str:
        return "" if value is None else '"' + spell(value).replace('"', '""') + '"'

    for part in itertools.batched(rows, PART_ROWS):
        data = "".join(",".join(map(field, spellers, row)) + "\n" for row in part).encode()
        reply(data, format="csv", bytes=len(data), more=True)
    reply(format="csv", bytes=0)
