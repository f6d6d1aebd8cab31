package forge

import (
	"context"
	"fmt"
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
	// GitHub refuses a longer description, and only GitLab has a state that is neither good nor bad.
	status.Description = fmt.Sprintf("%.140s", status.Description)
	if status.State == superseded && c.options.Kind != GitLab {
		status.State = Success
	}
	if err := c.api.setStatus(ctx, status); err != nil {
		return fmt.Errorf("setting the status of commit %.12s: %w", status.Commit, err)
	}
	return nil
}

// given is nil for a value that is not.
func given[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
