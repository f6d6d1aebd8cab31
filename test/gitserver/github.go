package gitserver

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// The one App that a GitHub knows.
const (
	AppID          = "4711"
	InstallationID = "42"
)

// GitHub imitates a GitHub Enterprise Server on which only an App may read the repository and mark its commits.
type GitHub struct {
	*HTTPServer
	// KeyFile holds the App's private key.
	KeyFile string

	mu     sync.Mutex
	key    *rsa.PublicKey
	ahead  time.Duration
	valid  map[string]time.Time
	issued []string
	marked []string
}

// StartGitHub serves the repository and the API over HTTPS until Close.
func (r *Repo) StartGitHub() (_ *GitHub, err error) {
	g := &GitHub{valid: map[string]time.Time{}}
	g.KeyFile, err = r.writeFile("app-*.pem", nil)
	if err != nil {
		return nil, err
	}
	if err := g.RotateKey(); err != nil {
		return nil, err
	}
	g.HTTPServer, err = r.StartHTTP(HTTPOptions{TLS: true, Wrap: func(git http.Handler) http.Handler {
		mux := http.NewServeMux()
		mux.HandleFunc("POST /api/v3/app/installations/"+InstallationID+"/access_tokens", g.issue)
		mux.Handle("POST /api/v3/repos/acme/fleet/statuses/", g.guard(http.HandlerFunc(g.mark)))
		mux.Handle("/"+repoName+"/", g.guard(git))
		return mux
	}})
	return g, err
}

// RotateKey writes a new key to KeyFile, and forgets the old one and its tokens.
func (g *GitHub) RotateKey() error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.key = &key.PublicKey
	clear(g.valid)
	return os.WriteFile(g.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600)
}

// Advance moves the server's clock.
func (g *GitHub) Advance(by time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.ahead += by
}

// Issued returns every token so far.
func (g *GitHub) Issued() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.issued)
}

// Marked returns the commits that were given a status.
func (g *GitHub) Marked() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.marked)
}

func (g *GitHub) issue(w http.ResponseWriter, request *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now, proof := time.Now().Add(g.ahead), strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
	w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
	if err := g.verify(proof, now); err != nil {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"message": "%s: %s"}`, err, proof)
		return
	}
	token := "ghs_" + rand.Text()
	g.issued, g.valid[token] = append(g.issued, token), now.Add(time.Hour)
	w.WriteHeader(http.StatusCreated)
	fmt.Fprintf(w, `{"token": %q, "expires_at": %q}`, token, g.valid[token].UTC().Format(time.RFC3339))
}

// verify applies GitHub's documented rules for a JWT, without the library that the product signs with.
func (g *GitHub) verify(proof string, now time.Time) error {
	parts := strings.Split(proof, ".")
	if len(parts) != 3 {
		return errors.New("not a JWT")
	}
	decoded := func(i int) []byte {
		content, _ := base64.RawURLEncoding.DecodeString(parts[i]) // What is damaged fails below.
		return content
	}
	var header struct{ Alg string }
	var claims struct {
		Iss      string
		Iat, Exp int64
	}
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	switch {
	case json.Unmarshal(decoded(0), &header) != nil, json.Unmarshal(decoded(1), &claims) != nil, header.Alg != "RS256":
		return errors.New("not an RS256 JWT")
	case claims.Iss != AppID, rsa.VerifyPKCS1v15(g.key, crypto.SHA256, digest[:], decoded(2)) != nil:
		return errors.New("not signed by the App")
	case claims.Iat == 0, claims.Iat > now.Unix(), claims.Exp <= now.Unix(), claims.Exp > now.Add(10*time.Minute).Unix():
		return errors.New("not valid at this time")
	}
	return nil
}

func (g *GitHub) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		user, token, _ := request.BasicAuth()
		if user != "x-access-token" {
			token = strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
		}
		g.mu.Lock()
		valid := time.Now().Add(g.ahead).Before(g.valid[token])
		g.mu.Unlock()
		if !valid {
			http.Error(w, "bad credentials", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, request)
	})
}

func (g *GitHub) mark(w http.ResponseWriter, request *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.marked = append(g.marked, path.Base(request.URL.Path))
	w.WriteHeader(http.StatusCreated)
}
