package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const mostPages = 100

// Topic is what a comment is about. A source that does not validate names no cluster, and is known by its place alone.
type Topic struct {
	Cluster string
	// Place is the source's path in the repository.
	Place string
}

// Name is the cluster's if that is known.
func (t Topic) Name() string { return cmp.Or(t.Cluster, t.Place) }

// marker is a comment's first line. Escaping keeps names from ending it.
func (t Topic) marker() string {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "--", "-%2D") }
	return fmt.Sprintf("<!-- nodetide plan v1 cluster=%s source=%s -->", escape(t.Cluster), escape(t.Place))
}

var markerLine = regexp.MustCompile(`^<!-- nodetide plan v1 cluster=(\S*) source=(\S*) -->`)

func topicOf(body string) (Topic, bool) {
	match := markerLine.FindStringSubmatch(body)
	if match == nil {
		return Topic{}, false
	}
	cluster, clusterErr := url.QueryUnescape(match[1])
	place, placeErr := url.QueryUnescape(match[2])
	return Topic{Cluster: cluster, Place: place}, clusterErr == nil && placeErr == nil
}

type comment struct {
	id           int64
	author, body string
}

// whoami returns the login that our comments bear.
func (c *Client) whoami(ctx context.Context) (string, error) {
	if c.options.User != "" {
		return c.options.User, nil
	}
	self, err := c.api.self(ctx)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusForbidden && refused.limited == 0 && ciUsers[c.options.Kind] != "" {
		return ciUsers[c.options.Kind], nil
	}
	return self, err
}

// find returns the ID of our comment on a topic, or zero, and the topic with what that comment adds to it.
func (c *Client) find(ctx context.Context, request int, self string, topic Topic) (int64, Topic, error) {
	var byPlace int64
	completed := topic
	for page := range mostPages {
		comments, more, err := c.api.comments(ctx, request, page+1)
		if err != nil {
			return 0, topic, err
		}
		for _, found := range comments {
			about, marked := topicOf(found.body)
			switch {
			case !marked || !strings.EqualFold(found.author, self):
			case topic.Cluster != "" && about.Cluster == topic.Cluster:
				return found.id, topic, nil
			case byPlace == 0 && about.Place == topic.Place && (topic.Cluster == "" || about.Cluster == ""):
				byPlace, completed.Cluster = found.id, cmp.Or(topic.Cluster, about.Cluster)
			}
		}
		if !more {
			return byPlace, completed, nil
		}
	}
	return 0, topic, fmt.Errorf("the request has more than %d pages of comments", mostPages)
}

// write edits a comment, or with no ID makes one.
func (c *Client) write(ctx context.Context, request int, id int64, self, body string) error {
	token, err := c.token(ctx)
	if err != nil {
		return err
	}
	body = strings.ReplaceAll(body, token, "[token]")
	if id != 0 {
		return c.api.edit(ctx, request, id, body)
	}
	author, err := c.api.create(ctx, request, body)
	if err == nil && !strings.EqualFold(author, self) {
		return fmt.Errorf("the comment was made as %q and not %q, so the next run would not find it; give --forge-user %[1]q", author, self)
	}
	return err
}
