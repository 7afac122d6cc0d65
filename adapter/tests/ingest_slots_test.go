//go:build integration && linux

package tests

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// numberedTexts returns 12 MB of rows (n, n repeated), among them some that span several slots.
func numberedTexts() (batches []arrow.RecordBatch, rows int64) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers, texts := array.NewInt64Builder(memory.DefaultAllocator), array.NewStringBuilder(memory.DefaultAllocator)
	for batch := range 10 {
		for row := range 5000 {
			repeats := random.IntN(50)
			if batch%5 == 4 && row == 77 {
				repeats = 250_000
			}
			rows++
			numbers.Append(rows)
			texts.Append(strings.Repeat(fmt.Sprint(rows, ","), repeats))
		}
		batches = append(batches, named(numbers.NewArray(), texts.NewArray()))
	}
	return batches, rows
}

const countIntact = "SELECT count(DISTINCT a) FILTER (WHERE replace(b, a || ',', '') = ''), count(*) FROM t"

func TestLargeIngestsPassThroughSharedSlots(t *testing.T) {
	t.Parallel()
	batches, rows := numberedTexts()
	hookedFirst := "shared_preload_libraries = 'pg_stat_statements, " + library + "'"
	for name, test := range map[string]struct {
		setting, columns string
		wantSlots        bool
	}{
		"binary":       {columns: "a bigint, b text", wantSlots: true},
		"text":         {columns: "a text, b text", wantSlots: true},
		"switched off": {columns: "a bigint, b text", setting: "arrow_flight_sql.shared_memory = off"},
		"another hook": {columns: "a bigint, b text", setting: hookedFirst},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := trustingCluster(t, test.setting)
			admin, session := server.admin(t, "postgres"), server.connect(t, login{})
			admin.exec("CREATE TABLE t (" + test.columns + ")")
			// The second finds the memory shared from its start.
			for range 2 {
				admin.exec("TRUNCATE t")
				require.Equal(t, rows, session.ingest("t", appendOnly, batches...))
				require.Equal(t, joinRows([][]string{{fmt.Sprint(rows), fmt.Sprint(rows)}}), admin.text(countIntact))
			}
			require.Equal(t, test.wantSlots, statusBytes(t, server.gatewayPID(t), "RssShmem") > 1<<20)
		})
	}
}

func TestAnIngestThroughSlotsIsAllOrNothing(t *testing.T) {
	t.Parallel()
	batches, rows := numberedTexts()
	admin, session := scene(t)
	admin.exec("CREATE TABLE t (a bigint CONSTRAINT few CHECK (a < 40000), b text)")
	_, err := session.tryIngest("t", appendOnly, batches...)
	requireStatus(t, err, codes.InvalidArgument, "23514")
	admin.exec("ALTER TABLE t DROP CONSTRAINT few")

	endlessly := func(ctx context.Context, halfway func() error) error {
		_, err := session.ExecuteIngest(ctx, generated(batches[0], func(sent int) (bool, error) {
			if sent != 20 {
				return true, nil
			}
			admin.await(
				t,
				"SELECT count(*) FROM pg_stat_progress_copy WHERE bytes_processed > 4e6 AND datname = current_database()",
				"1",
			)
			return true, halfway()
		}), &flightsql.ExecuteIngestOpts{Table: "t", TableDefinitionOptions: appendOnly})
		return err
	}
	require.ErrorContains(t, endlessly(session.ctx, func() error {
		admin.exec("SELECT pg_cancel_backend(pid) FROM pg_stat_progress_copy WHERE datname = current_database()")
		return nil
	}), "57014")
	ctx, cancel := context.WithCancel(session.ctx)
	require.Error(t, endlessly(ctx, func() error { return errors.New("the source has failed") }))
	cancel()

	require.Equal(t, rows, session.ingest("t", appendOnly, batches...))
	require.Equal(t, joinRows([][]string{{fmt.Sprint(rows), fmt.Sprint(rows)}}), admin.text(countIntact))
}

func TestIngestChecksEachColumnsPrivilege(t *testing.T) {
	t.Parallel()
	admin, _ := scene(t)
	role := admin.newRole("LOGIN")
	admin.exec("CREATE TABLE t (a int, b int); GRANT INSERT (a) ON t TO " + role)
	session := shared.connect(t, login{user: role, database: admin.Config().Database})
	one := int64s(t, "[1]")
	require.EqualValues(t, 1, session.ingest("t", appendOnly, named(one)))
	_, err := session.tryIngest("t", appendOnly, named(one, one))
	requireStatus(t, err, codes.PermissionDenied)
	session.exec("SET default_transaction_read_only = on")
	_, err = session.tryIngest("t", appendOnly, named(one))
	require.ErrorContains(t, err, "25006")
	require.Equal(t, "1", admin.text("SELECT count(*) FROM t"))
}
