package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/docker/docker/pkg/jsonmessage"
)

// Save writes images as one archive, in which they share their common layers.
//
// An engine that fails in mid-save has answered "200 OK" already, and can only
// append its error to the archive. So the archive is read as it passes.
func (e *Engine) Save(ctx context.Context, names []string, archive io.Writer) error {
	saved, err := e.api.ImageSave(ctx, names)
	if err != nil {
		return fmt.Errorf("save the images: %w", err)
	}
	defer saved.Close()
	var end tail
	if err := readWhole(io.TeeReader(saved, io.MultiWriter(archive, &end))); err != nil {
		_, _ = io.CopyN(&end, saved, tailBytes) // the rest of the engine's message, if any
		return fmt.Errorf("save the images: %w", errors.Join(end.engineError(), err))
	}
	return nil
}

// readWhole fails unless the stream is a tar archive of images, and nothing else.
func readWhole(stream io.Reader) error {
	listed := false
	for entries := tar.NewReader(stream); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		listed = listed || entry.Name == "manifest.json" // engines write it after the layers
	}
	rest, err := io.ReadAll(stream)
	if err == nil && (!listed || len(bytes.Trim(rest, "\x00")) > 0) {
		err = errors.New("the engine's archive is incomplete")
	}
	return err
}

const tailBytes = 4096

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p[max(len(p)-tailBytes, 0):]...)
	*t = (*t)[max(len(*t)-tailBytes, 0):]
	return len(p), nil
}

// asError returns the tail as an error's text, or nil if nothing was written.
func (t tail) asError() error {
	if text := bytes.TrimSpace(t); len(text) > 0 {
		return errors.New(string(text))
	}
	return nil
}

func (t tail) engineError() error {
	var message jsonmessage.JSONMessage
	start := bytes.LastIndex(t, []byte(`{"errorDetail"`))
	if start >= 0 && json.Unmarshal(t[start:], &message) == nil && message.Error != nil {
		return message.Error
	}
	return nil
}
