/*
 * The libpq client. It speaks the protocol of docs/clients.md, with the keys "arrays" and
 * "schedule" of ../../../protocol/child.go. Nothing is read or printed on the clock.
 */
#define _GNU_SOURCE

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#include <libpq-fe.h>

#include "json.h"
#include "output.h"

typedef struct Parameters
{
	char **values;
	int *lengths; /* only of binary values */
	int count;
} Parameters;

/* Keeps the compiler from dropping the visit to every value. */
static volatile uintptr_t visited;

static double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static const char *
required(const char *object, const char *key)
{
	const char *value = json_member(object, key);

	if (value == NULL)
		fail("a request lacks a key");
	return value;
}

/* A statement with parameters is prepared once, by its first run. */
static PGresult *
execute(PGconn *conn, const char *query, char **values, int count)
{
	static bool prepared;

	if (count == 0)
		return PQexec(conn, query);
	if (!prepared)
	{
		PGresult *result = PQprepare(conn, "query", query, count, NULL);

		if (PQresultStatus(result) != PGRES_COMMAND_OK)
			fail_connection(conn);
		PQclear(result);
		prepared = true;
	}
	return PQexecPrepared(conn, "query", count, (const char *const *) values, NULL, NULL, 0);
}

/* The published program's work: PQexec, then a visit to every value, with no parsing. */
static PGresult *
fetch(PGconn *conn, const char *query, char **values, int count)
{
	PGresult *result = execute(conn, query, values, count);
	int rows = PQntuples(result);
	int columns = PQnfields(result);
	uintptr_t addresses = 0;

	if (PQresultStatus(result) != PGRES_TUPLES_OK)
		fail_connection(conn);
	for (int row = 0; row < rows; row++)
		for (int column = 0; column < columns; column++)
			if (!PQgetisnull(result, row, column))
				addresses += (uintptr_t) PQgetvalue(result, row, column);
	visited = addresses;
	return result;
}

static void
run_query(PGconn *conn, const char *query, const Parameters *parameters)
{
	double start = now();
	PGresult *result = fetch(conn, query, parameters->values, parameters->count);
	double elapsed = now() - start;

	output_seconds(elapsed);
	output_rows(result, elapsed);
	PQclear(result);
}

static void
sleep_until(double seconds)
{
	int64_t nanoseconds = seconds * 1e9;
	struct timespec due = {nanoseconds / 1000000000, nanoseconds % 1000000000};

	while (now() < seconds && clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) != 0)
		;
}

/* The output is flushed only when its buffer is full, so that checking it seldom interrupts. */
static void
run_schedule(PGconn *conn, const char *query, const Parameters *parameters, const char *schedule)
{
	double start = atof(required(schedule, "start"));
	double end = atof(required(schedule, "end"));
	double interval = atof(required(schedule, "interval"));
	int queries = atoi(required(schedule, "queries"));
	int width = atoi(required(schedule, "width"));

	/* By default a sleep may be 50 microseconds late, which the other clients' timers are not. */
	prctl(PR_SET_TIMERSLACK, 1UL);
	for (int n = 0, first = 0; n < queries && (n == 0 || now() < end); n++)
	{
		double due = start + n * interval;
		PGresult *result;

		sleep_until(due);
		if (interval == 0)
			due = now();
		result = fetch(conn, query, parameters->values + first, width);
		output_rows(result, now() - due);
		PQclear(result);
		first = first + width < parameters->count ? first + width : 0;
	}
	puts("{\"done\":true}");
}

static void
await_pipeline(PGconn *conn)
{
	for (ExecStatusType status = PGRES_COMMAND_OK; status != PGRES_PIPELINE_SYNC;)
	{
		PGresult *result = PQgetResult(conn);

		/* NULL stands between the statements' results. */
		if (result == NULL && PQstatus(conn) == CONNECTION_OK)
			continue;
		status = PQresultStatus(result);
		if (status != PGRES_COMMAND_OK && status != PGRES_PIPELINE_SYNC)
			fail_connection(conn);
		PQclear(result);
	}
}

/* One pipeline with a single sync, and so one transaction. */
static void
run_insert(PGconn *conn, const char *statement, const Parameters *arrays)
{
	const int binary = 1;
	double start = now();
	bool sent = PQenterPipelineMode(conn) && PQsendPrepare(conn, "", statement, 1, NULL);

	for (int i = 0; sent && i < arrays->count; i++)
	{
		const char *value = arrays->values[i];

		sent = PQsendQueryPrepared(conn, "", 1, &value, &arrays->lengths[i], &binary, 0);
	}
	if (!sent || !PQpipelineSync(conn))
		fail_connection(conn);
	await_pipeline(conn);
	if (!PQexitPipelineMode(conn))
		fail_connection(conn);
	output_seconds(now() - start);
}

/* A list has texts, or else the sizes of binary values that follow the request's line. */
static Parameters
read_parameters(const char *list)
{
	Parameters parameters = {0};
	int i = 0;

	for (const char *item = json_first(list); item != NULL; item = json_next(item))
		parameters.count++;
	parameters.values = resize(NULL, (parameters.count + 1) * sizeof(char *));
	parameters.lengths = resize(NULL, (parameters.count + 1) * sizeof(int));
	for (const char *item = json_first(list); item != NULL; item = json_next(item), i++)
	{
		if (*item == '"')
		{
			parameters.values[i] = json_text(item);
			continue;
		}
		parameters.lengths[i] = atoi(item);
		parameters.values[i] = resize(NULL, parameters.lengths[i]);
		if (fread(parameters.values[i], parameters.lengths[i], 1, stdin) != 1)
			fail("the input ends within an array");
	}
	return parameters;
}

static void
serve(PGconn *conn, const char *request)
{
	char *query = json_text(required(request, "query"));
	const char *arrays = json_member(request, "arrays");
	const char *schedule = json_member(request, "schedule");
	Parameters parameters = read_parameters(arrays ? arrays : required(request, "parameters"));

	if (arrays != NULL)
		run_insert(conn, query, &parameters);
	else if (schedule != NULL)
		run_schedule(conn, query, &parameters, schedule);
	else
		run_query(conn, query, &parameters);
	output_flush();

	for (int i = 0; i < parameters.count; i++)
		free(parameters.values[i]);
	free(parameters.values);
	free(parameters.lengths);
	free(query);
}

static PGconn *
log_in(const char *login)
{
	const char *const keys[] = {"dbname", "password", NULL};
	char *url = json_text(required(login, "url"));
	char *password = json_text(required(login, "password"));
	const char *const values[] = {url, password, NULL};
	double start = now();
	PGconn *conn = PQconnectdbParams(keys, values, true);

	if (PQstatus(conn) != CONNECTION_OK)
		fail_connection(conn);
	output_seconds(now() - start);
	free(url);
	free(password);
	return conn;
}

int
main(void)
{
	static char output_buffer[1 << 16];
	char *line = NULL;
	size_t capacity = 0;
	PGconn *conn;

	setvbuf(stdout, output_buffer, _IOFBF, sizeof(output_buffer));
	if (getline(&line, &capacity, stdin) < 0)
		fail("flightbench-libpq reads its requests on standard input: see docs/clients.md");
	conn = log_in(line);
	while (getline(&line, &capacity, stdin) >= 0)
		serve(conn, line);
	PQfinish(conn);
	free(line);
	return EXIT_SUCCESS;
}
