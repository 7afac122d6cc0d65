package backend

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/slots"
)

// largestMessage is the most that PostgreSQL can allocate for one.
const largestMessage = 1 << 30

// Sink receives a result. An error from it cancels the statement.
type Sink interface {
	// Begin comes once, before any batch.
	Begin(columns *frame.Description) error
	// Batch owns body, which holds batch.Body, and must free it. batch is valid until then.
	Batch(batch frame.Batch, body mem.Buffer) error
}

// reply is what an exchange has read so far.
type reply struct {
	sink Sink

	description *frame.Description
	begun       bool
	// A result's last batch waits for ReadyForQuery. A client that has its one RETURNING row may
	// hang up at once, so it must not get that row before the commit has succeeded.
	heldBatch   frame.Batch
	heldMessage mem.Buffer

	rows     []Row
	affected int64
	failure  *pgconn.PgError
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
		case e.failure != nil && (e.failure.SeverityUnlocalized == "FATAL" || e.failure.SeverityUnlocalized == "PANIC"):
			return e.failure
		case err != nil:
			return status.Errorf(codes.Unavailable, "the connection to PostgreSQL was lost: %v", err)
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
	case 'C':
		// A diverted statement's tag may count no rows; its batches are counted instead.
		if e.description == nil {
			e.affected += pgconn.NewCommandTag(string(bytes.TrimSuffix(message, []byte{0}))).RowsAffected()
		}
	case 'D':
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
		e.failure = pgconn.ErrorResponseToPgError(&response)
		e.refused.Store(true)
	case 'S':
		var setting pgproto3.ParameterStatus
		if err := setting.Decode(message); err != nil {
			return err
		}
		e.conn.settings.update(setting.Name, setting.Value)
	case 'Z':
		var ready pgproto3.ReadyForQuery
		if err := ready.Decode(message); err != nil {
			return err
		}
		if ready.TxStatus == 'I' {
			e.conn.transactionsEnded++
		}
		e.conn.transactionStatus = ready.TxStatus
	case 'H', 'W':
		// The module refuses these. Their data could not be told from a batch.
		return errors.New("the backend began a COPY to the client")
	}
	return nil
}

func (e *exchange) handleModuleMessage(ctx context.Context, message mem.Buffer) error {
	defer message.Free()
	switch data := message.ReadOnlyData(); data[0] {
	case frame.DescriptionTag:
		return e.handleDescription(data)
	case frame.SlotsOfferedTag:
		e.conn.attachSlots(data)
		return nil
	case frame.InSlotTag:
		borrowed, err := e.conn.slots.Borrow(data)
		if err != nil {
			return err
		}
		defer borrowed.Free()
		return e.handleBatch(ctx, borrowed)
	case frame.CommitFailedTag:
		e.failure = &pgconn.PgError{
			Severity: "ERROR", Code: "25P02",
			Message: "the transaction had failed, so it was rolled back and not committed",
		}
		return nil
	default:
		return e.handleBatch(ctx, message)
	}
}

func (e *exchange) handleDescription(message []byte) error {
	conn := e.conn
	if !bytes.Equal(message, conn.lastDescriptionMessage) {
		description, err := frame.ParseDescription(message)
		if err != nil {
			return err
		}
		conn.lastDescription, conn.lastDescriptionMessage = description, bytes.Clone(message)
	}
	if e.begun && e.description != conn.lastDescription {
		e.cancel(status.Error(codes.Aborted, "the result's columns changed between two parameter rows"))
	}
	e.description = conn.lastDescription
	return nil
}

func (e *exchange) handleBatch(ctx context.Context, message mem.Buffer) error {
	if e.description == nil {
		return errors.New("a record batch came before its description")
	}
	batch, err := frame.ParseBatch(message.ReadOnlyData(), e.description.Columns)
	if err != nil {
		return err
	}
	e.affected += batch.Rows
	if e.sink == nil || ctx.Err() != nil {
		return nil
	}
	if e.heldMessage != nil {
		err = e.deliverHeldBatch()
	}
	message.Ref()
	e.heldBatch, e.heldMessage = batch, message
	if err == nil && !batch.Last {
		err = e.deliverHeldBatch()
	}
	if err != nil {
		e.cancel(err)
	}
	return nil
}

// deliverHeldBatch begins the result if need be, even if no batch is held.
func (e *exchange) deliverHeldBatch() error {
	if e.sink == nil {
		return nil
	}
	defer e.dropHeldBatch()
	if !e.begun && e.description != nil {
		e.begun = true
		if err := e.sink.Begin(e.description); err != nil {
			return err
		}
	}
	if e.heldMessage == nil {
		return nil
	}
	e.deliveredAny.Store(true)
	end := e.heldMessage.Len()
	return e.sink.Batch(e.heldBatch, e.heldMessage.Slice(end-len(e.heldBatch.Body), end))
}

func (e *exchange) dropHeldBatch() {
	if e.heldMessage != nil {
		e.heldMessage.Free()
		e.heldMessage = nil
	}
}

// slotsRefused is logged once: whatever forbids one attachment forbids them all.
var slotsRefused sync.Once

func (c *Conn) attachSlots(offer []byte) {
	attached, err := slots.Attach(c.cancelKey.ProcessID, offer)
	if err != nil {
		slotsRefused.Do(func() { log.Printf("large results will be slower, as a backend's memory could not be shared: %v", err) })
		return
	}
	c.slots.Close()
	c.slots = attached
}
