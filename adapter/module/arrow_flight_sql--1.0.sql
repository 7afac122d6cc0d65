-- Use CREATE EXTENSION arrow_flight_sql to load this file.

-- A row for each Flight session, and rows with no pid for the gateway. The details are NULL where
-- pg_stat_activity would hide its own.
CREATE FUNCTION arrow_flight_sql_status(OUT pid integer, OUT details text)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'afs_status'
LANGUAGE C VOLATILE PARALLEL SAFE;

CREATE VIEW arrow_flight_sql_sessions AS
SELECT status.pid, activity.usename, activity.datname, activity.client_addr, activity.client_port, session.*
FROM arrow_flight_sql_status() AS status
JOIN pg_catalog.pg_stat_activity AS activity ON activity.pid OPERATOR(pg_catalog.=) status.pid
LEFT JOIN pg_catalog.json_to_record(status.details::pg_catalog.json) AS session (
	tls boolean, state pg_catalog.text, rows_sent bigint, bytes_sent bigint, bytes_spilled bigint
) ON true;

CREATE VIEW arrow_flight_sql_gateway AS
SELECT gateway.*
FROM pg_catalog.json_to_record((
	SELECT pg_catalog.json_object_agg(field.key, field.value)
	FROM arrow_flight_sql_status() AS status, pg_catalog.json_each(status.details::pg_catalog.json) AS field
	WHERE status.pid IS NULL
)) AS gateway (
	pid integer, up_since pg_catalog.timestamptz, restarts integer, last_error pg_catalog.text, memory_bytes bigint,
	sessions integer, suspended_sessions integer, backends integer,
	logins bigint, rows_sent bigint, bytes_sent bigint, bytes_spilled bigint
);

GRANT SELECT ON arrow_flight_sql_sessions, arrow_flight_sql_gateway TO PUBLIC;
