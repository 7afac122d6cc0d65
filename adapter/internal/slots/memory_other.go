//go:build !linux

package slots

import (
	"errors"
	"sync/atomic"
)

// The module runs only on Linux. These let the rest of the tree build and be vetted elsewhere.

func mapDescriptor(uint32, uint32) ([]byte, error) { return nil, errors.ErrUnsupported }
func unmap([]byte)                                 {}
func wake(*atomic.Uint32)                          {}
