package spool

import (
	"bytes"
	"flag"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/mem"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "20240229") }

func TestASpoolIsAQueueWithinItsLimits(t *testing.T) {
	t.Chdir(t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		usage := Usage{Disk: new(Disk)}
		var queued [][]byte
		limit, total := rapid.Int64Range(0, 4<<20).Draw(t, "limit"), rapid.Int64Range(0, 4<<20).Draw(t, "total")
		usage.Disk.SetLimit(total)
		spool := New(&usage, Limits{Disk: limit, LogFrom: math.MaxInt64}, nil)
		for step := range byte(40) {
			if rapid.IntRange(0, 2).Draw(t, "action") == 0 && len(queued) > 0 {
				taken, err := spool.Take()
				require.NoError(t, err)
				require.True(t, bytes.Equal(queued[0], append(taken.Header, taken.Body.ReadOnlyData()...)))
				queued = queued[1:]
			} else {
				content := bytes.Repeat([]byte{step}, rapid.SampledFrom([]int{1, 900, 1 << 20}).Draw(t, "size"))
				message := Message{Header: []byte{step}, Body: mem.SliceBuffer(content[1:])}
				accepted := spool.Keep(message, false)
				if !accepted {
					var err error
					accepted, err = spool.Write(message)
					require.NoError(t, err)
				}
				if accepted {
					queued = append(queued, content)
				}
			}
			require.Equal(t, len(queued) == 0, spool.Empty())
			require.LessOrEqual(t, usage.memory.Load(), int64(sessionMemory))
			require.LessOrEqual(t, usage.Spilled(), min(limit, total))
			require.Equal(t, usage.Spilled(), usage.Disk.Used())
		}
		spool.Clear()
		names, _ := os.ReadDir(directory)
		require.Empty(t, names)
		require.Zero(t, usage.memory.Load())
		require.Zero(t, usage.Spilled())
	})
}
