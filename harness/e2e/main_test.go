//go:build e2e

// Package e2e tests flightbench as a user runs it, against a real Docker engine
// on this machine. A run claims the machine's CPUs, so the tests that measure run one at a time.
// Tests named TestSmoke… are part of plain `mage test`.
package e2e

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
)

const checkout = "../.."

var (
	command string // the flightbench command
	builder *build.Builder
	engine  *docker.Engine
)

func TestMain(m *testing.M) {
	if err := setUp(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func setUp(m *testing.M) error {
	dir, err := os.MkdirTemp("", "flightbench-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	command = filepath.Join(dir, "flightbench")
	compile := exec.Command("go", "build", "-trimpath", "-ldflags=-w", "-o", command, checkout+"/cmd/flightbench")
	if err := build.Run(compile); err != nil {
		return err
	}
	major, _ := strconv.Atoi(os.Getenv("FLIGHTBENCH_TEST_POSTGRES"))
	flavour := build.Flavour{Postgres: cmp.Or(major, build.DefaultPostgres), Base: os.Getenv("FLIGHTBENCH_TEST_BASE")}
	return build.WithBuilder(context.Background(), flavour, os.Stderr, func(b *build.Builder) error {
		builder, engine = b, b.Engine
		m.Run()
		return nil
	})
}

// must fails the test, with a panic's trace, if there is an error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// need skips a test that this machine cannot run, except in CI.
func need(t *testing.T, what string, present bool) {
	t.Helper()
	if !present && os.Getenv("CI") != "" {
		t.Fatal("needs " + what)
	} else if !present {
		t.Skip("needs " + what)
	}
}

// flavoured adds the flags that choose the images under test.
func flavoured(args ...string) []string {
	args = append(args, fmt.Sprint("-postgres=", builder.Flavour.Postgres))
	if builder.Flavour.Base != "" {
		args = append(args, "-base="+builder.Flavour.Base)
	}
	return args
}

// dockerCLI gives the tests a view that does not pass through the code under test.
func dockerCLI(t *testing.T, args ...string) string {
	t.Helper()
	output, err := build.Output(exec.Command("docker", args...))
	check(t, err)
	return output
}

// derive builds a throwaway image.
func derive(t *testing.T, dockerfile string, files ...build.File) (docker.Image, error) {
	t.Helper()
	name := "flightbench-test/" + strings.ToLower(rand.Text())
	t.Cleanup(func() { check(t, engine.RemoveImage(context.Background(), name)) })
	archive := must(build.Tar(append(files, textFile("Dockerfile", dockerfile))))
	return engine.Build(t.Context(), docker.BuildSpec{Name: name, Context: bytes.NewReader(archive)})
}

// eventually waits for a condition. The limit only keeps a broken test from hanging.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never came: " + what)
		}
	}
}

func freePort() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func example(name string) string {
	return must(filepath.Abs(filepath.Join(checkout, "examples", name)))
}

func textFile(name, content string) build.File {
	return build.File{Name: name, Content: []byte(content)}
}
