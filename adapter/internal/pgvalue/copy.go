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
	pieceSize     = 64 << 10
)

// Copy writes record batches as the data of a COPY FROM.
type Copy struct{ mapping }

// NewCopy plans the conversion of each field to the type of its column.
func NewCopy(schema *arrow.Schema, targets []frame.Type) (Copy, error) {
	planned, err := newMapping(schema.Fields(), targets)
	return Copy{planned}, err
}

// Format is the FORMAT that the COPY must name.
func (c Copy) Format() string {
	if c.binary {
		return "binary"
	}
	return "text"
}

// Write passes the data to send in small pieces, and reuses each piece's memory.
func (c Copy) Write(records Records, send func([]byte) error) error {
	piece, appendRow := make([]byte, 0, 2*pieceSize), c.textRows()
	if c.binary {
		piece, appendRow = append(piece, binaryHeader...), c.appendBinaryRow
	}
	err := c.eachBatch(records, func(encoders []encoder, rows int) (err error) {
		for row := range rows {
			if piece, err = appendRow(piece, encoders, row); err != nil {
				return err
			}
			if len(piece) >= pieceSize {
				if err := send(piece); err != nil {
					return err
				}
				piece = piece[:0]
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

func (c *Copy) appendBinaryRow(out []byte, encoders []encoder, row int) (_ []byte, err error) {
	out = binary.BigEndian.AppendUint16(out, uint16(len(encoders)))
	for i := range encoders {
		out, err = appendSized(out, encoders[i].null(row), encoders[i].appendValue, row)
		if err != nil || len(out) > largestRow {
			return nil, c.failure(i, err)
		}
	}
	return out, nil
}

func (c *Copy) textRows() func(out []byte, encoders []encoder, row int) ([]byte, error) {
	var value []byte
	return func(out []byte, encoders []encoder, row int) (_ []byte, err error) {
		for i := range encoders {
			if i > 0 {
				out = append(out, '\t')
			}
			if encoders[i].null(row) {
				out = append(out, `\N`...)
				continue
			}
			value, err = encoders[i].appendValue(value[:0], row)
			if out = appendEscaped(out, value); err != nil || len(out) > largestRow {
				return nil, c.failure(i, err)
			}
		}
		return append(out, '\n'), nil
	}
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
