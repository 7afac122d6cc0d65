package spool

import (
	"os"
	"path/filepath"
	"sync/atomic"
)

// Disk counts what the files of all sessions hold. Its zero value has no room.
type Disk struct {
	limit, used atomic.Int64
}

// SetLimit applies to later writes.
func (d *Disk) SetLimit(bytes int64) { d.limit.Store(bytes) }

// Used is the size of all files now.
func (d *Disk) Used() int64 { return d.used.Load() }

// Usage counts what all the spools of one session hold.
type Usage struct {
	Disk          *Disk
	memory, files atomic.Int64
}

// Spilled is the size of the session's files now.
func (u *Usage) Spilled() int64 { return u.files.Load() }

// reserve charges the session and the disk, unless either would pass its limit.
func (u *Usage) reserve(bytes, sessionLimit int64) bool {
	session, all := u.files.Add(bytes), u.Disk.used.Add(bytes)
	if session > sessionLimit || all > u.Disk.limit.Load() {
		u.free(bytes)
		return false
	}
	return true
}

func (u *Usage) free(bytes int64) {
	u.files.Add(-bytes)
	u.Disk.used.Add(-bytes)
}

// RemoveLeftovers removes the files of a gateway that was killed.
func RemoveLeftovers() {
	names, _ := filepath.Glob(filepath.Join(directory, namePrefix+"*")) // the pattern is valid
	for _, name := range names {
		_ = os.Remove(name) // PostgreSQL's next start tries again
	}
}
