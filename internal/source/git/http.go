package git

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// webServer stands between go-git and the network, and says what a refusal means.
type webServer struct {
	next           http.RoundTripper
	user, password string
	secret         string
	app            *App // nil unless the token is an App's
	endpoint       *transport.Endpoint
	auth           transport.AuthMethod
}

func newHTTPSession(ctx context.Context, to address, options Options, app *App) (session, error) {
	s, err := newWebServer(ctx, to, options, app)
	if err != nil {
		return session{}, err
	}
	upload, err := githttp.NewClient(&http.Client{Transport: s}).NewUploadPackSession(s.endpoint, s.auth)
	return session{upload, s.explain}, err
}

func newWebServer(ctx context.Context, to address, options Options, app *App) (*webServer, error) {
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
	s := &webServer{app: app}
	s.password = cmp.Or(token, to.password)
	if s.password != "" {
		s.user, s.secret = cmp.Or(options.Username, to.user, "git"), s.password
	} else {
		s.user, s.secret = to.user, to.user // https://TOKEN@host
	}
	s.next = &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		TLSClientConfig: &tls.Config{RootCAs: roots},
		// net/http lets a dial or a TLS handshake outlive its request; this ends them with the fetch.
		DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			return dial(ctx, network, address)
		},
	}
	if s.secret != "" {
		s.auth = &githttp.BasicAuth{Username: s.user, Password: s.password}
	}
	s.endpoint, err = transport.NewEndpoint(strings.TrimRight(to.url.String(), "/"))
	return s, err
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

// RoundTrip keeps from go-git the body of a refusal, which it would read without limit.
func (s *webServer) RoundTrip(request *http.Request) (*http.Response, error) {
	// Some servers speak the smart protocol only to an agent that starts with "git/".
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "git/nodetide "+capability.DefaultAgent())
	response, err := s.next.RoundTrip(request)
	switch {
	case err != nil:
		return nil, cmp.Or(unknownAuthority(err), err)
	case response.StatusCode/100 == 3 && response.Header.Get("Location") != "":
	case response.StatusCode != http.StatusOK:
		if s.app != nil && isDenial(response.StatusCode) {
			s.app.forget()
		}
		status := strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode)))
		return nil, fmt.Errorf("the server answered %s%s", status, s.cure(response))
	case request.Method == http.MethodGet && !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-"+request.URL.Query().Get("service")+"-advertisement"):
		return nil, errors.New("the answer is a web page or a plain file, not Git's; use the URL that git clone takes, " +
			"and give a token with --git-token-file if the server wants a login")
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

func (s *webServer) cure(response *http.Response) string {
	switch final := response.Request.URL; {
	case !isDenial(response.StatusCode):
		return ""
	case s.secret == "":
		return "; check the URL, and for a private repository give a token with --git-token-file or NODETIDE_GIT_TOKEN"
	case response.Request.Header.Get("Authorization") == "":
		return fmt.Sprintf(" after a redirect to %s://%s, which gets no token; use the repository's new URL", final.Scheme, final.Host)
	case s.app != nil:
		return "; check the URL, and that the GitHub App is installed on the repository and may read its contents"
	}
	return "; check the URL and --git-username, and that the token is current and may read the repository"
}

// explain removes the token, which a server may have echoed.
func (s *webServer) explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // The caller names the URL.
	}
	if s.secret == "" {
		return err
	}
	header := base64.StdEncoding.EncodeToString([]byte(s.user + ":" + s.password))
	if clean := strings.NewReplacer(header, "[token]", s.secret, "[token]").Replace(err.Error()); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}
