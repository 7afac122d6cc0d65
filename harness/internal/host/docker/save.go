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

	"flightbench/harness/internal/guest/tail"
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
	var end tail.Buffer
	if err := readWhole(io.TeeReader(saved, io.MultiWriter(archive, &end))); err != nil {
		_, _ = io.CopyN(&end, saved, tail.Size) // the rest of the engine's message, if any
		return fmt.Errorf("save the images: %w", errors.Join(engineError(end), err))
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

// engineError returns the error that the engine appended to an archive, if there is one.
func engineError(end []byte) error {
	var message jsonmessage.JSONMessage
	start := bytes.LastIndex(end, []byte(`{"errorDetail"`))
	if start >= 0 && json.Unmarshal(end[start:], &message) == nil && message.Error != nil {
		return message.Error
	}
	return nil
}
