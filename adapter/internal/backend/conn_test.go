package backend

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestParseTimeout(t *testing.T) {
	for shown, want := range map[string]time.Duration{
		"-1": 0, "0": 0, "90s": 90 * time.Second, "5min": 5 * time.Minute, "2h": 2 * time.Hour, "3d": 72 * time.Hour,
	} {
		require.Equal(t, want, parseTimeout(shown), shown)
	}
}
