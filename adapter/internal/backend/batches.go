package backend

import (
	"bytes"
	"context"
	"errors"
	"log"
	"sync"

	"google.golang.org/grpc/mem"

	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/slots"
	"flightbench/adapter/internal/sqlstate"
)

var errColumnsChanged = sqlstate.Errorf(sqlstate.TransactionRollback,
	"the result's columns changed between two parameter rows")

// Sink receives a result. While one of its methods blocks, so does the statement.
type Sink interface {
	// Described comes first, with what the statement was parsed as.
	Described(statement *frame.Description)
	// Bound says that the statement has its snapshot. It comes early only if the request has ReportBind.
	Bound()
	// Begin comes before the first batch, with the columns that the result turned out to have.
	Begin(columns *frame.Description)
	// Batch owns body, which holds batch.Body, and must free it. batch is valid until then.
	Batch(batch frame.Batch, body mem.Buffer)
	// Wrote says that the statement has written. It comes before the first batch that follows the write.
	Wrote()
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
	case frame.SlotGrantedTag:
		if e.conn.slots == nil || len(e.grants) == cap(e.grants) {
			return errors.New("the backend granted a slot that it does not have")
		}
		e.grants <- e.conn.slots
		return nil
	case frame.SessionStateTag:
		e.sessionState = bytes.Clone(data[1:])
		return nil
	case frame.SharesOfferedTag:
		var err error
		e.offer, err = frame.ParseOffer(data)
		return err
	case frame.WroteTag:
		if e.sink != nil {
			e.sink.Wrote()
		}
		return nil
	default:
		return e.handleBatch(ctx, message)
	}
}

func (e *exchange) handleDescription(message []byte) error {
	description, err := e.conn.parseDescription(message)
	switch {
	case err != nil:
		return err
	case e.sink != nil && e.statement == nil:
		e.statement = description
		e.sink.Described(description)
	case !e.begun && e.heldMessage == nil:
		e.description = description
	case !bytes.Equal(description.SerializedSchema(), e.description.SerializedSchema()):
		e.dropHeldBatch()
		e.description = description
		e.cancel(errColumnsChanged)
	}
	return nil
}

func (c *Conn) parseDescription(message []byte) (*frame.Description, error) {
	const mostKept, largestKept = 32, 4 << 10
	if known := c.descriptions[string(message)]; known != nil {
		return known, nil
	}
	description, err := frame.ParseDescription(message)
	if err == nil && len(message) <= largestKept {
		if c.descriptions == nil || len(c.descriptions) == mostKept {
			c.descriptions = map[string]*frame.Description{}
		}
		c.descriptions[string(message)] = description
	}
	return description, err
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
	if e.sink == nil || errors.Is(context.Cause(ctx), errColumnsChanged) {
		return nil
	}
	if e.heldMessage != nil {
		e.deliverHeldBatch()
	}
	message.Ref()
	e.heldBatch, e.heldMessage = batch, message
	if !batch.Last {
		e.deliverHeldBatch()
	}
	return nil
}

// deliverHeldBatch begins the result if need be, even if no batch is held.
func (e *exchange) deliverHeldBatch() {
	if e.sink == nil {
		return
	}
	if !e.begun && e.description != nil {
		e.begun = true
		e.sink.Begin(e.description)
	}
	if e.heldMessage != nil {
		end := e.heldMessage.Len()
		e.sink.Batch(e.heldBatch, e.heldMessage.Slice(end-len(e.heldBatch.Body), end))
		e.dropHeldBatch()
	}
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
		slotsRefused.Do(func() {
			log.Printf("large results and ingests will be slower, as a backend's memory could not be shared: %v", err)
		})
		return
	}
	c.slots.Close()
	c.slots = attached
}
