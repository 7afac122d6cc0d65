package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/runner"
	"flightbench/harness/internal/protocol"
)

// createServer makes a cluster, and settles the server's arguments.
func (t *testbed) createServer(ctx context.Context) error {
	r, pg := t.runtime, t.runtime.installations[t.Server.Postgres]
	dir, err := os.MkdirTemp(r.scratch.dir, "cluster-")
	if err != nil {
		return err
	}
	t.dir = dir
	password := rand.Text()
	if err := r.initCluster(ctx, pg, dir, password); err != nil {
		return err
	}
	postgres, postgresErr := t.FreeAddress()
	flight, flightErr := t.FreeAddress()
	if err := errors.Join(postgresErr, flightErr); err != nil {
		return err
	}
	// The quotes let the library's path hold spaces and commas.
	paths := experiment.Paths{
		Host: "127.0.0.1", Library: `"` + r.program(adapterDir(t.Server), moduleFile) + `"`, FlightURI: "grpc://" + flight,
	}
	if t.UnixSocket {
		paths.Sockets = "@flightbench-" + rand.Text()
	}
	if t.Certificate != nil {
		paths.FlightURI = "grpc+tls://" + flight
		paths.Certificate, paths.Key = filepath.Join(dir, "server.crt"), filepath.Join(dir, "server.key")
		certificateErr := r.writeSecret(paths.Certificate, t.Certificate.Public)
		if err := errors.Join(certificateErr, r.writeSecret(paths.Key, t.Certificate.Key)); err != nil {
			return err
		}
	}
	t.address = protocol.Server{
		URL:    fmt.Sprintf("postgres://postgres:%s@%s/postgres", password, postgres),
		Flight: paths.FlightURI,
		Socket: paths.Sockets,
	}
	_, port, _ := strings.Cut(postgres, ":")
	settings := experiment.ServerArguments(t.Plan, t.Server, t.Conditions, paths)
	t.arguments, t.logPath = append([]string{"-D", "data", "-p", port, "-k", ""}, settings...), filepath.Join(dir, "log")
	return nil
}

func (t *testbed) startServer() error {
	r, pg := t.runtime, t.runtime.installations[t.Server.Postgres]
	log, err := os.OpenFile(t.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	server := build.Command(t.life, filepath.Join(pg.Bin, "postgres"), t.arguments...)
	server.Dir, server.Env, server.Stdout, server.Stderr = t.dir, r.environment(pg), log, log
	// SIGQUIT stops the server without a checkpoint, and lets it free its shared memory.
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGQUIT) }
	ended, err := startPinned(server, experiment.CPUs(t.Plan.ServerResources), r.serverUser, syscall.SIGQUIT)
	if err != nil {
		return fmt.Errorf("start PostgreSQL: %w", err)
	}
	stopped := make(chan struct{})
	go func() {
		<-ended //nolint:errcheck // the log says why
		close(stopped)
	}()
	t.server, t.stopped = server.Process, stopped
	return nil
}

func (t *testbed) Restart(context.Context) error {
	t.endHelpers()
	// SIGINT is PostgreSQL's fast shutdown, which ends with a checkpoint.
	if err := t.server.Signal(syscall.SIGINT); err != nil {
		return fmt.Errorf("stop PostgreSQL: %w", err)
	}
	<-t.stopped
	return t.startServer()
}

func (t *testbed) ProbeServer(ctx context.Context, verb string) (io.ReadWriteCloser, error) {
	return runner.StartPiped(t.probe(ctx, verb, filepath.Join(t.dir, "data")))
}

func (t *testbed) ServerPID(context.Context) (int, error) {
	return t.server.Pid, nil
}

// initCluster makes dir/data. Other users of the host can reach loopback, so it has a password.
func (r *Runtime) initCluster(ctx context.Context, pg Postgres, dir, password string) error {
	err := r.writeSecret(filepath.Join(dir, "password"), []byte(password))
	if err == nil {
		err = handTo(r.serverUser, dir)
	}
	if err != nil {
		return err
	}
	initdb := build.Command(ctx, filepath.Join(pg.Bin, "initdb"), "--pgdata=data", "--username=postgres",
		"--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-instructions")
	initdb.Dir, initdb.Env = dir, r.environment(pg)
	initdb.SysProcAttr = &syscall.SysProcAttr{Credential: r.serverUser}
	if err := build.Run(initdb); err != nil {
		return fmt.Errorf("make a cluster in %s (TMPDIR chooses the place, which all users must be able to enter): %w",
			dir, err)
	}
	return nil
}

// writeSecret writes a file that only the server's user can read.
func (r *Runtime) writeSecret(path string, content []byte) error {
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	return handTo(r.serverUser, path)
}

func handTo(user *syscall.Credential, path string) error {
	if user == nil {
		return nil
	}
	return os.Chown(path, int(user.Uid), int(user.Gid))
}
