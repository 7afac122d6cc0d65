package slots

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func notice(slot, length uint32) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32([]byte("S\x00\x00\x00"), slot), length)
}

func TestASlotIsFreeOnceItsLastUserLetsGo(t *testing.T) {
	slots := adopt(make([]byte, sharedBytes))
	copy(slots.memory[headerBytes+2*slotBytes:], "abc")
	slots.header.busy.Store(0b0101)

	message, err := slots.Borrow(notice(2, 3))
	require.NoError(t, err)
	body := message.Slice(1, 3)
	message.Free()
	slots.Close()
	require.Equal(t, "bc", string(body.ReadOnlyData()))
	require.EqualValues(t, 0b0101, slots.header.busy.Load())
	require.EqualValues(t, 1, slots.users.Load())

	body.Free()
	require.EqualValues(t, 0b0001, slots.header.busy.Load())
	require.Zero(t, slots.users.Load())
}

func TestASlotThatIsDroppedComesBack(t *testing.T) {
	slots := adopt(make([]byte, sharedBytes))
	slots.header.busy.Store(0b0011)
	kept, err := slots.Borrow(notice(0, 3))
	require.NoError(t, err)
	_, err = slots.Borrow(notice(1, 3))
	require.NoError(t, err)

	Reclaim()
	require.Eventually(t, func() bool { return slots.header.busy.Load() == 0b0001 }, 20*time.Second, time.Millisecond)
	kept.Free()
}

func FuzzNotice(f *testing.F) {
	for _, seed := range [][]byte{
		nil, notice(0, 0), notice(3, slotBytes), notice(4, 1), notice(3, slotBytes+1), notice(1<<31, 1<<31),
	} {
		f.Add(seed)
	}
	slots := adopt(make([]byte, sharedBytes))
	f.Fuzz(func(t *testing.T, notice []byte) {
		if message, err := slots.Borrow(notice); err == nil {
			require.LessOrEqual(t, message.Len(), slotBytes)
			message.Free()
		}
		require.EqualValues(t, 1, slots.users.Load())
	})
}
