//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"flightbench/harness/internal/host/build"
)

func engineSocket(t *testing.T) string {
	host := dockerCLI(t, "context", "inspect", "--format={{.Endpoints.docker.Host}}")
	socket, found := strings.CutPrefix(host, "unix://")
	need(t, "an engine on a Unix socket", found)
	return socket
}

// proxy offers the engine on a loopback port, as if it were remote, until the test ends.
func proxy(t *testing.T, config *tls.Config) (address string) {
	socket := engineSocket(t)
	listener := tls.NewListener(must(net.Listen("tcp", "127.0.0.1:0")), config)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			inner := must(net.Dial("unix", socket))
			relay := func(to, from net.Conn) {
				_, _ = io.Copy(to, from)
				to.Close()
			}
			go relay(inner, outer)
			go relay(outer, inner)
		}
	}()
	return listener.Addr().String()
}

// remoteEngine demands a client certificate, and returns the folder that holds one.
func remoteEngine(t *testing.T) (host, certificates string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	signed := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	certificates = t.TempDir()
	check(t, build.Write(certificates, []build.File{
		{Name: "ca.pem", Content: certificate}, {Name: "cert.pem", Content: certificate},
		{Name: "key.pem", Content: private},
	}))
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	return "tcp://" + proxy(t, &tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair(certificate, private))},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: trusted,
	}), certificates
}

func remoteEnvironment(t *testing.T) []string {
	host, certificates := remoteEngine(t)
	return []string{"DOCKER_HOST=" + host, "DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH=" + certificates}
}

// remoteContext returns a Docker configuration folder with a context named "remote".
func remoteContext(t *testing.T) (config string) {
	host, certificates := remoteEngine(t)
	config = t.TempDir()
	dockerCLI(t, "--config="+config, "context", "create", "remote",
		fmt.Sprintf("--docker=host=%s,ca=%[2]s/ca.pem,cert=%[2]s/cert.pem,key=%[2]s/key.pem", host, certificates))
	return config
}

func TestAContextWithTLS(t *testing.T) {
	config := remoteContext(t)
	dockerCLI(t, "--config="+config, "context", "use", "remote")
	u := newUser(t, "DOCKER_HOST=", "DOCKER_CONTEXT=", "DOCKER_CONFIG="+config)
	assert.Contains(t, u.succeeds("doctor"), "on another machine")
	u.succeeds(flavoured(tiny("-runtime=docker")...)...)
	u.finished("run")
	u.env = append(u.env, "DOCKER_CONTEXT=other")
	u.fails("docker context ls", "build")
}

func TestAUsersImageOverSSH(t *testing.T) {
	// Like the official image, this image starts as root. A cold sample needs the I/O counters of its server, which
	// root in a container may not read.
	image := must(derive(t, "FROM "+must(builder.Server(t.Context())).ID+"\nUSER root"))
	// This ssh runs its command, the last argument, on this machine.
	bin := t.TempDir()
	script := fmt.Appendf(nil, `#!/bin/sh
		for command; do :; done
		DOCKER_HOST='unix://%s' exec sh -c "$command"`, engineSocket(t))
	check(t, build.Write(bin, []build.File{{Name: "ssh", Content: script, Executable: true}}))
	u := newUser(t, "DOCKER_HOST=ssh://me@127.0.0.1", "PATH="+bin+":"+os.Getenv("PATH"))
	u.succeeds(flavoured(tiny("-image="+image.Name, "-cache=cold")...)...)
	assert.Equal(t, image.ID, u.finished("run").Environment.Images[0].ID)
}

func TestClientsOnAnotherEngine(t *testing.T) {
	need(t, "two CPUs", engine.Info.CPUs > 1)
	u := newUser(t, "DOCKER_HOST=unix://"+engineSocket(t), "DOCKER_CONFIG="+remoteContext(t))
	args := flavoured("bench", "-sizes=1K", "-rounds=1", "-clients=flight,libpq,wire", "-out=run",
		"-clientengine=remote", "-serveraddress=127.0.0.2", "-servercpus=0")
	// Both names lead to one engine, whose leases notice the overlap.
	u.fails("is measuring on CPUs 0", append(args, "-clientcpus=0")...)

	cmd, output := u.prepare(append(args, "-clientcpus=1")...)
	check(t, cmd.Start())
	var ports string
	eventually(t, "a server", func() bool {
		ports = dockerCLI(t, "ps", "--format={{.Ports}}", "--filter=label=flightbench=server")
		return ports != ""
	})
	require.NoError(t, cmd.Wait(), output)
	assert.Contains(t, ports, "->")
	assert.Equal(t, strings.Count(ports, "->"), strings.Count(ports, "127.0.0.2:"), ports)

	run := u.finished("run")
	nothingLeft(t, run.ID+"-clients")
	env := run.Environment
	assert.Positive(t, env.ServerHost.Machine.CPUs)
	assert.Equal(t, "0", env.ServerResources.CPUs)
	assert.Equal(t, "1", env.ClientResources.CPUs)
	for _, sample := range run.Samples {
		if sample.Client != "wire" { // That baseline does not talk to PostgreSQL.
			assert.Positive(t, sample.ServerCPUSeconds, sample.Client)
		}
	}
	assert.NotContains(t, u.read("run/run.json"), "127.0.0.2")
}
