"""psycopg 3 with its C extension, binary results and prepared statements. It holds a list of tuples."""

import time

import psycopg
import psycopg.types.json

from child_protocol import as_text, read_login, read_requests, reply, reply_rows

BYTEA = psycopg.postgres.types["bytea"].oid


def spell(value: object) -> str:
    # A type that psycopg does not know, such as an enum, stays in its binary form.
    return value.decode(errors="replace") if isinstance(value, bytes) else as_text(value)


def serve(cursor: psycopg.RawCursor, request: dict) -> None:
    parameters = request["parameters"]
    start = time.perf_counter()
    rows = cursor.execute(request["query"], parameters or None, prepare=bool(parameters)).fetchall()
    reply(seconds=time.perf_counter() - start)
    reply_rows(rows, [as_text if column.type_code == BYTEA else spell for column in cursor.description])


def main() -> None:
    login = read_login()
    # JSON stays text, as in every other client.
    psycopg.types.json.set_json_loads(bytes.decode)
    start = time.perf_counter()
    with psycopg.connect(
        login["url"], password=login["password"], autocommit=True, cursor_factory=psycopg.RawCursor
    ) as connection:
        reply(seconds=time.perf_counter() - start)
        for request in read_requests():
            with connection.cursor(binary=True) as cursor:
                serve(cursor, request)


try:
    main()
except psycopg.Error as error:
    reply(error=str(error))
