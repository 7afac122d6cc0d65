// Package compress applies Arrow IPC's own compression to a result's batches, buffer by buffer.
package compress

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"flightbench/adapter/internal/frame"
)

// Mode is a value of arrow_flight_sql.compression. The first three are also the codecs.
type Mode uint8

// The modes.
const (
	Off Mode = iota
	LZ4
	Zstd
	Auto
)

var modeNames = []string{Off: "off", LZ4: "lz4", Zstd: "zstd", Auto: "auto"}

// ParseMode reads a mode's name, in either case.
func ParseMode(name string) (Mode, error) {
	index := slices.Index(modeNames, strings.ToLower(strings.TrimSpace(name)))
	if index < 0 {
		return Off, fmt.Errorf("%q is no kind of compression: write one of %s", name, strings.Join(modeNames, ", "))
	}
	return Mode(index), nil
}

func (m Mode) String() string { return modeNames[m] }

type codec struct {
	ipc frame.Compression
	// pack appends data in the codec's frame format.
	pack func(out, data []byte) ([]byte, error)
	// estimate is assumed until the codec has been tried on a result. It is optimistic, so that the
	// codec gets tried wherever it could help.
	estimate performance
}

var codecs = [...]codec{
	LZ4:  {frame.LZ4Frame, packLZ4, performance{ratio: 0.45, nanosPerByte: 1.5}},
	Zstd: {frame.Zstd, packZstd, performance{ratio: 0.25, nanosPerByte: 4}},
}

var lz4Writers = sync.Pool{New: func() any { return lz4.NewWriter(nil) }}

// Neither codec adds a checksum: the transport has its own.
func packLZ4(out, data []byte) ([]byte, error) {
	writer, packed := lz4Writers.Get().(*lz4.Writer), bytes.NewBuffer(out)
	defer lz4Writers.Put(writer)
	writer.Reset(packed)
	optionsErr := writer.Apply(lz4.BlockSizeOption(lz4.Block256Kb), lz4.ChecksumOption(false))
	_, writeErr := writer.Write(data)
	closeErr := writer.Close()
	return packed.Bytes(), cmp.Or(optionsErr, writeErr, closeErr)
}

// zstdEncoder codes bytes by their frequency even where it finds no repeats, as in hexadecimal text.
var zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedDefault), zstd.WithAllLitEntropyCompression(true),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
})

func packZstd(out, data []byte) ([]byte, error) {
	encoder, err := zstdEncoder()
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(data, out), nil
}
