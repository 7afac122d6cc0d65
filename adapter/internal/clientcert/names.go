package clientcert

import (
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"
)

// Names are those of a verified certificate's subject. They are empty if the client sent no certificate.
type Names struct{ Common, Distinguished string }

// shortNames are OpenSSL's, for the attributes that subjects commonly have.
var shortNames = map[string]string{
	"2.5.4.3": "CN", "2.5.4.4": "SN", "2.5.4.5": "serialNumber", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST",
	"2.5.4.9": "street", "2.5.4.10": "O", "2.5.4.11": "OU", "2.5.4.12": "title", "2.5.4.13": "description",
	"2.5.4.17": "postalCode", "2.5.4.42": "GN", "1.2.840.113549.1.9.1": "emailAddress",
	"0.9.2342.19200300.100.1.1": "UID", "0.9.2342.19200300.100.1.25": "DC",
}

// NamesOf gives the first common name, and the distinguished name in OpenSSL's form of RFC 2253, as
// PostgreSQL does. Go's own String method reorders the attributes, and escapes less.
func NamesOf(state tls.ConnectionState) (names Names) {
	var subject pkix.RDNSequence
	if len(state.VerifiedChains) == 0 {
		return Names{}
	}
	if _, err := asn1.Unmarshal(state.VerifiedChains[0][0].RawSubject, &subject); err != nil {
		return Names{}
	}
	var parts []string
	for _, set := range slices.Backward(subject) {
		var attributes []string
		for _, attribute := range slices.Backward(set) {
			value, _ := attribute.Value.(string)
			name, known := shortNames[attribute.Type.String()]
			if !known {
				name = attribute.Type.String()
			}
			if name == "CN" {
				names.Common = value
			}
			attributes = append(attributes, name+"="+escape(value))
		}
		parts = append(parts, strings.Join(attributes, "+"))
	}
	names.Distinguished = strings.Join(parts, ",")
	// In C, a NUL would end the name early, and so make it another's.
	if strings.ContainsRune(names.Common, 0) {
		return Names{}
	}
	return names
}

func escape(value string) string {
	var out []byte
	for i, b := range []byte(value) {
		switch {
		case b < ' ' || b > '~':
			out = fmt.Appendf(out, `\%02X`, b)
		case strings.IndexByte(`,+"\<>;`, b) >= 0, i == 0 && b == '#', b == ' ' && (i == 0 || i == len(value)-1):
			out = append(out, '\\', b)
		default:
			out = append(out, b)
		}
	}
	return string(out)
}

// Option is the end of the start-up option that the module's login.c reads.
func (n Names) Option() string {
	if n == (Names{}) {
		return ""
	}
	return fmt.Sprintf(" %x:%x", n.Common, n.Distinguished)
}
