package main

import (
	"errors"
	"fmt"
	"testing"

	"flightbench/harness/internal/guest/clients"
	"flightbench/harness/internal/host/workload"
	"flightbench/harness/internal/protocol"
)

const (
	readers       = "libpq psql pgx copy copy-parallel floor wire"
	serialReaders = "libpq psql pgx copy floor wire"
	writers       = "libpq psql pgx copy"
)

func TestEveryClientServesEveryWorkload(t *testing.T) {
	served := map[string]string{
		"integer": readers, "string": readers, "wide": readers, "lineitem": readers, "filter": readers, "events": readers,
		"query": serialReaders, "lookup": serialReaders, "partitions": serialReaders,
		"insert-integer": writers, "insert-string": writers,
	}
	for _, name := range workload.Builtins() {
		// The larger size takes several batches of every kind.
		for _, rows := range []int64{1, 33000} {
			t.Run(fmt.Sprint(name, "/", rows), func(t *testing.T) {
				prepared := prepare(t, postgres, builtin(t, name, rows))
				if prepared.Expected.Rows != rows && name != "lookup" || prepared.Expected.Rows == 0 || len(prepared.Notes) > 0 {
					t.Fatalf("prepared %d rows, with the notes %q", prepared.Expected.Rows, prepared.Notes)
				}
				if got := checkClients(t, postgres, prepared, protocol.Adapter{}); got != served[name] {
					t.Errorf("served by %q, want %q", got, served[name])
				}
			})
		}
	}
}

func TestTheSeedDeterminesTheData(t *testing.T) {
	for _, name := range workload.Builtins() {
		request := builtin(t, name, 50)
		request.Stock = true // it loads sooner
		first, again := prepare(t, postgres, request), prepare(t, postgres, request)
		request.Seed = 1<<63 - 1
		if other := prepare(t, postgres, request); first.Expected != again.Expected || first.Expected == other.Expected {
			t.Errorf("%s: %v and %v from one seed, %v from another", name, first.Expected, again.Expected, other.Expected)
		}
	}
}

func TestEveryClientReportsWhatItReceived(t *testing.T) {
	prepared := prepare(t, postgres, builtin(t, "integer", 1000))
	execute(t, inDatabase(protocol.Database), "UPDATE data SET int32 = int32 + 1 WHERE ctid = '(2,1)'")
	for _, client := range []string{"libpq", "psql", "pgx", "copy", "copy-parallel"} {
		_, err := sampleAndCheck(postgres, client, prepared, protocol.Adapter{})
		if !errors.Is(err, protocol.ErrWrongAnswer) {
			t.Errorf("%s: got %v", client, err)
		}
	}
	execute(t, inDatabase(protocol.Database), "DELETE FROM data WHERE ctid = '(0,1)'")
	_, err := sampleAndCheck(postgres, "floor", prepared, protocol.Adapter{})
	wantError(t, err, "999 rows, expected 1000")
}

func TestAServersErrorReachesTheUser(t *testing.T) {
	prepared := prepare(t, postgres, builtin(t, "integer", 1))
	execute(t, inDatabase(protocol.Database), "DROP TABLE data")
	for _, client := range []string{"libpq", "psql", "pgx", "copy", "copy-parallel", "floor"} {
		_, err := sampleAndCheck(postgres, client, prepared, protocol.Adapter{})
		wantError(t, err, `data" does not exist`)
		if !clients.IsRefusal(err) {
			t.Errorf("%s: this is not taken for a refusal: %v", client, err)
		}
	}
	prepared = prepare(t, postgres, builtin(t, "insert-integer", 70000))
	execute(t, inDatabase(protocol.Database), "ALTER TABLE data ADD CONSTRAINT small CHECK (int32 < 9000)")
	for _, client := range []string{"libpq", "psql", "pgx", "copy"} {
		_, err := sampleAndCheck(postgres, client, prepared, protocol.Adapter{})
		wantError(t, err, `violates check constraint "small"`)
	}
}

func TestAnArrowSizeCountsEveryBuffer(t *testing.T) {
	prepared := prepare(t, postgres, usersQuery("SELECT n, 'é', NULL::bigint, true FROM generate_series(1, 16) AS n"))
	const integers, texts, nullBigints, booleans = 16 * 4, 16 * (4 + 2), 16*8 + 2, 2
	if want := int64(integers + texts + nullBigints + booleans); prepared.ArrowBytes != want {
		t.Errorf("got %d bytes, want %d", prepared.ArrowBytes, want)
	}
}
