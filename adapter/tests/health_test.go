//go:build integration && linux

package tests

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

func TestHealthFollowsPostgresWithoutALogin(t *testing.T) {
	t.Parallel()
	const serving, notServing = healthpb.HealthCheckResponse_SERVING, healthpb.HealthCheckResponse_NOT_SERVING
	server := startCluster(t, "max_connections = 3", "superuser_reserved_connections = 0", "authentication_timeout = 2")
	conn, err := grpc.NewClient(
		"passthrough:///"+server.flightAddress(),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
	)
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	health := healthpb.NewHealthClient(conn)

	for _, service := range []string{"", "arrow.flight.protocol.FlightService"} {
		answer, err := health.Check(t.Context(), &healthpb.HealthCheckRequest{Service: service})
		require.NoError(t, err)
		require.Equal(t, serving, answer.Status)
	}
	all, err := health.List(t.Context(), &healthpb.HealthListRequest{})
	require.NoError(t, err)
	require.Equal(t, serving, all.Statuses[""].Status)
	_, err = health.Check(t.Context(), &healthpb.HealthCheckRequest{Service: "other"})
	requireStatus(t, err, codes.NotFound)
	_, err = health.Check(t.Context(), &healthpb.HealthCheckRequest{Service: strings.Repeat("x", 2000)})
	requireStatus(t, err, codes.ResourceExhausted)
	server.setHBA(t, "host all all 127.0.0.1/32 trust")

	// The watch outlasts authentication_timeout.
	watch, err := health.Watch(t.Context(), &healthpb.HealthCheckRequest{})
	require.NoError(t, err)
	requireNext := func(want healthpb.HealthCheckResponse_ServingStatus) {
		t.Helper()
		answer, err := watch.Recv()
		require.NoError(t, err)
		require.Equal(t, want, answer.Status)
	}
	requireNext(serving)
	first := server.admin(t, "postgres")
	first.await(t, "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'", "1")
	server.admin(t, "postgres")
	last := server.admin(t, "postgres")
	requireNext(notServing)
	server.awaitLog(t, "NOT_SERVING: FATAL: sorry, too many clients")
	last.close()
	requireNext(serving)

	require.NoError(t, server.postmaster.Process.Signal(syscall.SIGTERM))
	requireNext(notServing)
	require.NotContains(t, server.log(), `"arrow_flight_sql"`, "a probe is no failed login")
}
