package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"flightbench/harness/internal/guest/clients"
	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/protocol"
)

const password = `p@ss w+rd/'"\%`

// The tests share one throwaway cluster and one sender.
var (
	postgres protocol.Server
	sender   string
)

var socketDir = fmt.Sprint("@flightbench-test-", os.Getpid())

var errMissing = errors.New("these tests need PostgreSQL's server, psql, a C compiler and libpq's headers")

var missing error

func TestMain(m *testing.M) {
	err := withCluster(func() { m.Run() })
	if errors.Is(err, errMissing) && os.Getenv("CI") != "true" {
		missing = err
		flag.Parse()
		_ = flag.Set("test.run", "^TestPrerequisites$")
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// TestPrerequisites is the only test that runs without them, so that its skip shows in the summary.
func TestPrerequisites(t *testing.T) {
	if missing != nil {
		t.Skip(missing)
	}
	execute(t, postgres, "SELECT 1")
}

func withCluster(run func()) error {
	dir, err := os.MkdirTemp("", "flightbench-client-test")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := installPrograms(dir); err != nil {
		return err
	}
	server, err := startPostgres(dir)
	if err != nil {
		return err
	}
	defer func() { _, _ = server.Process.Signal(syscall.SIGQUIT), server.Wait() }()
	if _, err := fixture.Inspect(context.Background(), postgres, protocol.Inspect{WaitSeconds: 60}); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	sender = listener.Addr().String()
	go func() { _ = clients.Send(listener) }()
	run()
	return nil
}

// installPrograms puts PostgreSQL's programs, and a fresh build of the libpq client, on PATH.
func installPrograms(dir string) error {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	path := append([]string{dir, os.Getenv("PATH")}, installed...)
	if err := os.Setenv("PATH", strings.Join(path, ":")); err != nil {
		return err
	}
	for _, program := range []string{"initdb", "postgres", "psql", "cc", "pg_config"} {
		if _, err := exec.LookPath(program); err != nil {
			return errors.Join(errMissing, err)
		}
	}
	output, err := exec.Command("pg_config", "--includedir").Output()
	includes := strings.TrimSpace(string(output))
	if _, missing := os.Stat(filepath.Join(includes, "libpq-fe.h")); err != nil || missing != nil {
		return errors.Join(errMissing, err, missing)
	}
	sources, _ := filepath.Glob("../flightbench-libpq/*.c")
	flags := []string{"-O2", "-Wall", "-Wextra", "-Werror", "-I" + includes, "-lpq"}
	target := []string{"-o", filepath.Join(dir, protocol.LibpqProgram)}
	return runCommand(exec.Command("cc", slices.Concat(sources, flags, target)...))
}

func startPostgres(dir string) (*exec.Cmd, error) {
	owner, err := clusterOwner(dir)
	if err != nil {
		return nil, err
	}
	asOwner := func(program string, arguments ...string) *exec.Cmd {
		command := exec.Command(program, append(arguments, "-D", "data")...)
		command.Dir, command.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return command
	}
	if err := os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o644); err != nil {
		return nil, err
	}
	// The tests log in a thousand times, and SCRAM is slow by design.
	err = runCommand(asOwner("initdb", "--username=postgres", "--auth=md5", "--pwfile="+filepath.Join(dir, "password"),
		"--no-sync", "--no-locale", "--encoding=UTF8"))
	if err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	free.Close()
	address := url.URL{
		Scheme: "postgres",
		User:   url.UserPassword("postgres", password),
		Host:   free.Addr().String(),
		Path:   "/postgres",
	}
	postgres = protocol.Server{URL: address.String()}
	// A zone whose offsets have minutes and, long ago, seconds.
	server := asOwner("postgres", "-h", "127.0.0.1", "-p", address.Port(), "-k", socketDir, "-F",
		"-c", "timezone=America/St_Johns", "-c", "work_mem=5MB", "-c", "cluster_name=private-name")
	return server, server.Start()
}

// clusterOwner hands the folder to nobody if we are root, which PostgreSQL refuses to be.
func clusterOwner(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr, os.Chown(dir, uid, gid))
}

func runCommand(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command.Path, err, output)
	}
	return nil
}
