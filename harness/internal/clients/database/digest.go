package database

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5"

	"flightbench/harness/internal/clients/checksum"
	"flightbench/harness/internal/clients/columnar"
	"flightbench/harness/internal/job"
)

// digest has the server compute a result's digest, and the size that it has in Arrow.
func digest(ctx context.Context, conn *pgx.Conn, query string, columns []job.Column) (result job.Digest, arrowBytes int64, err error) {
	statement := fmt.Sprintf("SELECT count(*), %s, %s %s",
		checksum.Aggregate(columns), arrowBytesSQL(columns), checksum.From(query, columns))
	err = conn.QueryRow(ctx, statement).Scan(&result.Rows, &result.Checksum, &arrowBytes)
	return result, arrowBytes, err
}

// arrowBytesSQL counts values, offsets and, where there are NULLs, validity bits.
func arrowBytesSQL(columns []job.Column) string {
	var terms []string
	for i, column := range columns {
		template := "count(*) * 4 + coalesce(sum(octet_length(concat(@))), 0)"
		if fixed, ok := columnar.Type(column).(arrow.FixedWidthDataType); ok {
			template = fmt.Sprintf("(count(*) * %d + 7) / 8", fixed.BitWidth())
		} else if column.Kind == job.Bytes {
			template = "count(*) * 4 + coalesce(sum(octet_length(@)), 0)"
		}
		template += " + CASE WHEN count(@) < count(*) THEN (count(*) + 7) / 8 ELSE 0 END"
		terms = append(terms, "("+strings.ReplaceAll(template, "@", checksum.ColumnName(i))+")")
	}
	return strings.Join(terms, " + ")
}

// AnswerChanged reports whether the server now gives a case another answer than when it was prepared.
func AnswerChanged(ctx context.Context, server job.Server, prepared job.Case) (bool, error) {
	conn, err := openReadOnly(ctx, server, prepared)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	now, _, err := digest(ctx, conn, prepared.Query, prepared.Columns)
	return now != prepared.Expected, err
}
