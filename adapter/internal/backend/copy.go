package backend

import (
	"context"
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgproto3"

	"flightbench/adapter/internal/slots"
)

// ingestRequest lets the module take a COPY's data from shared slots. It is in its requests.h.
const ingestRequest = "/* arrow_flight_sql: ingest */ "

// CopyData calls send with each piece of a COPY's data, and stops at its first error. send does not
// keep the piece.
type CopyData func(send func([]byte) error) error

// CopyIn runs a COPY FROM STDIN, and returns how many rows it loaded.
func (c *Conn) CopyIn(ctx context.Context, sql string, data CopyData) (int64, error) {
	// There is no need to wait for CopyInResponse: a backend that has refused ignores the data.
	c.queue(&pgproto3.Query{String: ingestRequest + sql})
	call := exchange{conn: c, grants: make(chan *slots.Slots, slots.Count)}
	call.stream = func(ctx context.Context) error {
		feed := copyFeed{exchange: &call}
		err := Guard(func() error {
			return data(func(piece []byte) error { return feed.send(ctx, piece) })
		})
		if err != nil {
			c.queue(&pgproto3.CopyFail{Message: "the Flight SQL client's data was refused or cut short"})
		} else {
			feed.queueSlot()
			c.queue(&pgproto3.CopyDone{})
		}
		_ = c.flush()
		return err
	}
	err := call.run(ctx)
	return call.affected, err
}

// copyFeed sends a COPY's data by the socket until the backend grants a slot, and from then on by slots.
type copyFeed struct {
	*exchange
	shared *slots.Slots
	// handedOver counts the slots that were filled. filling is the next, once it has been granted.
	handedOver int
	filling    []byte
}

func (f *copyFeed) send(ctx context.Context, piece []byte) error {
	if len(piece) == 0 {
		return nil // an empty message would stand for a slot
	}
	if f.shared == nil && len(f.grants) == 0 {
		// The piece goes out from where it lies, behind a CopyData header.
		f.conn.out = binary.BigEndian.AppendUint32(append(f.conn.out, 'd'), uint32(4+len(piece)))
		return f.write(ctx, piece)
	}
	for len(piece) > 0 {
		if f.filling == nil {
			select {
			case f.shared = <-f.grants:
				f.filling = f.shared.Inbound(f.handedOver)
			case <-f.answered:
				return errRefused
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		fits := min(len(piece), cap(f.filling)-len(f.filling))
		f.filling, piece = append(f.filling, piece[:fits]...), piece[fits:]
		if len(f.filling) == cap(f.filling) {
			f.queueSlot()
			if err := f.write(ctx, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// queueSlot hands over the slot that is being filled, if there is one.
func (f *copyFeed) queueSlot() {
	if f.filling != nil {
		f.shared.SetInboundLength(f.handedOver, len(f.filling))
		f.conn.queue(&pgproto3.CopyData{})
		f.handedOver, f.filling = f.handedOver+1, nil
	}
}
