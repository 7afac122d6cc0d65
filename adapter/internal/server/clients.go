package server

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc/metadata"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/statement"
)

// This file is the only one that tells one kind of client from another.

// jdbcAgent is in the user agent of Arrow's JDBC driver from version 19.
const jdbcAgent = "JDBC Flight SQL Driver"

func userAgentHas(ctx context.Context, part string) bool {
	agents := metadata.ValueFromIncomingContext(ctx, "user-agent")
	return slices.ContainsFunc(agents, func(agent string) bool { return strings.Contains(agent, part) })
}

// isJava stands for JDBC, whose version 18 cannot be told from other Java clients.
func isJava(ctx context.Context) bool {
	return userAgentHas(ctx, jdbcAgent) || userAgentHas(ctx, "grpc-java")
}

// isDatabaseSQL is true of arrow-go's database/sql driver, which never shakes hands.
func isDatabaseSQL(ctx context.Context) bool {
	return callerOf(ctx).sendsPassword && userAgentHas(ctx, "grpc-go") && !userAgentHas(ctx, "ADBC") && !isJava(ctx)
}

// answerAt is when GetFlightInfo answers this client.
func answerAt(ctx context.Context) statement.AnswerAt {
	switch {
	case isJava(ctx):
		// JDBC's cancel and query timeout interrupt DoGet, and not GetFlightInfo.
		return statement.AtSnapshot
	case isDatabaseSQL(ctx):
		// This driver ends its rows quietly if an error comes in mid-stream.
		return statement.AtEnd
	}
	return statement.AtFirstBatch
}

// clientSettings are the settings that a new session starts with.
func clientSettings(ctx context.Context) (settings []backend.Setting) {
	set := func(name, value string) {
		if value != "" {
			settings = append(settings, backend.Setting{Name: name, Value: value})
		}
	}
	if isJava(ctx) {
		set("arrow_flight_sql.client_ignores_rollback", "on")
	}
	// JDBC 18 would show a uuid as sixteen raw bytes.
	if isJava(ctx) && !userAgentHas(ctx, jdbcAgent) {
		set("arrow_flight_sql.uuid_as_text", "on")
	}
	// JDBC sends the properties of its URL as headers.
	set("TimeZone", lastHeader(ctx, "timezone"))
	set("arrow_flight_sql.jdbc_autocommit", lastHeader(ctx, "autocommit"))
	return settings
}
