package bench

import (
	"context"
	"io/fs"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/workload"
)

// builtFrom returns the digest of the adapter's sources for each server whose sources are known.
func (s *session) builtFrom(ctx context.Context, p results.Plan, options Options) (map[string]string, error) {
	if options.Provide != nil {
		if p.External() || options.Stored == nil {
			return nil, nil
		}
		return adapterSources(options.Stored.Observed), nil
	}
	sources := map[string]string{}
	for _, server := range p.Servers {
		if server.Origin != results.Built {
			continue
		}
		digest, err := s.adapterDigest(ctx, server.Commit)
		if err != nil {
			return nil, err
		}
		sources[server.Name] = digest
	}
	return sources, nil
}

// adapterDigest unpacks and hashes the sources of each commit only once.
func (s *session) adapterDigest(ctx context.Context, commit string) (string, error) {
	if digest, known := s.digests[commit]; known {
		return digest, nil
	}
	tree, err := build.UnpackAdapter(ctx, commit)
	if err != nil {
		return "", err
	}
	digest, err := tree.AdapterDigest()
	if err != nil {
		return "", err
	}
	if s.digests == nil {
		s.digests = map[string]string{}
	}
	s.digests[commit] = digest
	return digest, nil
}

func adapterSources(observed results.Observations) map[string]string {
	sources := map[string]string{}
	for _, server := range observed.Servers {
		sources[server.Name] = server.Adapter.Source
	}
	return sources
}

// keepFiles copies the workloads' files into the run, which then needs none of their folders.
func keepFiles(ctx context.Context, store *results.Store, p results.Plan, stored fs.FS) error {
	for _, w := range p.Workloads {
		for _, file := range w.Files {
			folder, name := workload.Locate(w, file, stored)
			if err := store.Keep(ctx, file, folder, name); err != nil {
				return err
			}
		}
	}
	return nil
}
