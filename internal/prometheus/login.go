package prometheus

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"k8s.io/client-go/transport"
)

// Login says how to reach the server. Tokens, passwords and client certificates are read again when they are rotated.
type Login struct {
	TokenFile                 string
	Username, PasswordFile    string
	CAFile, CertFile, KeyFile string
}

// Transport checks the files, and makes no call.
func (l Login) Transport() (http.RoundTripper, error) {
	if (l.Username == "") != (l.PasswordFile == "") || (l.CertFile == "") != (l.KeyFile == "") {
		return nil, errors.New("give a user name with its password, and a certificate with its key")
	}
	next, err := transport.New(&transport.Config{
		UserAgent: "nodetide", BearerTokenFile: l.TokenFile, TLS: transport.TLSConfig{CAFile: l.CAFile, CertFile: l.CertFile, KeyFile: l.KeyFile},
	})
	if err != nil || l.Username == "" {
		return next, err
	}
	if _, err := l.password(); err != nil {
		return nil, err
	}
	return basic{l, next}, nil
}

func (l Login) password() (string, error) {
	content, err := os.ReadFile(l.PasswordFile)
	if err != nil {
		// The name is left out, in case the password itself was given in its place.
		return "", fmt.Errorf("reading the password: %w", errors.Unwrap(err))
	}
	return strings.TrimRight(string(content), "\r\n"), nil
}

type basic struct {
	Login
	next http.RoundTripper
}

func (b basic) RoundTrip(request *http.Request) (*http.Response, error) {
	password, err := b.password()
	if err != nil {
		return nil, err
	}
	return transport.NewBasicAuthRoundTripper(b.Username, password, b.next).RoundTrip(request)
}

// bounded keeps a query that selects everything from filling our memory.
type bounded struct{ next http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	const largestAnswer = 8 << 20
	response, err := b.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, largestAnswer)
	}
	return response, err
}
