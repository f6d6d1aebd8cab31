package gitserver

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
)

// HTTPOptions shape an HTTP server. The zero value is plain HTTP, open to all.
type HTTPOptions struct {
	TLS bool
	// Token, if set, is the password that clients must give, under any user name.
	Token string
	// Wrap, if set, stands between clients and the server.
	Wrap func(http.Handler) http.Handler
}

// HTTPServer serves a repository read-only through git http-backend.
type HTTPServer struct {
	Switch
	// URL is the repository's.
	URL string
	// CAFile holds the certificate to trust; it is empty without TLS.
	CAFile string
	server *httptest.Server
}

// StartHTTP serves the bare repository over smart HTTP until Close.
func (r *Repo) StartHTTP(options HTTPOptions) (*HTTPServer, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	handler := requireToken(options.Token, &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Dir: r.dir, Logger: quiet, Stderr: io.Discard,
		Env: append(r.environment(), "GIT_PROJECT_ROOT="+r.dir, "GIT_HTTP_EXPORT_ALL=1"),
	})
	if options.Wrap != nil {
		handler = options.Wrap(handler)
	}
	s := &HTTPServer{}
	listener, err := s.listen()
	if err != nil {
		return nil, err
	}
	s.server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: quiet}}
	if options.TLS {
		s.server.StartTLS()
		certificate := &pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw}
		s.CAFile, err = r.writeFile("ca-*.pem", pem.EncodeToMemory(certificate))
		if err != nil {
			s.Close()
			return nil, err
		}
	} else {
		s.server.Start()
	}
	s.URL = s.server.URL + "/" + repoName
	return s, nil
}

// Close drops all clients and waits for their git processes.
func (s *HTTPServer) Close() {
	s.server.CloseClientConnections()
	s.server.Close()
}

func requireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); token != "" && password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "wrong or missing token", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, request)
	})
}

// writeFile writes a private file beside the repositories.
func (r *Repo) writeFile(pattern string, content []byte) (string, error) {
	file, err := os.CreateTemp(r.dir, pattern)
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return file.Name(), errors.Join(err, file.Close())
}
