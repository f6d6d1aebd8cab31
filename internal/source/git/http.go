package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
)

const (
	refsPath     = "/info/refs"
	maxRedirects = 10
)

// httpSession speaks Git's smart HTTP protocol.
type httpSession struct {
	client         *http.Client
	origin         *url.URL // the only scheme, host and port that get the token
	base           *url.URL // the repository, after redirects
	user, password string
	secret         string
	app            *App // nil unless the token is an App's
}

func newHTTPSession(ctx context.Context, to address, options Options, app *App) (session, error) {
	token, err := readToken(options)
	if app != nil {
		options.Username = appUser
		token, err = app.Token(ctx)
	}
	if err != nil {
		return nil, err
	}
	roots, err := readRoots(options.CAFile)
	if err != nil {
		return nil, err
	}
	s := &httpSession{origin: to.url, base: to.url, app: app}
	s.password = cmp.Or(token, to.password)
	if s.password != "" {
		s.user, s.secret = cmp.Or(options.Username, to.user, "git"), s.password
	} else {
		s.user, s.secret = to.user, to.user // https://TOKEN@host
	}
	s.client = &http.Client{
		Transport: &http.Transport{
			Proxy:           http.ProxyFromEnvironment,
			TLSClientConfig: &tls.Config{RootCAs: roots},
			// net/http lets a dial or a TLS handshake outlive its request; this ends them with the fetch.
			DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
				return dial(ctx, network, address)
			},
		},
		CheckRedirect: s.checkRedirect,
	}
	return s, nil
}

func readToken(options Options) (string, error) {
	if options.TokenFile == "" {
		return strings.TrimSpace(options.Token), nil
	}
	content, err := os.ReadFile(options.TokenFile)
	if err != nil {
		// The name is left out, in case the token itself was given in its place.
		return "", fmt.Errorf("reading --git-token-file: %w", cmp.Or(errors.Unwrap(err), err))
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", fmt.Errorf("%s is empty; put the token in it, or drop --git-token-file", options.TokenFile)
	}
	return token, nil
}

func readRoots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("reading --git-ca-file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s holds no certificate; give --git-ca-file a PEM file", file)
	}
	return roots, nil
}

func (s *httpSession) advertisement(ctx context.Context) (io.Reader, error) {
	target := s.base.JoinPath(refsPath).String() + "?service=git-upload-pack"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	response, err := s.do(request)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-upload-pack-advertisement") {
		return nil, errors.New("the answer is a web page or a plain file, not Git's; use the URL that git clone takes, " +
			"and give a token with --git-token-file if the server wants a login")
	}
	if final := response.Request; final.Response != nil {
		s.base = &url.URL{Scheme: final.URL.Scheme, Host: final.URL.Host, Path: strings.TrimSuffix(final.URL.Path, refsPath)}
	}
	return response.Body, nil
}

func (s *httpSession) send(ctx context.Context, body []byte) (io.Reader, error) {
	target := s.base.JoinPath("git-upload-pack").String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
	request.Header.Set("Accept", "application/x-git-upload-pack-result")
	response, err := s.do(request)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// decline has nothing to do: the server keeps no state between requests.
func (s *httpSession) decline() {}

func (s *httpSession) do(request *http.Request) (*http.Response, error) {
	// Some servers speak the smart protocol only to an agent that starts with "git/".
	request.Header.Set("User-Agent", "git/nodetide "+capability.DefaultAgent())
	s.authorize(request)
	response, err := s.client.Do(request)
	if err != nil {
		return nil, cmp.Or(unknownAuthority(err), errors.Unwrap(err), err) // without the URL, which the caller names
	}
	if response.StatusCode != http.StatusOK {
		if s.app != nil && isDenial(response.StatusCode) {
			s.app.forget()
		}
		status := strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode)))
		return nil, fmt.Errorf("the server answered %s%s", status, s.cure(response))
	}
	return response, nil
}

// unknownAuthority returns nil for any other kind of error.
func unknownAuthority(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return errors.New("the server's certificate is from an unknown authority; name that authority with --git-ca-file")
	}
	return nil
}

func isDenial(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound
}

func (s *httpSession) cure(response *http.Response) string {
	switch final := response.Request.URL; {
	case !isDenial(response.StatusCode):
		return ""
	case s.secret == "":
		return "; check the URL, and for a private repository give a token with --git-token-file or NODETIDE_GIT_TOKEN"
	case !s.isOrigin(final):
		return fmt.Sprintf(" after a redirect to %s://%s, which gets no token; use the repository's new URL", final.Scheme, final.Host)
	case s.app != nil:
		return "; check the URL, and that the GitHub App is installed on the repository and may read its contents"
	}
	return "; check the URL and --git-username, and that the token is current and may read the repository"
}

func (s *httpSession) isOrigin(u *url.URL) bool {
	return u.Scheme == s.origin.Scheme && strings.EqualFold(u.Host, s.origin.Host)
}

func (s *httpSession) authorize(request *http.Request) {
	request.Header.Del("Authorization")
	if s.secret != "" && s.isOrigin(request.URL) {
		request.SetBasicAuth(s.user, s.password)
	}
}

// checkRedirect is stricter than net/http, which passes credentials on to other ports, subdomains and plain HTTP.
func (s *httpSession) checkRedirect(request *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return fmt.Errorf("stopped after %d redirects; check the URL", maxRedirects)
	}
	if via[len(via)-1].URL.Scheme == "https" && request.URL.Scheme != "https" {
		return fmt.Errorf("refusing a redirect to unencrypted http://%s; check the URL", request.URL.Host)
	}
	s.authorize(request)
	return nil
}

// explain removes the token, which a server may have echoed.
func (s *httpSession) explain(err error) error {
	if s.secret == "" {
		return err
	}
	header := base64.StdEncoding.EncodeToString([]byte(s.user + ":" + s.password))
	if clean := strings.NewReplacer(header, "[token]", s.secret, "[token]").Replace(err.Error()); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}
