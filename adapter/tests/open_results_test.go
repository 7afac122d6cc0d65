//go:build integration && linux

package tests

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// manyRows is about 40 MB, which is more than all the buffers between a backend and its client.
const (
	manyRows = 20_000
	allOfT   = "SELECT id, repeat('x', 2000) FROM t"
	// stuck is a pure read that fills its first batch, and then sleeps.
	stuck = "SELECT repeat('x', 200000), pg_sleep(600 * i) FROM generate_series(0, 1) i"
)

func fillT(admin admin) {
	admin.exec(fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT generate_series(1, %d) id", manyRows))
}

// countRest includes the batch that open has read.
func countRest(t checker, reader *flight.Reader) (rows int64) {
	t.Helper()
	for more := true; more; more = reader.Next() {
		rows += reader.RecordBatch().NumRows()
	}
	require.NoError(t, reader.Err())
	return rows
}

func (c *cluster) spoolFiles(t *testing.T) []string {
	files, err := filepath.Glob(c.path("data/base/pgsql_tmp/*arrow_flight_sql*"))
	require.NoError(t, err)
	return files
}

func TestAnOpenResultKeepsItsSnapshotBesideOtherCalls(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	for name, beside := range map[string]func(*flightsql.Txn) error{
		"commit": func(transaction *flightsql.Txn) error { return transaction.Commit(session.ctx) },
		"rollback": func(transaction *flightsql.Txn) error {
			session.query("SELECT 1") // a rollback would cancel a read that still ran
			return transaction.Rollback(session.ctx)
		},
		"others": func(transaction *flightsql.Txn) error {
			require.EqualValues(t, manyRows, session.query(allOfT).count())
			session.read(session.GetCatalogs(session.ctx))
			session.exec("TRUNCATE t")
			return transaction.Commit(session.ctx)
		},
	} {
		fillT(admin)
		transaction := begin(session)
		unfetched, reader := session.issue(allOfT), session.open(session.ctx, allOfT)
		require.NoError(t, beside(transaction), name)
		admin.exec("TRUNCATE t")
		require.EqualValues(t, manyRows, countRest(t, reader), name)
		require.EqualValues(t, manyRows, session.read(unfetched, nil).count(), name)
	}
}

func TestStoppingAPureReadSparesItsTransaction(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (id int); CREATE UNLOGGED TABLE large AS SELECT generate_series(1, 3000000) n")
	transaction := begin(session)
	session.exec("INSERT INTO t VALUES (1)")
	session.abandon("SELECT random(), " + endless[len("SELECT "):])

	// The page scan has a loop of its own. Here it is stopped long before the table's end.
	const rowsRead = "SELECT pg_stat_get_xact_tuples_returned('large'::regclass) < 2900000"
	session.abandon("SELECT n, n::int8 a, n::int8 b, n::int8 c, n::int8 d, n::int8 e FROM large")
	admin.await(t, flightBackends("state = 'idle in transaction' AND backend_xmin IS NULL"), "1")
	require.Equal(t, "true", session.text(rowsRead))

	// This read's next row is never far off, though its next batch is.
	slow := session.issue(`SELECT repeat('x', CASE i WHEN 1 THEN 200000 ELSE 0 END), pg_sleep(0.05)
		FROM generate_series(1, 100000) i`)
	require.Equal(t, flight.CancelStatusCancelled, session.cancel(slow))

	// This reader stays, and is blocked.
	info := session.issue(endless)
	reader, err := session.DoGet(session.ctx, info.Endpoint[0].Ticket)
	require.NoError(t, err)
	admin.await(t, flightBackends("wait_event = 'ClientWrite'"), "1")
	require.Equal(t, flight.CancelStatusCancelled, session.cancel(info))

	require.NoError(t, transaction.Commit(session.ctx))
	require.Equal(t, "1", admin.text("TABLE t"))
	requireStatus(t, drain(reader), codes.Canceled)
}

func TestOutsideATransactionAPureReadStopsAtOnce(t *testing.T) {
	t.Parallel()
	_, session := scene(t)
	session.abandon(stuck)
	require.Equal(t, flight.CancelStatusCancelled, session.cancel(session.issue(stuck)))
	require.Equal(t, "1", session.text("SELECT 1"))
}

func TestAResultIsThatOfTheMomentOfItsExecution(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE queue (id int)")
	for range 50 {
		admin.exec("INSERT INTO queue VALUES (1)")
		info := session.issue("TABLE queue")
		admin.exec("DELETE FROM queue")
		require.Equal(t, "1", session.read(info, nil).String())
	}
}

func TestAnUnfetchedReadKeepsEveryPartition(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec(fmt.Sprintf(`CREATE TABLE t (id int) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF t FOR VALUES FROM (1) TO (10000); CREATE TABLE high PARTITION OF t DEFAULT;
		INSERT INTO t SELECT generate_series(1, %d)`, manyRows))
	session.exec("BEGIN ISOLATION LEVEL REPEATABLE READ")
	info := session.issue(allOfT)
	session.query("SELECT 1")
	_, err := admin.Exec(t.Context(), "SET lock_timeout = 10; TRUNCATE high")
	require.ErrorContains(t, err, "lock timeout")
	require.EqualValues(t, manyRows, session.read(info, nil).count())
}

func TestSpilledResultsAreLimitedAndPrivate(t *testing.T) {
	t.Parallel()
	server := startCluster(t, "arrow_flight_sql.spool_limit = 48MB")
	admin, session := server.admin(t, "postgres"), server.connect(t, login{})
	fillT(admin)
	stranger := server.connect(t, login{user: admin.newRole("LOGIN")})
	stranger.refuses("SET arrow_flight_sql.spool_limit = -1", codes.PermissionDenied)

	spilled := session.issue(allOfT)
	require.Equal(t, "1", session.text("SELECT 1"))
	var size int64
	for _, file := range server.spoolFiles(t) {
		status, err := os.Stat(file)
		require.NoError(t, err)
		require.EqualValues(t, 0o600, status.Mode().Perm())
		size += status.Size()
	}
	require.True(t, 32<<20 < size && size <= 48<<20, size)

	// The other call wins, and the reader is told why.
	reader := session.open(session.ctx, endless)
	require.Equal(t, "1", session.text("SELECT 1"))
	requireStatus(t, drain(reader), codes.ResourceExhausted, "spool_limit")
	server.awaitLog(t, "spool_limit")
	require.EqualValues(t, manyRows, session.read(spilled, nil).count())
	eventually(t, "the files are removed", func() bool { return len(server.spoolFiles(t)) == 0 })
}

func TestEndingATransactionBesideAnIngestWhoseSourceFailed(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (a int8)")
	for _, end := range []func(*flightsql.Txn) error{
		func(transaction *flightsql.Txn) error { return transaction.Rollback(session.ctx) },
		func(transaction *flightsql.Txn) error { return transaction.Commit(session.ctx) },
	} {
		transaction := begin(session)
		session.exec("INSERT INTO t VALUES (1)")
		_, err := session.ExecuteIngest(session.ctx, generated(named(int64s(t, "[2]")), func(sent int) (bool, error) {
			if sent == 0 {
				return true, nil
			}
			admin.await(t, flightBackends("query LIKE '%describe%'"), "1")
			return false, errors.New("the source failed")
		}), &flightsql.ExecuteIngestOpts{Table: "t", TransactionId: transaction.ID(), TableDefinitionOptions: appendOnly})
		require.Error(t, err)
		require.NoError(t, end(transaction))
	}
	require.Equal(t, "1", session.text("TABLE t"))
}

func TestARollbackCancelsWhatRunsInItsTransaction(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	transaction := begin(session)
	reading := session.background(sleeping)
	admin.await(t, flightBackends("wait_event = 'PgSleep'"), "1")
	require.NoError(t, transaction.Rollback(session.ctx))
	requireStatus(t, <-reading, codes.Aborted, "rolled back")

	transaction = begin(session)
	unfetched := session.issue(stuck)
	require.NoError(t, transaction.Rollback(session.ctx))
	_, err := session.fetch(unfetched, nil)
	requireStatus(t, err, codes.Aborted, "rolled back")
}

func TestARollbackOfAnEndedTransactionTouchesNothing(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (a int); SELECT pg_advisory_lock(1)")
	transaction := begin(session)
	session.exec("COMMIT")
	writing := session.background("INSERT INTO t SELECT 1 FROM pg_advisory_xact_lock(1) RETURNING a")
	admin.await(t, flightBackends("wait_event = 'advisory'"), "1")
	requireStatus(t, transaction.Rollback(session.ctx), codes.NotFound)
	admin.exec("SELECT pg_advisory_unlock(1)")
	require.NoError(t, <-writing)
	require.Equal(t, "1", admin.text("TABLE t"))
}

func TestConcurrentCallsTakeTurns(t *testing.T) {
	t.Parallel()
	admin, session := scene(t)
	fillT(admin)
	var calls []<-chan error
	for range 3 {
		calls = append(
			calls,
			session.background("SELECT 1"),
			session.background(allOfT),
			session.background("UPDATE t SET id = id WHERE id = 1 RETURNING id"),
		)
	}
	for _, call := range calls {
		require.NoError(t, <-call)
	}
}
