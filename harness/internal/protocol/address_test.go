package protocol

import (
	"net/url"
	"strings"
	"testing"
)

func TestParametersAreReadAndWrittenAsLibpqDoes(t *testing.T) {
	for query, want := range map[string]string{
		"":                                    "",
		"password=a+b":                        "password=a%2Bb",
		"options=-c%20a%3D1":                  "options=-c%20a%3D1",
		"options=first&options=last":          "options=last",
		"sslmode=disable&a=1&sslmode=require": "a=1&sslmode=require",
	} {
		address := &url.URL{RawQuery: query}
		parameters, err := Parameters(address)
		SetParameters(address, parameters)
		if err != nil || address.RawQuery != want {
			t.Errorf("%q: got %q, %v, want %q", query, address.RawQuery, err, want)
		}
	}
}

func TestABadParameterIsNotQuoted(t *testing.T) {
	if _, err := Parameters(&url.URL{RawQuery: "password=%zz"}); err == nil || strings.Contains(err.Error(), "zz") {
		t.Errorf("got %v", err)
	}
}

func TestWhichFlightAddressesAreValid(t *testing.T) {
	for flight, valid := range map[string]bool{
		"grpc://db:15432":         true,
		"grpc+tls://[::1]:15432":  true,
		"grpc://db":               false,
		"http://db:15432":         false,
		"db:15432":                false,
		"grpc://me:word@db:15432": false,
	} {
		if _, err := (Server{Flight: flight}).FlightAddress(); (err == nil) != valid {
			t.Errorf("%s: got %v", flight, err)
		}
	}
}
