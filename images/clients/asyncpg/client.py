"""asyncpg on uvloop, with a prepared statement. It holds a list of records."""

import datetime
import decimal
import os
import time

import asyncpg
import uvloop

from child_protocol import as_text, read_login, read_requests, reply, reply_rows

# asyncpg takes no text for a parameter of these types.
PARSERS = {
    "bool": lambda text: text.lower() in ("t", "true", "y", "yes", "on", "1"),
    "int2": int,
    "int4": int,
    "int8": int,
    "oid": int,
    "float4": float,
    "float8": float,
    "numeric": decimal.Decimal,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "timestamp": datetime.datetime.fromisoformat,
    "timestamptz": datetime.datetime.fromisoformat,
}

# These are what asyncpg makes of PostgreSQL's infinities.
INFINITIES = {
    datetime.date.max: "infinity",
    datetime.date.min: "-infinity",
    datetime.datetime.max: "infinity",
    datetime.datetime.min: "-infinity",
}


def spell(value: object) -> str:
    return INFINITIES[value] if isinstance(value, datetime.date) and value in INFINITIES else as_text(value)


async def main() -> None:
    login = read_login()
    # A timestamptz parameter without an offset is then read in the server's zone, as the server would read it.
    os.environ["TZ"] = login["time_zone"]
    time.tzset()
    start = time.perf_counter()
    connection = await asyncpg.connect(login["url"], password=login["password"])
    reply(seconds=time.perf_counter() - start)
    statement = None
    for request in read_requests():
        start = time.perf_counter()
        if statement is None:
            statement = await connection.prepare(request["query"])
            parsers = [PARSERS.get(parameter.name, str) for parameter in statement.get_parameters()]
        rows = await statement.fetch(*(parse(text) for parse, text in zip(parsers, request["parameters"])))
        reply(seconds=time.perf_counter() - start)
        reply_rows(rows, [spell] * len(statement.get_attributes()))
        del rows
    await connection.close()


try:
    uvloop.run(main())
except asyncpg.PostgresError as error:
    reply(error=str(error))
