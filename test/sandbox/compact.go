package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/nodetide/nodetide/test/tools"
)

// ExpireWatches restarts the API server, and compacts etcd meanwhile: a watch that is resumed meets 410 Gone.
func (s *Sandbox) ExpireWatches(ctx context.Context) error {
	s.end(tools.APIServer)
	// A watch may resume just before the revision that is kept, so two writes are needed to leave all behind.
	var revision string
	for range 2 {
		var err error
		revision, err = s.askEtcd(ctx, "put", `{"key": "c2FuZGJveA=="}`)
		if err != nil {
			return err
		}
	}
	if _, err := s.askEtcd(ctx, "compaction", fmt.Sprintf(`{"revision": %q}`, revision)); err != nil {
		return err
	}
	return s.RestartAPIServer(ctx)
}

func (s *Sandbox) askEtcd(ctx context.Context, method, body string) (revision string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address(s.ports.etcd)+"/v3/kv/"+method, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var reply struct {
		Header  struct{ Revision string }
		Message string
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("etcd answered %s with %s %s", method, response.Status, reply.Message)
	}
	return reply.Header.Revision, nil
}
