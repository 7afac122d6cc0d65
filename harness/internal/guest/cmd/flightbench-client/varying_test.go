package main

import (
	"errors"
	"testing"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/protocol"
)

// A client's answer is made to differ here, while the server goes on repeating its own, as it often does with ties.
func TestAClientIsBlamedOnlyIfTheQueryHasOneAnswer(t *testing.T) {
	request := custom(`
		CREATE TABLE visit AS SELECT n % 7 AS who, n FROM generate_series(1, 70) AS n;
		CREATE FUNCTION "Any One"() RETURNS int STABLE LANGUAGE sql AS 'SELECT n FROM visit LIMIT 1'`, "SELECT 1")
	prepare(t, postgres, request)
	server, adapter := startAdapter(t, &plainAdapter{tamper: func(_ int32, values []int32) []int32 {
		values[0]++
		return values
	}})
	for query, want := range map[string]error{
		"SELECT abs(n) FROM visit WHERE who > 2 ORDER BY who":                   protocol.ErrWrongAnswer,
		"SELECT a.n FROM visit a JOIN visit b USING (who)":                      protocol.ErrWrongAnswer,
		"SELECT who FROM visit GROUP BY who ORDER BY count(*) LIMIT 2 OFFSET 1": protocol.ErrAnswerChanges,
		"SELECT DISTINCT ON (who) n FROM visit":                                 protocol.ErrAnswerChanges,
		"SELECT (ARRAY(SELECT n FROM visit))[1]":                                protocol.ErrAnswerChanges,
		"SELECT n FROM visit WHERE random() < 2":                                protocol.ErrAnswerChanges,
		`SELECT "Any One"()`:                                                    protocol.ErrAnswerChanges,
	} {
		request.Loaded, request.Workload.Query = true, query
		if _, err := sampleAndCheck(server, "flight", prepare(t, postgres, request), adapter); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", query, err, want)
		}
	}
	wantError(t, protocol.ErrAnswerChanges, "ties under LIMIT")
}

func TestAClientIsNotBlamedForARowThatCameAndWent(t *testing.T) {
	prepare(t, postgres, custom("CREATE TABLE queue AS SELECT 1 AS job", "SELECT 1"))
	live := inDatabase(protocol.Database)
	prepared := prepare(t, live, usersQuery("TABLE queue"))
	execute(t, live, "INSERT INTO queue VALUES (2); DELETE FROM queue WHERE job = 2")
	varies, err := fixture.AnswerMayVary(t.Context(), live, prepared)
	if err != nil || !varies {
		t.Errorf("got %t, %v", varies, err)
	}
}
