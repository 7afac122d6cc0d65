//go:build integration && linux

package tests

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"math/big"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
)

// issue makes a certificate, which is an authority's if it has no issuer.
func issue(t *testing.T, issuer *tls.Certificate, subject pkix.Name) *tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{Subject: subject, NotAfter: time.Now().Add(time.Hour), BasicConstraintsValid: true}
	if issuer == nil {
		template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign|x509.KeyUsageCRLSign
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(encoded)
	require.NoError(t, err)
	return &tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key, Leaf: leaf}
}

// certifiedCluster takes the certificates of one authority.
type certifiedCluster struct {
	*cluster
	authority *tls.Certificate
	trusting  *tls.Config
}

func startCertifiedCluster(t *testing.T, settings ...string) certifiedCluster {
	t.Helper()
	server := certifiedCluster{cluster: newCluster(t), authority: issue(t, nil, pkix.Name{CommonName: "authority"})}
	server.trusting = server.installCertificate(t)
	server.trusting.ServerName = "127.0.0.1"
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.authority.Leaf.Raw})
	require.NoError(t, server.write("data/root.crt", string(authority)))
	server.revoke(t, time.Hour)
	require.NoError(t, server.start(append(settings, server.tlsURI(), "ssl = on", "ssl_ca_file = 'root.crt'")...))
	require.NoError(t, server.awaitFlight())
	return server
}

func (c certifiedCluster) revoke(t *testing.T, validFor time.Duration, certificates ...*tls.Certificate) {
	t.Helper()
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: time.Unix(0, 0), NextUpdate: time.Now().Add(validFor)}
	for _, certificate := range certificates {
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries,
			x509.RevocationListEntry{SerialNumber: certificate.Leaf.SerialNumber, RevocationTime: list.ThisUpdate})
	}
	encoded, err := x509.CreateRevocationList(rand.Reader, list, c.authority.Leaf,
		c.authority.PrivateKey.(*ecdsa.PrivateKey))
	require.NoError(t, err)
	require.NoError(t, c.write("data/root.r0", string(pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: encoded}))))
}

// presenting sends the certificate even if the server names other authorities.
func (c certifiedCluster) presenting(certificate *tls.Certificate) *tls.Config {
	security := c.trusting.Clone()
	if certificate != nil {
		security.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return certificate, nil
		}
	}
	return security
}

func (c certifiedCluster) as(role, secret string, certificate *tls.Certificate) login {
	return login{user: role, password: &secret, from: remote, transport: credentials.NewTLS(c.presenting(certificate))}
}

func TestClientCertificatesAreJudgedByTheClientsLine(t *testing.T) {
	t.Parallel()
	server := startCertifiedCluster(t)
	role := server.admin(t, "postgres").newRole("LOGIN")
	own := issue(t, server.authority, pkix.Name{CommonName: role})
	others := issue(t, server.authority, pkix.Name{CommonName: "other"})
	cutShort := issue(t, server.authority, pkix.Name{CommonName: role + "\x00other"})
	require.NoError(t, server.write("data/pg_ident.conf", "people other "+role+"\n"))

	const required, mismatch = "requires a valid client certificate", "certificate authentication failed"
	for _, c := range []struct {
		method      string
		certificate *tls.Certificate
		password    string
		refusal     string
	}{
		{"cert", own, "", ""},
		{"cert", nil, password, required},
		{"cert", others, password, mismatch},
		{"cert", cutShort, password, required},
		{"cert map=people", others, "", ""},
		{"cert map=people", own, "", mismatch},
		{"scram-sha-256", others, password, ""},
		{"scram-sha-256", nil, password, ""},
		{"scram-sha-256 clientcert=verify-ca", others, password, ""},
		{"scram-sha-256 clientcert=verify-ca", others, "wrong", "password authentication failed"},
		{"scram-sha-256 clientcert=verify-ca", nil, password, required},
		{"scram-sha-256 clientcert=verify-full", own, password, ""},
		{"scram-sha-256 clientcert=verify-full", others, password, "password authentication failed"},
		{"trust clientcert=verify-full", others, "", mismatch},
	} {
		server.setHBA(t, "host all all 127.0.0.1/32 trust", "hostssl all all 127.0.0.2/32 "+c.method)
		t.Log(c.method, c.password, c.refusal)
		if err := server.tryLogin(t, server.as(role, c.password, c.certificate)); c.refusal == "" {
			require.NoError(t, err)
		} else {
			requireStatus(t, err, codes.Unauthenticated, c.refusal)
		}
	}

	server.setHBA(t, "host all all 127.0.0.1/32 scram-sha-256", "hostssl all all 127.0.0.2/32 cert")
	require.NoError(t, server.tryLogin(t, server.as(role, password, own)))
	requireStatus(t, server.tryLogin(t, server.as(role, "", own)), codes.Unauthenticated, "gateway's own line", "peer")
	forged := issue(t, issue(t, nil, server.authority.Leaf.Subject), own.Leaf.Subject)
	requireStatus(t, server.tryLogin(t, server.as(role, password, forged)), codes.Unavailable)
}

