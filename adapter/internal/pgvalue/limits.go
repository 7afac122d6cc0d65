package pgvalue

import (
	"cmp"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A few bytes of Arrow can stand for gigabytes, through a dictionary, a view or the null type. So a
// row in PostgreSQL's form is limited by the size of its batch, which the gateway's budget has counted.
const (
	rowAllowance, rowGrowth = 16 << 20, 8
	// largestRow applies to any batch. PostgreSQL would refuse a gigabyte anyway.
	largestRow = 768 << 20
)

var errRowTooLarge = errors.New("one row expands to over 768 MiB, " +
	"or to over 16 MiB plus 8 times the size of its batch (SQLSTATE 54000): send smaller values, or plain ones")

// orTooLarge is for where a value has either failed or passed the row limit.
func orTooLarge(err error) error { return cmp.Or(err, errRowTooLarge) }

// rowLimit is the most bytes that one row of a batch may take in PostgreSQL's form.
type rowLimit int

func rowLimitOf(batch arrow.RecordBatch) rowLimit {
	size, dictionaries := 0, map[*array.Data]bool{}
	var add func(arrow.ArrayData)
	add = func(data arrow.ArrayData) {
		for _, buffer := range data.Buffers() {
			if buffer != nil {
				size += buffer.Len()
			}
		}
		for _, child := range data.Children() {
			add(child)
		}
		// Columns may share a dictionary.
		if dictionary, _ := data.Dictionary().(*array.Data); dictionary != nil && !dictionaries[dictionary] {
			dictionaries[dictionary] = true
			add(dictionary)
		}
	}
	for _, column := range batch.Columns() {
		add(column.Data())
	}
	return rowLimit(min(rowAllowance+rowGrowth*size, largestRow))
}

// from is the length that out may reach with one more value.
func (l rowLimit) from(out []byte) int { return len(out) + int(l) }
