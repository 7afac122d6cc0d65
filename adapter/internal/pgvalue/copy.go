package pgvalue

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"flightbench/adapter/internal/frame"
)

const (
	// binaryHeader is the signature, no flags, and an empty extension area.
	binaryHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryTrailer = "\xff\xff"
	nullSize      = 0xffffffff
	pieceSize     = 128 << 10
	// largestKeptPiece keeps one large row from costing memory until the stream ends.
	largestKeptPiece = 8 * pieceSize
)

// Copy writes record batches as the data of a COPY FROM.
type Copy struct{ mapping }

// NewCopy plans the conversion of each field to the type of its column.
func NewCopy(schema *arrow.Schema, targets []frame.Type) (Copy, error) {
	planned, err := newMapping(schema.Fields(), targets)
	return Copy{planned}, err
}

// AsParameters is the same conversion for an INSERT, where COPY cannot be used.
func (c Copy) AsParameters() Parameters {
	c.binary = false
	return Parameters(c)
}

// Format is the FORMAT that the COPY must name.
func (c Copy) Format() string {
	if c.binary {
		return "binary"
	}
	return "text"
}

// Sample reports the mean size of the first rows, and returns records that still start with them.
func (c Copy) Sample(records Records) (rowSize int, _ Records) {
	const mostRows = 1000
	ahead := &readAhead{Records: records, found: records.Next(), waiting: true}
	if !ahead.found {
		return 0, ahead
	}
	// Write will meet any error again, and report it.
	batch, err := c.encode(records.RecordBatch())
	var piece []byte
	size, row := 0, 0
	batch.rows = min(batch.rows, mostRows)
	for err == nil && row < batch.rows && size < 16*pieceSize {
		piece, row, err = c.fill(piece[:0], batch, row)
		size += len(piece)
	}
	return size / max(row, 1), ahead
}

// readAhead is Records whose Next has already been called once.
type readAhead struct {
	Records
	found, waiting bool
}

func (r *readAhead) Next() bool {
	if !r.waiting {
		return r.Records.Next()
	}
	r.waiting = false
	return r.found
}

// Write passes the data to send in small pieces, and reuses each piece's memory.
func (c Copy) Write(records Records, send func([]byte) error) error {
	piece := make([]byte, 0, 2*pieceSize)
	if c.binary {
		piece = append(piece, binaryHeader...)
	}
	err := c.eachBatch(records, func(batch encodedBatch) (err error) {
		for row := 0; row < batch.rows; {
			if piece, row, err = c.fill(piece, batch, row); err != nil {
				return err
			}
			if len(piece) >= pieceSize {
				if err := send(piece); err != nil {
					return err
				}
				piece = piece[:0]
				if cap(piece) > largestKeptPiece {
					piece = make([]byte, 0, 2*pieceSize)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if c.binary {
		piece = append(piece, binaryTrailer...)
	}
	return send(piece)
}

// fill appends rows until they run out or the piece is full, and returns the next row.
func (c Copy) fill(piece []byte, batch encodedBatch, row int) ([]byte, int, error) {
	if c.binary {
		return c.fillBinary(piece, batch, row)
	}
	return c.fillText(piece, batch, row)
}

func (c Copy) fillBinary(piece []byte, batch encodedBatch, row int) (_ []byte, _ int, err error) {
	encoders, limit := batch.encoders, pieceSize+int(batch.limit)
	for ; row < batch.rows && len(piece) < pieceSize; row++ {
		piece = binary.BigEndian.AppendUint16(piece, uint16(len(encoders)))
		for i := range encoders {
			// appendSized, written out: a call for each value costs as much as the value.
			piece = binary.BigEndian.AppendUint32(piece, nullSize)
			if encoders[i].isNull != nil && encoders[i].isNull(row) {
				continue
			}
			start := len(piece)
			if piece, err = encoders[i].appendValue(piece, row); err != nil || len(piece) > limit {
				return nil, 0, c.failure(i, err)
			}
			binary.BigEndian.PutUint32(piece[start-4:], uint32(len(piece)-start))
		}
	}
	return piece, row, nil
}

func (c Copy) fillText(piece []byte, batch encodedBatch, row int) (_ []byte, _ int, err error) {
	var value []byte
	encoders, limit := batch.encoders, pieceSize+int(batch.limit)
	for ; row < batch.rows && len(piece) < pieceSize; row++ {
		for i := range encoders {
			if i > 0 {
				piece = append(piece, '\t')
			}
			if encoders[i].null(row) {
				piece = append(piece, `\N`...)
				continue
			}
			value, err = encoders[i].appendValue(value[:0], row)
			piece = appendEscaped(piece, value)
			if err != nil || len(piece) > limit {
				return nil, 0, c.failure(i, err)
			}
		}
		piece = append(piece, '\n')
	}
	return piece, row, nil
}

func appendEscaped(out, value []byte) []byte {
	for _, b := range value {
		switch b {
		case '\\':
			out = append(out, `\\`...)
		case '\t':
			out = append(out, `\t`...)
		case '\n':
			out = append(out, `\n`...)
		case '\r':
			out = append(out, `\r`...)
		default:
			out = append(out, b)
		}
	}
	return out
}
