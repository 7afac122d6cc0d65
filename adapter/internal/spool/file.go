package spool

import (
	"cmp"
	"encoding/binary"
	"os"

	"google.golang.org/grpc/mem"
)

const (
	// directory is PostgreSQL's own for temporary files: the gateway runs in the data directory.
	// Backups leave it out, and a server start empties it of names with this prefix.
	directory  = "base/pgsql_tmp"
	namePrefix = "pgsql_tmp.arrow_flight_sql."
	// lengthsSize is that of the header's and the body's length, which precede each message.
	lengthsSize = 8
)

// file is a temporary file of messages. It keeps its name, so that pg_ls_tmpdir() and du show it.
type file struct {
	*os.File
	written, read int64
}

func createFile() (*file, error) {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	created, err := os.CreateTemp(directory, namePrefix)
	if err != nil {
		return nil, err
	}
	return &file{File: created}, nil
}

func storedSize(message Message) int64 {
	return int64(lengthsSize + len(message.Header) + message.Body.Len())
}

func (f *file) append(message Message) error {
	front := binary.LittleEndian.AppendUint32(nil, uint32(len(message.Header)))
	front = binary.LittleEndian.AppendUint32(front, uint32(message.Body.Len()))
	_, frontErr := f.Write(append(front, message.Header...))
	_, bodyErr := f.Write(message.Body.ReadOnlyData())
	if err := cmp.Or(frontErr, bodyErr); err != nil {
		return err
	}
	f.written += storedSize(message)
	return nil
}

func (f *file) next() (Message, error) {
	var lengths [lengthsSize]byte
	if err := f.fill(lengths[:]); err != nil {
		return Message{}, err
	}
	pool := mem.DefaultBufferPool()
	header := make([]byte, binary.LittleEndian.Uint32(lengths[:]))
	body := pool.Get(int(binary.LittleEndian.Uint32(lengths[4:])))
	if err := cmp.Or(f.fill(header), f.fill(*body)); err != nil {
		return Message{}, err
	}
	return Message{Header: header, Body: mem.NewBuffer(body, pool)}, nil
}

func (f *file) fill(buffer []byte) error {
	count, err := f.ReadAt(buffer, f.read)
	f.read += int64(count)
	return err
}
