// Package clientcert checks TLS client certificates as PostgreSQL does, and reads the names by which
// pg_hba.conf judges them.
package clientcert

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Files are PostgreSQL's settings. Each may be empty.
type Files struct {
	Authorities  string `json:"ssl_ca_file"`
	CRLFile      string `json:"ssl_crl_file"`
	CRLDirectory string `json:"ssl_crl_dir"`
}

// Request makes a server ask for a certificate if there are authorities. A client may send none, but
// one that does not verify ends the handshake.
func (f Files) Request(server *tls.Config) error {
	if f.Authorities == "" {
		return nil
	}
	authorities, err := os.ReadFile(f.Authorities)
	if err != nil {
		return fmt.Errorf("reading ssl_ca_file: %w", err)
	}
	server.ClientAuth, server.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
	if !server.ClientCAs.AppendCertsFromPEM(authorities) {
		return fmt.Errorf("ssl_ca_file (%q) holds no certificate in PEM form", f.Authorities)
	}
	server.VerifyConnection = func(state tls.ConnectionState) error {
		if len(state.VerifiedChains) == 0 {
			return nil
		}
		err := f.checkRevocation(state.VerifiedChains[0])
		if err != nil {
			// The client is told only that its certificate is bad.
			log.Printf("refused the client certificate of %q: %v", state.PeerCertificates[0].Subject, err)
		}
		return err
	}
	return nil
}

// checkRevocation needs a current list from every authority in the chain, as OpenSSL does. The lists
// are read each time, because PostgreSQL notices a new one in ssl_crl_dir without a reload.
func (f Files) checkRevocation(chain []*x509.Certificate) error {
	if f.CRLFile == "" && f.CRLDirectory == "" {
		return nil
	}
	lists, err := f.readLists()
	if err != nil {
		return err
	}
	for i, certificate := range chain {
		// The root is its own issuer.
		if err := checkAgainst(lists, certificate, chain[min(i+1, len(chain)-1)]); err != nil {
			return err
		}
	}
	return nil
}

func checkAgainst(lists []*x509.RevocationList, certificate, issuer *x509.Certificate) error {
	current := false
	for _, list := range lists {
		if !bytes.Equal(list.RawIssuer, certificate.RawIssuer) || list.CheckSignatureFrom(issuer) != nil {
			continue
		}
		if slices.ContainsFunc(list.RevokedCertificateEntries, func(entry x509.RevocationListEntry) bool {
			return entry.SerialNumber.Cmp(certificate.SerialNumber) == 0
		}) {
			return fmt.Errorf("the certificate of %q is revoked", certificate.Subject)
		}
		current = current || list.NextUpdate.IsZero() || time.Now().Before(list.NextUpdate)
	}
	if !current {
		return fmt.Errorf("ssl_crl_file and ssl_crl_dir have no current list from %q", certificate.Issuer)
	}
	return nil
}

func (f Files) readLists() (lists []*x509.RevocationList, err error) {
	paths, err := f.listPaths()
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "X509 CRL" {
				continue
			}
			list, err := x509.ParseRevocationList(block.Bytes)
			if err != nil {
				return nil, fmt.Errorf("%s must hold revocation lists of version 2: %w", path, err)
			}
			lists = append(lists, list)
		}
	}
	return lists, nil
}

func (f Files) listPaths() (paths []string, err error) {
	if f.CRLDirectory != "" {
		// These are the names that "openssl rehash" gives.
		paths, err = filepath.Glob(filepath.Join(f.CRLDirectory, "*.r[0-9]*"))
	}
	if f.CRLFile != "" {
		paths = append(paths, f.CRLFile)
	}
	return paths, err
}
