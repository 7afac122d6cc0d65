package server

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/metadata"

	"flightbench/adapter/internal/backend"
)

func FuzzBasicHeader(f *testing.F) {
	f.Add("postgres", "", true)
	f.Add("żółw", "a:b =", false)
	f.Fuzz(func(t *testing.T, user, password string, padded bool) {
		read := func(header string) (presented, error) {
			return readHeaders(metadata.NewIncomingContext(t.Context(), metadata.Pairs(authorizationHeader, header)))
		}
		// Any text at all is either credentials or a refusal.
		claim, err := read("Basic " + user)
		require.NotEqual(t, claim.basic == nil, err == nil)

		user = strings.ReplaceAll(user, ":", "")
		encoding := base64.RawStdEncoding
		if padded {
			encoding = base64.StdEncoding
		}
		claim, err = read("bAsIc " + encoding.EncodeToString([]byte(user+":"+password)))
		require.NoError(t, err)
		require.Equal(t, backend.Credentials{User: user, Password: password, Database: "postgres"}, *claim.basic)
	})
}
