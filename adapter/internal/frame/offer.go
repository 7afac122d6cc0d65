package frame

import (
	"encoding/binary"
	"errors"
)

// Offer says that a statement's scan can be shared among backends. The module's share.c makes it.
type Offer struct {
	// Large is set if the tables reach min_parallel_table_scan_size.
	Large bool
	// NeedsSnapshot is set if the backend's transaction has one snapshot for all its statements.
	NeedsSnapshot bool
	// UnderSavepoint is set if the transaction has a savepoint open, and so cannot export its snapshot.
	UnderSavepoint bool
	Blocks         uint64
	// Fingerprint is equal for plans that read the same files in the same way.
	Fingerprint uint64
}

// ParseOffer reads a message that starts with SharesOfferedTag.
func ParseOffer(message []byte) (*Offer, error) {
	if len(message) != 18 {
		return nil, errors.New("malformed offer from the arrow_flight_sql module")
	}
	return &Offer{
		Large: message[1]&1 != 0, NeedsSnapshot: message[1]&2 != 0, UnderSavepoint: message[1]&4 != 0,
		Blocks: binary.BigEndian.Uint64(message[2:]), Fingerprint: binary.BigEndian.Uint64(message[10:]),
	}, nil
}
