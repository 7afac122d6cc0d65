//go:build engines

package engines

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// imagesDisk is where the guest finds the archive of the host's images.
const imagesDisk = "/dev/vdb"

// A guest is a running Debian 13 machine. It can reach no network, and only
// its ssh port can be reached, on the host's loopback.
type guest struct{ dir, port string }

// host runs a program at the top of the checkout, and returns what it printed.
func host(t *testing.T, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = "../.."
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// makeDisk writes the guest's disk, kernel and ssh key into dir.
func makeDisk(t *testing.T, dir, base string) {
	const image = "flightbench-test/guest"
	host(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", filepath.Join(dir, "key"))
	// The image is kept, to spare the next run its downloads.
	host(t, "docker", "build", "--tag="+image, "--build-arg=BASE="+base, "harness/engines/testdata/guest")
	host(
		t,
		"docker",
		"run",
		"--rm",
		"--pull=never",
		"--network=none",
		"--volume="+dir+":/out",
		image,
		"sh",
		"/usr/local/bin/make-disk.sh",
	)
}

// boot starts the guest on the files in dir, and stops it when the test ends.
func boot(t *testing.T, dir string) guest {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g := guest{dir, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	listener.Close()

	var complaints bytes.Buffer
	qemu := exec.CommandContext(t.Context(), "qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot",
		// Emulated vector instructions are slower than none, hence the old processor.
		"-accel", "kvm", "-accel", "tcg", "-cpu", "Nehalem", "-smp", "2", "-m", "4G",
		"-kernel", "kernel", "-initrd", "initrd", "-serial", "file:console",
		"-append", "root=/dev/vda rw console=ttyS0 panic=-1 mitigations=off nowatchdog no_timer_check",
		"-drive", "file=disk,format=raw,if=virtio,snapshot=on",
		"-drive", "file=images.tar,format=raw,if=virtio,readonly=on",
		"-device", "virtio-rng-pci",
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:"+g.port+"-:22")
	qemu.Dir, qemu.Stderr, qemu.Env = dir, &complaints, append(os.Environ(), "TMPDIR="+dir)
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := qemu.Start(); err != nil {
		t.Fatal(err)
	}
	running, stopped := context.WithTimeout(context.Background(), 20*time.Minute)
	ended := make(chan struct{})
	go func() {
		_ = qemu.Wait() // an early end shows as a guest that does not answer
		stopped()
		close(ended)
	}()
	t.Cleanup(func() { <-ended })

	for g.ssh(running, "root", "true").Run() != nil {
		select {
		case <-time.After(2 * time.Second):
		case <-running.Done():
			_ = qemu.Process.Kill() // it may have ended already
			<-ended
			console, _ := os.ReadFile(filepath.Join(dir, "console"))
			t.Fatalf("the guest never answered:\n%s%s", &complaints, console)
		}
	}
	return g
}

func (g guest) ssh(ctx context.Context, user, script string) *exec.Cmd {
	return exec.CommandContext(ctx, "ssh", "-F", "none", "-p", g.port, "-i", filepath.Join(g.dir, "key"),
		"-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-o", "ConnectTimeout=120", "-o", "LogLevel=ERROR",
		"-o", "StrictHostKeyChecking=accept-new", "-o", "UserKnownHostsFile="+filepath.Join(g.dir, "known_hosts"),
		user+"@127.0.0.1", script)
}

// A shell runs scripts in the guest as one user, each after the same preamble.
type shell struct {
	t              *testing.T
	guest          guest
	user, preamble string
}

func (s shell) run(script string, stdin io.Reader) (string, error) {
	command := s.guest.ssh(s.t.Context(), s.user, fmt.Sprintf("set -e\n%s\n%s", s.preamble, script))
	command.Stdin = stdin
	start := time.Now()
	output, err := command.CombinedOutput()
	s.t.Logf("%4.0f s  %s", time.Since(start).Seconds(), script)
	return string(output), err
}

// succeeds fails the test unless the script works and prints all of wants.
func (s shell) succeeds(script string, wants ...string) string {
	s.t.Helper()
	output, err := s.run(script, nil)
	if err != nil {
		s.t.Fatalf("%v\n%s", err, output)
	}
	for _, want := range wants {
		if !strings.Contains(output, want) {
			s.t.Errorf("want %q in:\n%s", want, output)
		}
	}
	return output
}

func (s shell) fails(script, want string) string {
	s.t.Helper()
	output, err := s.run(script, nil)
	if err == nil || !strings.Contains(output, want) {
		s.t.Fatalf("got %v, want a failure with %q\n%s", err, want, output)
	}
	return output
}
