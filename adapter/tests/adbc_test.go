//go:build integration && linux

package tests

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	adbcflight "github.com/apache/arrow-adbc/go/adbc/driver/flightsql"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
)

// adbcClient is ADBC's Flight SQL driver, which Python and R load too. Like Python's DB-API, it turns
// autocommit off and prepares every statement.
type adbcClient struct {
	t *testing.T
	adbc.Connection
}

func (c *cluster) openADBC(database string, options ...grpc.DialOption) (adbc.Connection, error) {
	opened, err := adbcflight.NewDriver(memory.DefaultAllocator).NewDatabaseWithOptions(map[string]string{
		adbc.OptionKeyURI: "grpc://" + c.flightAddress(), adbc.OptionKeyUsername: superuser,
		adbc.OptionKeyPassword: password, adbcflight.OptionRPCCallHeaderPrefix + "x-flight-sql-database": database,
	}, options...)
	if err != nil {
		return nil, err
	}
	connection, err := opened.Open(context.Background())
	if err != nil {
		return nil, err
	}
	return connection, connection.(adbc.PostInitOptions).SetOption(adbc.OptionKeyAutoCommit, adbc.OptionValueDisabled)
}

func connectADBC(t *testing.T, admin admin, options ...grpc.DialOption) adbcClient {
	t.Helper()
	connection, err := shared.openADBC(admin.Config().Database, options...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	return adbcClient{t, connection}
}

// execute returns as Python's does, while the rows are still being fetched.
func (c adbcClient) execute(sql string, parameters ...arrow.Array) (array.RecordReader, error) {
	statement, err := c.NewStatement()
	if err != nil {
		return nil, err
	}
	defer func() { _ = statement.Close() }()
	err = statement.SetSqlQuery(sql)
	if err == nil {
		err = statement.Prepare(c.t.Context())
	}
	if err == nil && len(parameters) > 0 {
		err = statement.Bind(c.t.Context(), named(parameters...))
	}
	if err != nil {
		return nil, err
	}
	reader, _, err := statement.ExecuteQuery(c.t.Context())
	return reader, err
}

func readAll(reader array.RecordReader, err error) (read result, _ error) {
	if err != nil {
		return read, err
	}
	defer reader.Release()
	for reader.Next() {
		reader.RecordBatch().Retain()
		read.batches = append(read.batches, reader.RecordBatch())
	}
	return read, reader.Err()
}

func (c adbcClient) query(sql string, parameters ...arrow.Array) result {
	c.t.Helper()
	read, err := readAll(c.execute(sql, parameters...))
	require.NoError(c.t, err, sql)
	return read
}

// abandon closes the cursor after some batches.
func (c adbcClient) abandon(sql string, batches int) {
	c.t.Helper()
	reader, err := c.execute(sql)
	require.NoError(c.t, err, sql)
	for range batches {
		require.True(c.t, reader.Next(), sql)
	}
	reader.Release()
}

func (c adbcClient) commit() {
	c.t.Helper()
	require.NoError(c.t, c.Commit(c.t.Context()))
}

func TestADBCTransactionsAndParameters(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	driver := connectADBC(t, admin)
	driver.query("CREATE TABLE t (a int CHECK (a > 0), b text)")
	driver.query("INSERT INTO t VALUES (?, ?)", int64s(t, "[1, 2]"), utf8s(t, `["one", null]`))
	driver.commit()
	require.Equal(t, "1|one", driver.query("SELECT * FROM t WHERE a < $1", int64s(t, "[2]")).String())

	driver.query("DELETE FROM t")
	_, err := driver.execute("INSERT INTO t VALUES (-1) RETURNING a")
	require.ErrorContains(t, err, "23514")
	require.NoError(t, driver.Rollback(t.Context()))
	require.Equal(t, "2", driver.query("SELECT count(*) FROM t").String())

	objects, err := readAll(driver.GetObjects(t.Context(), adbc.ObjectDepthAll, nil, new("public"), nil, nil, nil))
	require.NoError(t, err)
	require.Contains(t, objects.String(), `"table_name":"t"`)
}

func TestADBCAbandonedResultsLoseNoWrite(t *testing.T) {
	t.Parallel()
	admin, _ := writersScene(t)
	driver, stored := connectADBC(t, admin), 0
	driver.query("SET arrow_flight_sql.spool_limit = '16MB'")
	driver.query("PREPARE adder AS SELECT add_row()")
	driver.query("PREPARE echo (int) AS SELECT $1")
	for _, sql := range slices.Concat(writers, lateWriters()) {
		for batches := range 2 {
			driver.abandon(sql, batches)
			stored++
		}
		driver.abandon(endless, stored%4/2)
		driver.commit()
		require.Equal(t, fmt.Sprint(stored), admin.text("SELECT count(*) FROM t"), sql)
	}
}

func TestADBCIngestJoinsTheOpenTransaction(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	driver := connectADBC(t, admin)
	for _, end := range []func(context.Context) error{driver.Rollback, driver.Commit} {
		statement, err := driver.NewStatement()
		require.NoError(t, err)
		require.NoError(t, statement.SetOption(adbc.OptionKeyIngestTargetTable, "t"))
		require.NoError(t, statement.Bind(t.Context(), named(int64s(t, "[1, null]"), utf8s(t, `["é", ""]`))))
		rows, err := statement.ExecuteUpdate(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, 2, rows)
		require.NoError(t, statement.Close())
		require.Equal(t, "t", admin.text("SELECT to_regclass('t') IS NULL"))
		require.NoError(t, end(t.Context()))
	}
	require.Equal(t, "1|é\n(null)|", admin.text("TABLE t"))
}

func sumOfFirstColumn(read result) (sum int) {
	for _, batch := range read.batches {
		for _, value := range batch.Column(0).(*array.Int32).Values() {
			sum += int(value)
		}
	}
	return sum
}

func TestADBCReadsCompressedAndSharedScans(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	admin.exec("CREATE TABLE t AS SELECT g id, repeat('x', 200) FROM generate_series(1, 20000) g")
	const want = 20000 * 20001 / 2
	driver, elsewhere := connectADBC(t, admin), connectADBC(t, admin)
	driver.query(shareAnySize)
	for _, sharing := range []string{"scan_workers = 1", "scan_workers = 2", "partitions = 3"} {
		driver.query("SET arrow_flight_sql." + sharing)
		for _, compression := range []string{"off", "lz4", "zstd", "auto"} {
			driver.query("SET arrow_flight_sql.compression = " + compression)
			require.Equal(t, want, sumOfFirstColumn(driver.query("TABLE t")), "%s, %s", sharing, compression)
		}
		driver.abandon("TABLE t", 1)
	}

	statement, err := driver.NewStatement()
	require.NoError(t, err)
	require.NoError(t, statement.SetSqlQuery("TABLE t"))
	_, partitions, _, err := statement.ExecutePartitions(t.Context())
	require.NoError(t, err)
	require.Len(t, partitions.PartitionIDs, 3)
	admin.exec("DELETE FROM t")
	sum := 0
	for _, partition := range slices.Backward(partitions.PartitionIDs) {
		read, err := readAll(elsewhere.ReadPartition(t.Context(), partition))
		require.NoError(t, err)
		sum += sumOfFirstColumn(read)
	}
	require.Equal(t, want, sum)
}

func TestADBCContinuesAfterItsConnectionHasIdledOut(t *testing.T) {
	t.Parallel()
	admin, unused := scene(t)
	require.NoError(t, unused.Close())
	admin.exec("CREATE SCHEMA s; CREATE TABLE s.t (a int)")
	driver := connectADBC(t, admin, grpc.WithIdleTimeout(2*time.Second))
	driver.query("SET search_path = s")
	require.Empty(t, driver.query("TABLE t").String())
	admin.await(t, flightBackends("true"), "0")
	driver.query("INSERT INTO t VALUES (1)")
	driver.commit()

	driver.query("INSERT INTO t VALUES (2)")
	admin.await(t, flightBackends("true"), "0")
	_, err := driver.execute("INSERT INTO t VALUES (3)")
	require.ErrorContains(t, err, "had written")
	require.NoError(t, driver.Rollback(t.Context()))
	require.Equal(t, "1", driver.query("TABLE t").String())
}
