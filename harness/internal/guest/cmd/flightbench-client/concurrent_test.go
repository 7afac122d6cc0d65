package main

import (
	"errors"
	"testing"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/workload"
	"flightbench/harness/internal/protocol"
)

var loadDrivers = []string{"libpq", "pgx", "copy"}

func inLoadTest(driver string, prepared protocol.Case, load protocol.LoadTest) (protocol.LoadTestResult, error) {
	job := protocol.Measure{Client: driver, Driver: driver, Case: prepared, LoadTest: &load}
	answer, err := do(protocol.Job{Server: postgres, Measure: &job})
	if err != nil {
		return protocol.LoadTestResult{}, err
	}
	return *answer.Sample.LoadTest, job.Verify(*answer.Sample, nil)
}

func TestEveryAnswerInALoadTestIsChecked(t *testing.T) {
	prepared := prepare(t, postgres, builtin(t, "lookup", 1000))
	load := protocol.LoadTest{Connections: 4, Rate: 1000, Seconds: 0.4}
	for _, driver := range loadDrivers {
		loaded, err := inLoadTest(driver, prepared, protocol.LoadTest{Connections: 3, Seconds: 0.2})
		must(t, err)
		if loaded.Queries < 3 || loaded.P50Seconds <= 0 || loaded.P99Seconds < loaded.P50Seconds {
			t.Errorf("%s: %+v", driver, loaded)
		}
	}
	// Only the load test reaches this set: it is the first that the third connection takes.
	prepared.Bindings[50].Expected.Checksum++
	for _, driver := range loadDrivers {
		if _, err := inLoadTest(driver, prepared, load); !errors.Is(err, protocol.ErrWrongAnswer) {
			t.Errorf("%s: got %v", driver, err)
		}
	}
}

func TestAFixedRateDoesNotHideAPause(t *testing.T) {
	// The 20th query of a session stands still for a second.
	// Timed from when they were sent, the others would all be quick.
	prepared := prepare(t, postgres, custom(`CREATE FUNCTION pausing() RETURNS int LANGUAGE plpgsql AS $$
		DECLARE calls int := coalesce(current_setting('test.calls', true), '0')::int + 1;
		BEGIN
		  PERFORM set_config('test.calls', calls::text, false), pg_sleep((calls = 20)::int);
		  RETURN 1;
		END $$`, "SELECT pausing()"))
	for _, driver := range loadDrivers {
		loaded, err := inLoadTest(driver, prepared, protocol.LoadTest{Connections: 1, Rate: 100, Seconds: 0.8})
		must(t, err)
		if loaded.P50Seconds < 0.5 || loaded.P99Seconds < 1 {
			t.Errorf("%s: %+v", driver, loaded)
		}
	}
}

func TestQueriesThatWereNeverSentCountAsLate(t *testing.T) {
	prepared := prepare(t, postgres, usersQuery("SELECT 1 FROM pg_sleep(0.05)"))
	loaded, err := inLoadTest("pgx", prepared, protocol.LoadTest{Connections: 1, Rate: 10000, Seconds: 0.1})
	must(t, err)
	if loaded.Queries > 7 || loaded.P50Seconds < 0.24 {
		t.Errorf("got %+v", loaded)
	}
}

func TestEachClientBindsParameters(t *testing.T) {
	w := results.Workload{
		Name: "mine", Custom: true,
		Query: "SELECT $2 AS name, date '2020-01-01' + n AS day FROM generate_series(1, $1::int) AS n WHERE $3 < 2.5",
		Parameters: [][]string{
			{"3", `it's \ "é"`, "1.5"},
			{"0", "x", "1"},
			{"1", "<&>\n\t\x01\u2028😀],}", "1"},
			{"70", "", "-2"},
		},
	}
	request := protocol.Prepare{Workload: workload.ForClient(w, 0, 0), UsersServer: true}
	prepared := prepare(t, postgres, request)
	got := checkClients(t, postgres, prepared, protocol.Adapter{})
	if got != serialReaders || prepared.Expected.Rows != 70 ||
		prepared.Bindings[0].Expected.Rows != 3 {
		t.Errorf("%+v was served by %q", prepared, got)
	}
	w.Parameters[1][0] = "many"
	request.Workload = workload.ForClient(w, 0, 0)
	_, err := do(protocol.Job{Server: postgres, Prepare: &request})
	wantError(t, err, `with the parameters ["many"`, "invalid input syntax")
}

func TestWeakerChecks(t *testing.T) {
	request := custom("CREATE TABLE live AS SELECT 1 AS n", "SELECT random() FROM live")
	request.Workload.Check = protocol.CheckCount
	prepared := prepare(t, postgres, request)
	checkClients(t, postgres, prepared, protocol.Adapter{})
	execute(t, inDatabase(protocol.Database), "INSERT INTO live VALUES (2)")
	_, err := sampleAndCheck(postgres, "pgx", prepared, protocol.Adapter{})
	if !errors.Is(err, protocol.ErrAnswerChanges) {
		t.Errorf("got %v", err)
	}
	prepared.Check = protocol.CheckNone
	checkClients(t, postgres, prepared, protocol.Adapter{})
}

func TestLineitemKeepsToTheSpecification(t *testing.T) {
	prepare(t, postgres, builtin(t, "lineitem", 30000))
	conn, err := fixture.Target{Server: inDatabase(protocol.Database)}.Postgres(t.Context())
	must(t, err)
	defer conn.Close(t.Context())
	var got string
	const statistics = `
		SELECT concat_ws(' ', max(l_linenumber), round(count(*) / count(DISTINCT l_orderkey)::numeric),
		  max(l_orderkey % 32), max(l_partkey), max(l_suppkey), min(l_quantity), max(l_quantity), max(l_discount),
		  max(l_tax), count(DISTINCT (l_returnflag, l_linestatus)), min(l_shipdate) >= '1992-01-02',
		  max(l_receiptdate) <= '1998-12-31', max(l_receiptdate - l_shipdate), count(DISTINCT l_shipinstruct),
		  count(DISTINCT l_shipmode), min(length(l_comment)), max(length(l_comment)))
		FROM data`
	must(t, conn.QueryRow(t.Context(), statistics).Scan(&got))
	if want := "7 4 7 1000 50 1.00 50.00 0.10 0.08 4 t t 30 4 7 10 43"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
