package forge

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
)

// Request is a pull or merge request, as one run of CI sees it.
type Request struct {
	Number int
	// Commit is the head that was planned. If it is empty, the present head is taken.
	Commit string
	// Link leads to the run.
	Link string
	// pipeline is the GitLab pipeline of pipelineCommit, which a status on that commit joins.
	pipeline       int64
	pipelineCommit string
}

// Plan is what there is to say about a request.
type Plan struct {
	Topic    Topic
	Markdown string
	// State and Summary make the commit status.
	State   State
	Summary string
}

// Publish keeps the topic's one comment, and sets a status on the planned commit. If a later push has overtaken that commit,
// the comment is left to the later run.
func (c *Client) Publish(ctx context.Context, request Request, plan Plan) (overtaken bool, err error) {
	head, err := c.api.head(ctx, request.Number)
	if err != nil {
		return false, fmt.Errorf("reading request %d: %w", request.Number, err)
	}
	if head == "" {
		return false, fmt.Errorf("request %d has no head commit", request.Number)
	}
	commit := head
	overtaken = !strings.HasPrefix(head, request.Commit)
	if overtaken {
		commit = request.Commit
	}
	topic, err := c.keepComment(ctx, request.Number, commit, plan, overtaken)
	status := Status{Commit: commit, Name: path.Join("nodetide/plan", topic.Name()), State: plan.State, Description: plan.Summary, Link: request.Link}
	if err != nil {
		// A passing status beside an earlier push's comment would mislead.
		err = fmt.Errorf("commenting on request %d: %w", request.Number, err)
		status.State, status.Description = Failure, "The plan could not be posted."
	}
	if commit == request.pipelineCommit {
		status.pipeline = request.pipeline
	}
	return overtaken, errors.Join(err, c.SetStatus(ctx, status))
}

func (c *Client) keepComment(ctx context.Context, request int, commit string, plan Plan, overtaken bool) (Topic, error) {
	self, err := c.whoami(ctx)
	if err != nil {
		return plan.Topic, err
	}
	id, topic, err := c.find(ctx, request, self, plan.Topic)
	if err != nil || overtaken {
		return topic, err
	}
	return topic, c.write(ctx, request, id, self, fmt.Sprintf("%s\n%s\nFor commit `%.12s`. Each push updates this comment.\n", topic.marker(), plan.Markdown, commit))
}
