package upload

import flatbuffers "github.com/google/flatbuffers/go"

// table reads a flatbuffers table by its fields' numbers. Its methods panic on a malformed table.
type table struct{ flatbuffers.Table }

func slot(number flatbuffers.VOffsetT) flatbuffers.VOffsetT { return 4 + 2*number }

func (t table) offset(number flatbuffers.VOffsetT) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slot(number)))
}

func (t table) at(position flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

// child is a table that must be present.
func (t table) child(number flatbuffers.VOffsetT) table {
	if t.offset(number) == 0 {
		panic("a required table is missing")
	}
	return t.at(t.Pos + t.offset(number))
}

// length is the number of elements that a vector claims.
func (t table) length(number flatbuffers.VOffsetT) int {
	if t.offset(number) == 0 {
		return 0
	}
	return t.VectorLen(t.offset(number))
}

// vector is the bytes of a string, or of a vector of scalars or structs.
func (t table) vector(number flatbuffers.VOffsetT, elementSize int) []byte {
	if t.length(number) == 0 {
		return nil
	}
	return t.Bytes[t.Vector(t.offset(number)):][:t.length(number)*elementSize]
}

// element is one of a vector of tables.
func (t table) element(number flatbuffers.VOffsetT, index int) table {
	return t.at(t.Vector(t.offset(number)) + flatbuffers.UOffsetT(index*flatbuffers.SizeUOffsetT))
}
