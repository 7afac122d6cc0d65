package probe

// An Eviction is the outcome of dropping a server's tables from the page cache.
type Eviction struct {
	// Bytes is the size of the files, however much of them was cached.
	Bytes int64  `json:"bytes"`
	Error string `json:"error,omitempty"`
}
