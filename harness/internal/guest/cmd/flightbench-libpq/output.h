/*
 * Writes the replies of docs/clients.md, and ends the program on a failure.
 */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <stddef.h>

#include <libpq-fe.h>

extern _Noreturn void fail(const char *message);
extern _Noreturn void fail_connection(const PGconn *conn);

/* realloc, which fails in place of returning NULL. */
extern void *resize(void *memory, size_t size);

extern void output_seconds(double seconds);

/* Writes a result as CSV. The last header also gives the seconds. Nothing is flushed. */
extern void output_rows(const PGresult *result, double seconds);

extern void output_flush(void);

#endif
