package server

import (
	"bytes"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// However a message is cut into frames, the codec must read it as protobuf does.
func FuzzFlightData(f *testing.F) {
	whole, err := proto.Marshal(&flight.FlightData{
		FlightDescriptor: &flight.FlightDescriptor{Cmd: []byte("command")},
		DataHeader:       []byte("header"),
		DataBody:         bytes.Repeat([]byte("body"), 50),
	})
	if err != nil {
		f.Fatal(err)
	}
	for _, message := range [][]byte{
		whole, whole[:len(whole)-1], slices.Concat(whole, whole), slices.Concat(whole, []byte("\x1a\x01x")), nil,
	} {
		for _, frameSize := range []uint8{0, 19, 20, 21, 22, 23, 40, 255} {
			f.Add(message, frameSize)
		}
	}
	f.Fuzz(func(t *testing.T, message []byte, frameSize uint8) {
		var frames mem.BufferSlice
		for frame := range slices.Chunk(message, 1+int(frameSize)) {
			frames = append(frames, mem.SliceBuffer(frame))
		}
		got, want := flight.FlightData{DataBody: make([]byte, 3*int(frameSize%2)*100)}, flight.FlightData{}
		err, wantErr := newCodec().Unmarshal(frames, &got), proto.Unmarshal(message, &want)
		if (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(&got, &want) {
			t.Errorf("got %v, %v; want %v, %v", &got, err, &want, wantErr)
		}
	})
}