func TestACertificateHasTheNameThatPostgresGivesIt(t *testing.T) {
	t.Parallel()
	server := startCertifiedCluster(t, "log_connections = on")
	role := server.admin(t, "postgres").newRole("LOGIN")
	attribute := func(value string, oid ...int) pkix.AttributeTypeAndValue {
		return pkix.AttributeTypeAndValue{Type: asn1.ObjectIdentifier(oid), Value: value}
	}
	certificate := issue(t, server.authority, pkix.Name{ExtraNames: []pkix.AttributeTypeAndValue{
		attribute("example", 0, 9, 2342, 19200300, 100, 1, 25), attribute(role, 2, 5, 4, 3), attribute("second", 2, 5, 4, 3),
		attribute(`#Żółw, "a" + <b>; \ `, 2, 5, 4, 10), attribute("a@example.com", 1, 2, 840, 113549, 1, 9, 1),
	}})
	require.NoError(t, server.write("data/pg_ident.conf", fmt.Sprintf("subjects \"/CN=%s,DC=example$\" %[1]s\n", role)))

	for _, method := range []string{"cert", "cert clientname=DN map=subjects"} {
		server.setHBA(t, "host all all 127.0.0.1/32 trust", "hostssl all all 127.0.0.2/32 "+method)
		server.ordinaryFromRemote(t, role, server.presenting(certificate))
		server.connect(t, server.as(role, "", certificate))
		logged := regexp.MustCompile(`identity=".*`).FindAllString(server.log(), -1)
		require.Contains(t, logged[len(logged)-1], "method=cert")
		require.Equal(t, logged[len(logged)-2], logged[len(logged)-1])
	}
}

func TestCertificatesNeedNoPasswordIfTheGatewayLogsInByPeer(t *testing.T) {
	t.Parallel()
	server := startCertifiedCluster(t, "listen_addresses = ''")
	role := server.admin(t, "postgres").newRole("LOGIN")
	require.NoError(t, server.write("data/pg_ident.conf", "gateway /^(postgres|nobody)$ "+role+"\n"))
	server.setHBA(t, "local all all peer map=gateway", "hostssl all all 127.0.0.2/32 cert")
	session := server.connect(t, server.as(role, "", issue(t, server.authority, pkix.Name{CommonName: role})))
	require.Equal(t, role, session.text("SELECT current_user"))
	requireStatus(t, server.tryLogin(t, server.as(role, "", nil)), codes.Unauthenticated)
}

func TestARevokedCertificateIsRefused(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"ssl_crl_file = 'root.r0'", "ssl_crl_dir = '.'"} {
		server := startCertifiedCluster(t, setting)
		server.setHBA(t, "host all all 127.0.0.1/32 trust", "hostssl all all 127.0.0.2/32 cert")
		subject := pkix.Name{CommonName: superuser}
		kept, lost := issue(t, server.authority, subject), issue(t, server.authority, subject)
		require.NoError(t, server.tryLogin(t, server.as(superuser, "", lost)))

		server.revoke(t, time.Hour, lost)
		requireStatus(t, server.tryLogin(t, server.as(superuser, "", lost)), codes.Unavailable)
		server.awaitLog(t, "is revoked")
		require.NoError(t, server.tryLogin(t, server.as(superuser, "", kept)))

		server.revoke(t, -time.Hour)
		requireStatus(t, server.tryLogin(t, server.as(superuser, "", kept)), codes.Unavailable)
		server.awaitLog(t, "no current list")
	}
}
