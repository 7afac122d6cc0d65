#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"

/* A result goes out in parts of about this size, so that it adds nothing to the peak memory. */
#define PART_BYTES (64 * 1024)

static char *part;
static size_t part_length, part_capacity;

void
fail(const char *message)
{
	fprintf(stderr, "%s\n", message);
	exit(EXIT_FAILURE);
}

/* An error of the server's is a reply. A lost connection is a crash. */
void
fail_connection(const PGconn *conn)
{
	const char *message = PQerrorMessage(conn);

	if (strstr(message, "ERROR:  ") != NULL || strstr(message, "FATAL:  ") != NULL)
	{
		fputs("{\"error\":\"", stdout);
		for (const unsigned char *at = (const unsigned char *) message; *at != '\0'; at++)
			printf(*at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
		puts("\"}");
	}
	fail(message);
}

void *
resize(void *memory, size_t size)
{
	memory = realloc(memory, size);
	if (memory == NULL)
		fail("out of memory");
	return memory;
}

void
output_flush(void)
{
	if (fflush(stdout) != 0)
		fail("could not write the reply");
}

void
output_seconds(double seconds)
{
	printf("{\"seconds\":%.9f}\n", seconds);
	output_flush();
}

static void
append_field(const char *value, size_t length, bool is_null, char separator)
{
	size_t needed = part_length + 2 * length + 3;

	if (needed > part_capacity)
	{
		part_capacity = needed + PART_BYTES;
		part = resize(part, part_capacity);
	}
	if (is_null || (length > 0 && strpbrk(value, ",\"\r\n") == NULL))
	{
		memcpy(part + part_length, value, length);
		part_length += length;
	}
	else
	{
		part[part_length++] = '"';
		for (size_t i = 0; i < length; i++)
		{
			if (value[i] == '"')
				part[part_length++] = '"';
			part[part_length++] = value[i];
		}
		part[part_length++] = '"';
	}
	part[part_length++] = separator;
}

static void
write_part(void)
{
	if (part_length > 0)
		fwrite(part, 1, part_length, stdout);
	part_length = 0;
}

void
output_rows(const PGresult *result, double seconds)
{
	int rows = PQntuples(result);
	int columns = PQnfields(result);

	for (int row = 0; row < rows; row++)
	{
		if (part_length >= PART_BYTES)
		{
			printf("{\"format\":\"csv\",\"bytes\":%zu,\"more\":true}\n", part_length);
			write_part();
		}
		for (int column = 0; column < columns; column++)
			append_field(PQgetvalue(result, row, column), PQgetlength(result, row, column),
						 PQgetisnull(result, row, column), column + 1 < columns ? ',' : '\n');
	}
	printf("{\"format\":\"csv\",\"bytes\":%zu,\"seconds\":%.9f}\n", part_length, seconds);
	write_part();
}
