//go:build e2e

package e2e

import (
	"cmp"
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

	"flightbench/harness/internal/host/build"
)

func engineSocket(t *testing.T) string {
	host := cmp.Or(os.Getenv("DOCKER_HOST"), dockerCLI(t, "context", "inspect", "--format={{.Endpoints.docker.Host}}"))
	socket, found := strings.CutPrefix(host, "unix://")
	need(t, "an engine on a Unix socket", found)
	return socket
}

// proxy offers the engine on a loopback port, as a remote one would be, until the test ends.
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
		IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	certificates = t.TempDir()
	check(t, build.Write(certificates, []build.File{{Name: "ca.pem", Content: certificate}, {Name: "cert.pem", Content: certificate}, {Name: "key.pem", Content: private}}))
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

func TestAContextWithTLS(t *testing.T) {
	host, certificates := remoteEngine(t)
	config := t.TempDir()
	dockerCLI(t, "--config="+config, "context", "create", "remote",
		fmt.Sprintf("--docker=host=%s,ca=%[2]s/ca.pem,cert=%[2]s/cert.pem,key=%[2]s/key.pem", host, certificates))
	dockerCLI(t, "--config="+config, "context", "use", "remote")
	u := newUser(t, "DOCKER_HOST=", "DOCKER_CONTEXT=", "DOCKER_CONFIG="+config)
	if output := u.succeeds("doctor"); !strings.Contains(output, "a machine of its own") {
		t.Errorf("the context was not used:\n%s", output)
	}
	u.succeeds(flavoured(tiny("-runtime=docker")...)...)
	u.finished("run")
	u.env = append(u.env, "DOCKER_CONTEXT=other")
	u.fails("docker context ls", "build")
}

func TestSSH(t *testing.T) {
	// This ssh runs its command, the last argument, on this machine.
	bin := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nfor command; do :; done\nDOCKER_HOST='unix://%s' exec sh -c \"$command\"\n", engineSocket(t))
	check(t, build.Write(bin, []build.File{{Name: "ssh", Content: []byte(script), Executable: true}}))
	u := newUser(t, "DOCKER_HOST=ssh://me@127.0.0.1", "PATH="+bin+":"+os.Getenv("PATH"))
	u.succeeds(flavoured(tiny("-runtime=docker")...)...)
	u.finished("run")
}

func TestClientsOnAnotherEngine(t *testing.T) {
	need(t, "two CPUs", engine.Info.CPUs > 1)
	host, certificates := remoteEngine(t)
	config := t.TempDir()
	dockerCLI(t, "--config="+config, "context", "create", "far",
		fmt.Sprintf("--docker=host=%s,ca=%[2]s/ca.pem,cert=%[2]s/cert.pem,key=%[2]s/key.pem", host, certificates))
	u := newUser(t, "DOCKER_HOST=unix://"+engineSocket(t), "DOCKER_CONFIG="+config)
	args := flavoured(tiny("-clients=flight,libpq,wire", "-clientengine=far", "-serveraddress=127.0.0.2", "-servercpus=0")...)
	// Both names lead to one engine, whose leases notice.
	u.fails("is measuring on CPUs 0", append(args, "-clientcpus=0")...)

	cmd, output := u.prepare(append(args, "-clientcpus=1")...)
	check(t, cmd.Start())
	var ports string
	eventually(t, "a server", func() bool {
		ports = dockerCLI(t, "ps", "--format={{.Ports}}", "--filter=label=flightbench=server")
		return ports != ""
	})
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if strings.Count(ports, "->") == 0 || strings.Count(ports, "->") != strings.Count(ports, "127.0.0.2:") {
		t.Errorf("published %s", ports)
	}
	run := u.finished("run")
	nothingLeft(t, run.ID+"-clients")
	if env := run.Environment; env.ServerHost.Machine.CPUs == 0 || env.ClientResources.CPUs != "1" || env.ServerResources.CPUs != "0" || run.Samples[0].ServerCPUSeconds <= 0 {
		t.Errorf("got %+v and %+v", env, run.Samples[0])
	}
	if strings.Contains(string(must(os.ReadFile(u.dir+"/run/run.json"))), "127.0.0.2") {
		t.Error("run.json has the address")
	}
}
