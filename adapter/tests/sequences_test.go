//go:build integration && linux

package tests

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// modelled is a session beside the simplest account of it: a statement happens whole, when it is issued.
type modelled struct {
	*client
	transaction        *flightsql.Txn
	committed, visible []int32
	nextID             int32
	results            []*modelledResult
}

type modelledResult struct {
	info      *flight.FlightInfo
	want, got []int32
	reader    *flight.Reader
	hangUp    context.CancelFunc
}

func (m *modelled) execute(t *rapid.T) {
	// The widest rows are a batch each, and a few of them fill the spool's memory.
	padding := fmt.Sprintf("repeat('x', %d)", rapid.SampledFrom([]int{1, 1, 1_000_000}).Draw(t, "width"))
	ids, sql := slices.Clone(m.visible), "SELECT id, "+padding+" FROM t ORDER BY id"
	switch kind := rapid.SampledFrom([]string{"read", "read", "insert", "function", "delete"}).Draw(t, "statement"); kind {
	case "insert", "function":
		ids = nil
		for range rapid.IntRange(1, 6).Draw(t, "rows") {
			m.nextID++
			ids = append(ids, m.nextID)
		}
		m.visible = append(slices.Clone(m.visible), ids...)
		series := fmt.Sprintf("generate_series(%d, %d)", ids[0], m.nextID)
		sql = "INSERT INTO t SELECT " + series + " RETURNING id, " + padding
		if kind == "function" {
			sql = "SELECT add_row(g), " + padding + " FROM " + series + " g"
		}
	case "delete":
		m.visible, sql = nil, "WITH gone AS (DELETE FROM t RETURNING id) SELECT id, "+padding+" FROM gone ORDER BY id"
	}
	if m.transaction == nil {
		m.committed = m.visible
	}
	m.results = append(m.results, &modelledResult{info: m.issue(sql), want: ids, hangUp: func() {}})
}

// take removes a result from those that are open.
func (m *modelled) take(t *rapid.T) *modelledResult {
	if len(m.results) == 0 {
		t.Skip()
	}
	index := rapid.IntRange(0, len(m.results)-1).Draw(t, "result")
	taken := m.results[index]
	m.results = slices.Delete(m.results, index, index+1)
	return taken
}

// fetchSome reports whether the result has more.
func (m *modelled) fetchSome(open *modelledResult, batches int) bool {
	if open.reader == nil {
		var ctx context.Context
		var err error
		ctx, open.hangUp = context.WithCancel(m.ctx)
		open.reader, err = m.DoGet(ctx, open.info.Endpoint[0].Ticket)
		require.NoError(m.t, err)
	}
	for range batches {
		if !open.reader.Next() {
			require.NoError(m.t, open.reader.Err())
			require.Equal(m.t, fmt.Sprint(open.want), fmt.Sprint(open.got))
			open.hangUp()
			return false
		}
		open.got = append(open.got, open.reader.RecordBatch().Column(0).(*array.Int32).Values()...)
	}
	return true
}

// cancelResult may come after the server has sent everything, and forgotten the ticket.
func (m *modelled) cancelResult(t *rapid.T) {
	open := m.take(t)
	defer open.hangUp()
	if _, err := m.CancelFlightInfo(m.ctx, &flight.CancelFlightInfoRequest{Info: open.info}); open.reader == nil {
		require.NoError(t, err)
	}
}

func (m *modelled) end(t *rapid.T, commit bool) {
	switch {
	case m.transaction == nil:
		m.transaction = begin(m.client)
		return
	case commit:
		require.NoError(t, m.transaction.Commit(m.ctx))
		m.committed = m.visible
	default:
		m.query("SELECT 1") // a rollback would cancel a read that still ran
		require.NoError(t, m.transaction.Rollback(m.ctx))
		m.visible = m.committed
	}
	m.transaction = nil
}

func TestRandomSequencesOfCallsMatchTheModel(t *testing.T) {
	t.Parallel()
	sceneAdmin, sceneClient := scene(t)
	sceneAdmin.exec(
		"CREATE TABLE t (id int)",
		"CREATE FUNCTION add_row(int) RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES ($1) RETURNING id'",
	)
	rapid.Check(t, func(t *rapid.T) {
		m := &modelled{client: &client{t, sceneClient.Client, sceneClient.ctx, sceneClient.login}}
		m.exec("ROLLBACK", "DELETE FROM t")
		actions := map[string]func(){
			"execute": func() { m.execute(t) },
			"fetch some": func() {
				if open := m.take(t); m.fetchSome(open, rapid.IntRange(0, 3).Draw(t, "batches")) {
					m.results = append(m.results, open)
				}
			},
			"abandon":           func() { m.take(t).hangUp() },
			"cancel":            func() { m.cancelResult(t) },
			"begin or commit":   func() { m.end(t, true) },
			"begin or rollback": func() { m.end(t, false) },
		}
		names := []string{
			"execute",
			"execute",
			"execute",
			"begin or commit",
			"begin or rollback",
			"fetch some",
			"fetch some",
			"abandon",
			"cancel",
		}
		for range rapid.IntRange(4, 16).Draw(t, "steps") {
			// Without an open result, only the first five can be done.
			possible := names
			if len(m.results) == 0 {
				possible = names[:5]
			}
			actions[rapid.SampledFrom(possible).Draw(t, "action")]()
		}
		for _, open := range m.results {
			m.fetchSome(open, 1000)
		}
		var want []string
		for _, id := range m.committed {
			want = append(want, strconv.Itoa(int(id)))
		}
		m.exec("ROLLBACK")
		require.Equal(t, strings.Join(want, "\n"), admin{t, sceneAdmin.Conn}.text("SELECT id FROM t ORDER BY id"))
	})
}
