package backend

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"google.golang.org/grpc/mem"

	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/sqlstate"
)

// largestMessage is the most that PostgreSQL can allocate for one.
const largestMessage = 1 << 30

// reply is what an exchange has read so far.
type reply struct {
	sink Sink

	// statement is the description of the statement that is run. It is the first to come, unless it is known.
	statement *frame.Description
	// description is that of the batches, or the answer to a request for one.
	description  *frame.Description
	offer        *frame.Offer
	sessionState []byte
	begun        bool
	// A result's last batch waits for ReadyForQuery. A client that has its one RETURNING row may
	// hang up at once, so it must not get that row before the commit has succeeded.
	heldBatch   frame.Batch
	heldMessage mem.Buffer

	// rows are kept only if keepRows is set. sawRows is set by any.
	rows              []Row
	keepRows, sawRows bool
	affected          int64
	failure           *pgconn.PgError
}

// readReply returns an error only if the connection is lost.
func (e *exchange) readReply(ctx context.Context) error {
	for {
		tag, message, err := e.conn.readMessage()
		if err == nil {
			if tag == 'd' && len(*message) > 0 {
				err = e.handleModuleMessage(ctx, mem.NewBuffer(message, &buffers))
			} else {
				err = e.handleMessage(tag, *message)
				buffers.Put(message)
			}
		}
		switch {
		case e.failure != nil && e.failure.SeverityUnlocalized != "ERROR":
			return e.failure
		case err != nil:
			return sqlstate.Errorf(sqlstate.ConnectionFailure, "the connection to PostgreSQL was lost: %v", err)
		case tag == 'Z':
			return nil
		}
	}
}

func (c *Conn) readMessage() (tag byte, message *[]byte, err error) {
	header, err := c.in.Peek(5)
	if err != nil {
		return 0, nil, err
	}
	tag, length := header[0], int64(binary.BigEndian.Uint32(header[1:]))-4
	if length < 0 || length > largestMessage {
		return 0, nil, fmt.Errorf("a message claims to be %d bytes long", length)
	}
	_, _ = c.in.Discard(len(header))
	message = buffers.Get(int(length))
	_, err = io.ReadFull(c.in, *message)
	return tag, message, err
}

func (e *exchange) handleMessage(tag byte, message []byte) error {
	switch tag {
	case '2':
		if e.sink != nil {
			e.sink.Bound()
		}
	case 'C':
		e.handleCompletion(pgconn.NewCommandTag(string(bytes.TrimSuffix(message, []byte{0}))))
	case 'D':
		e.sawRows = true
		if !e.keepRows {
			return nil
		}
		var row pgproto3.DataRow
		if err := row.Decode(bytes.Clone(message)); err != nil {
			return err
		}
		e.rows = append(e.rows, row.Values)
	case 'E':
		var response pgproto3.ErrorResponse
		if err := response.Decode(message); err != nil {
			return err
		}
		e.fail(pgconn.ErrorResponseToPgError(&response))
	case 'S':
		var setting pgproto3.ParameterStatus
		if err := setting.Decode(message); err != nil {
			return err
		}
		e.conn.settings.update(setting.Name, setting.Value)
		e.conn.plans.forget()
	case 'Z':
		var ready pgproto3.ReadyForQuery
		if err := ready.Decode(message); err != nil {
			return err
		}
		e.handleReady(ready.TxStatus)
	case 'H', 'W':
		// The module refuses these. Their data could not be told from a batch.
		return errors.New("the backend began a COPY to the client")
	}
	return nil
}

func (e *exchange) handleCompletion(tag pgconn.CommandTag) {
	e.conn.plans.noteCommand(tag)
	switch {
	case tag.String() == "PREPARE":
		e.conn.usedPrepare = true
	case e.description != nil:
		// A diverted statement's tag may count no rows; its batches are counted instead.
	case !e.sawRows || !tag.Select():
		e.affected += tag.RowsAffected()
	}
	e.sawRows = e.sawRows && e.sink != nil
}

// fail adds to a complaint about a failed transaction the first error, which its client may never
// have seen.
func (e *exchange) fail(failure *pgconn.PgError) {
	if cause := e.conn.failedWith; cause != nil && sqlstate.Of(failure) == sqlstate.InFailedSQLTransaction {
		failure.Detail = fmt.Sprintf("It failed with: %s (SQLSTATE %s)", cause.Message, cause.Code)
	}
	e.failure = failure
	e.refused.Store(true)
}

func (e *exchange) handleReady(transactionStatus byte) {
	conn := e.conn
	if transactionStatus != 'E' {
		conn.failedWith = nil
	} else if conn.failedWith == nil {
		conn.failedWith = e.failure
	}
	if transactionStatus == 'I' {
		conn.plans.endTransaction()
	}
	conn.transactionStatus = transactionStatus
}
