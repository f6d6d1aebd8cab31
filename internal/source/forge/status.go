package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// State is how a commit stands.
type State string

// The states.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
	// superseded ends the status of a commit whose changes a later one has taken over.
	superseded State = "superseded"
)

// Status is a mark on a commit. A later one of the same Name replaces it.
type Status struct {
	Commit, Name string
	State        State
	Description  string
	Link         string
	pipeline     int64
}

// SetStatus marks a commit.
func (c *Client) SetStatus(ctx context.Context, status Status) error {
	body := struct {
		State       State  `json:"state"`
		Context     string `json:"context"`
		Description string `json:"description"`
		Link        string `json:"target_url,omitempty"`
		Pipeline    int64  `json:"pipeline_id,omitempty"`
	}{
		// GitHub refuses a longer description.
		status.State, status.Name, fmt.Sprintf("%.140s", status.Description), status.Link, status.pipeline,
	}
	if c.options.Kind == GitLab {
		body.State = map[State]State{Pending: "running", Success: "success", Failure: "failed", superseded: "canceled"}[status.State]
	} else if status.State == superseded {
		// The others have no state that is neither good nor bad.
		body.State = Success
	}
	_, err := c.do(ctx, call{method: http.MethodPost, path: c.repository + "/statuses/" + url.PathEscape(status.Commit), body: body})
	// GitLab refuses to be told that a running status is running.
	if refused, ok := errors.AsType[*refusal](err); ok && status.State == Pending && strings.HasPrefix(refused.message, "Cannot transition status") {
		return nil
	}
	if err != nil {
		return fmt.Errorf("setting the status of commit %.12s: %w", status.Commit, err)
	}
	return nil
}
