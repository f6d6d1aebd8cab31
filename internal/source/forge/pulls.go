package forge

import (
	"context"
	"fmt"
	"slices"
)

// Pull is a pull or merge request.
type Pull struct {
	Number           int
	URL, Title, Body string
	// Head and Base are branches, and Commit is where Head is.
	Head, Base, Commit string
	Open, Merged       bool
	// forked means that Head is in another repository, where anyone may have a branch of any name.
	forked bool
}

// DefaultBranch returns the repository's.
func (c *Client) DefaultBranch(ctx context.Context) (string, error) {
	branch, err := c.api.defaultBranch(ctx)
	if err != nil {
		return "", fmt.Errorf("reading the repository on the forge: %w", err)
	}
	return branch, nil
}

// PullsFrom returns those from a branch of the repository itself, closed ones too.
func (c *Client) PullsFrom(ctx context.Context, branch string) (all []Pull, err error) {
	for page, more := 1, true; more && page <= mostPages; page++ {
		var pulls []Pull
		pulls, more, err = c.api.pulls(ctx, branch, page)
		if err != nil {
			return nil, fmt.Errorf("listing the pull requests: %w", err)
		}
		all = append(all, slices.DeleteFunc(pulls, func(pull Pull) bool { return pull.Head != branch || pull.forked })...)
	}
	return all, nil
}

// SavePull opens one that has no number. Of any other it sets the title and the text, and closes it unless it is Open.
func (c *Client) SavePull(ctx context.Context, pull Pull) (Pull, error) {
	var err error
	if pull.Number == 0 {
		pull, err = c.api.openPull(ctx, pull)
	} else {
		err = c.api.editPull(ctx, pull)
	}
	if err != nil {
		return pull, fmt.Errorf("writing the pull request: %w", err)
	}
	return pull, nil
}
