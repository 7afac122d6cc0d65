package backend

import (
	"context"
	"fmt"

	"flightbench/adapter/internal/frame"
)

// These comments are agreed with the module's requests.h.
const (
	probeRequest = "/* arrow_flight_sql: probe"
	shareRequest = "/* arrow_flight_sql: scan share %d %d %d %d"
)

// Share is one backend's part of a scan: every Count-th stripe of blocks.
type Share struct {
	Index, Count int
	StripeBlocks uint64
	Fingerprint  uint64
}

// Probe plans a read with one row of parameters, or none, and does not run it. It returns the
// result's description, and an offer if the scan can be shared.
func (c *Conn) Probe(
	ctx context.Context,
	request Request,
	parameters ParameterRows,
) (*frame.Description, *frame.Offer, error) {
	call, _, err := c.executeAfter(ctx, probeRequest, request, parameters, nil)
	return call.description, call.offer, err
}

// ExecuteShare is Execute for a share of what was offered.
func (c *Conn) ExecuteShare(
	ctx context.Context,
	request Request,
	parameters ParameterRows,
	share Share,
	sink Sink,
) (int64, error) {
	comment := fmt.Sprintf(shareRequest, share.Index, share.Count, share.StripeBlocks, share.Fingerprint)
	_, rows, err := c.executeAfter(ctx, comment, request, parameters, sink)
	return rows, err
}

// executeAfter always parses anew, so that every backend plans for the parameters' values.
func (c *Conn) executeAfter(
	ctx context.Context,
	comment string,
	request Request,
	parameters ParameterRows,
	sink Sink,
) (*exchange, int64, error) {
	c.queueParse(statementName, request)
	c.queueRequest(comment, statementName)
	call := &exchange{conn: c, reply: reply{sink: sink, statement: &frame.Description{}}}
	rows, err := call.execute(ctx, statementName, request, parameters)
	return call, rows, err
}
