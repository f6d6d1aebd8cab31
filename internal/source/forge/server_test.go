package forge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

const (
	testToken = "a-token-for-tests"
	firstPush = "1111111111111111111111111111111111111111"
	laterPush = "2222222222222222222222222222222222222222"
)

type note struct{ author, body string }

type mark struct{ commit, name, state string }

// server is request 7 of acme/fleet, behind the documented API of GitHub or GitLab.
type server struct {
	*httptest.Server
	kind Kind

	mu sync.Mutex
	// self is the token's login. An installation's token may not ask for it.
	self         string
	installation bool
	head         string
	notes        []note
	marks        []mark
	pipeline     int64
	calls        []string
	pauses       []time.Duration
	// interfere may answer a call in the forge's place.
	interfere func(http.ResponseWriter, *http.Request) bool
}

func newServer(t *testing.T, kind Kind) *server {
	s := &server{kind: kind, self: "robot", head: firstPush}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v4/user", s.user)
	if kind == GitHub {
		const repository = "/api/v4/repos/acme/fleet"
		mux.HandleFunc("GET "+repository+"/pulls/7", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"head": {"sha": %q}}`, s.head) })
		mux.HandleFunc("GET "+repository+"/issues/7/comments", s.list)
		mux.HandleFunc("POST "+repository+"/issues/7/comments", s.save)
		mux.HandleFunc("PATCH "+repository+"/issues/comments/{id}", s.save)
		mux.HandleFunc("POST "+repository+"/statuses/{sha}", s.status)
	} else {
		const project = "/api/v4/projects/acme%2Ffleet"
		mux.HandleFunc("GET "+project+"/merge_requests/7", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"sha": %q}`, s.head) })
		mux.HandleFunc("GET "+project+"/merge_requests/7/notes", s.list)
		mux.HandleFunc("POST "+project+"/merge_requests/7/notes", s.save)
		mux.HandleFunc("PUT "+project+"/merge_requests/7/notes/{id}", s.save)
		mux.HandleFunc("POST "+project+"/statuses/{sha}", s.status)
	}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls = append(s.calls, r.Method+" "+r.URL.Path)
		switch {
		case r.Header.Get("Authorization") != "Bearer "+testToken:
			refuse(w, http.StatusUnauthorized, "Bad credentials: "+r.Header.Get("Authorization"))
		case s.interfere == nil || !s.interfere(w, r):
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// client returns one whose pauses are recorded, and take no time.
func (s *server) client(t *testing.T) *Client {
	c, err := New(Options{Kind: s.kind, URL: s.URL + "/api/v4/", Repository: "acme/fleet", Token: testToken})
	require.NoError(t, err)
	c.after = func(pause time.Duration) <-chan time.Time {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pauses = append(s.pauses, pause)
		return time.After(0)
	}
	return c
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": message})
}

func (s *server) account(login string) string {
	return fmt.Sprintf(`{%q: %q}`, map[Kind]string{GitHub: "login", GitLab: "username"}[s.kind], login)
}

func (s *server) user(w http.ResponseWriter, _ *http.Request) {
	if s.installation {
		refuse(w, http.StatusForbidden, "Resource not accessible by integration")
		return
	}
	fmt.Fprint(w, s.account(s.self))
}

func (s *server) document(at int) string {
	body, _ := json.Marshal(s.notes[at].body)
	return fmt.Sprintf(`{"id": %d, "body": %s, %q: %s}`, at+1, body, map[Kind]string{GitHub: "user", GitLab: "author"}[s.kind], s.account(s.notes[at].author))
}

func (s *server) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	page, _ := strconv.Atoi(query.Get("page"))
	size, page = min(max(size, 1), 100), max(page, 1)
	var documents []string
	for at := (page - 1) * size; at < min(page*size, len(s.notes)); at++ {
		documents = append(documents, s.document(at))
	}
	link := func(page int, relation string) string {
		query.Set("page", strconv.Itoa(page))
		return fmt.Sprintf("<%s%s?%s>; rel=%q", s.URL, r.URL.EscapedPath(), query.Encode(), relation)
	}
	links := []string{link(1, "first")}
	if page*size < len(s.notes) {
		links = append(links, link(page+1, "next"))
	}
	w.Header().Set("Link", strings.Join(links, ", "))
	fmt.Fprintf(w, "[%s]", strings.Join(documents, ","))
}

func (s *server) save(w http.ResponseWriter, r *http.Request) {
	var text struct{ Body string }
	if json.NewDecoder(r.Body).Decode(&text) != nil || text.Body == "" {
		refuse(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	id, _ := strconv.Atoi(r.PathValue("id"))
	if id == 0 {
		s.notes = append(s.notes, note{author: s.self})
		id = len(s.notes)
		w.WriteHeader(http.StatusCreated)
	}
	// Whoever may write to a repository may edit anyone's comment.
	s.notes[id-1].body = text.Body
	fmt.Fprint(w, s.document(id-1))
}

func (s *server) status(w http.ResponseWriter, r *http.Request) {
	var status struct {
		State, Context, Description string
		Pipeline                    int64 `json:"pipeline_id"`
	}
	states := map[Kind][]string{GitHub: {"error", "failure", "pending", "success"}, GitLab: {"pending", "running", "success", "failed", "canceled", "skipped"}}
	if json.NewDecoder(r.Body).Decode(&status) != nil || !slices.Contains(states[s.kind], status.State) || utf8.RuneCountInString(status.Description) > 140 {
		refuse(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	next := mark{r.PathValue("sha"), status.Context, status.State}
	if next.state == "running" && len(s.marks) > 0 && s.marks[len(s.marks)-1] == next {
		refuse(w, http.StatusBadRequest, "Cannot transition status via :run from :running")
		return
	}
	s.marks, s.pipeline = append(s.marks, next), status.Pipeline
	w.WriteHeader(http.StatusCreated)
	fmt.Fprint(w, "{}")
}

func onBoth(t *testing.T, test func(t *testing.T, s *server)) {
	for _, kind := range []Kind{GitHub, GitLab} {
		t.Run(string(kind), func(t *testing.T) { test(t, newServer(t, kind)) })
	}
}

func (s *server) failed() string { return map[Kind]string{GitHub: "failure", GitLab: "failed"}[s.kind] }
