package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	mostTries = 5
	// mostWaiting bounds the pauses of one call, taken together.
	mostWaiting  = 3 * time.Minute
	largestReply = 32 << 20
)

// refusal is an answer other than success.
type refusal struct {
	call    string
	status  int
	message string
	// limited is how long a rate limit lasts, and zero for any other refusal.
	limited time.Duration
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("%s: %d %s", r.call, r.status, http.StatusText(r.status))
	if r.message != "" {
		text += fmt.Sprintf(" (%.200q)", r.message)
	}
	switch {
	case r.limited > 0:
		return fmt.Sprintf("%s; the rate limit lasts another %s", text, r.limited.Round(time.Second))
	case r.status/100 == 3:
		return text + "; redirects are not followed, so check --forge-url and --forge-repo"
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden, r.status == http.StatusNotFound:
		return text + "; check --forge-url and --forge-repo, and that the token is current and may write comments and statuses"
	}
	return text
}

// call is one request to the API.
type call struct {
	method, path string
	// body and reply are JSON documents, or nil.
	body, reply any
	// once marks a call that must not be repeated when its outcome is in doubt.
	once bool
}

// do makes a call, and repeats it after a rate limit or a passing fault.
func (c *Client) do(ctx context.Context, call call) (http.Header, error) {
	var waited time.Duration
	for try := 1; ; try++ {
		header, err := c.send(ctx, call)
		pause := time.Second << (try - 1)
		refused, answered := errors.AsType[*refusal](err)
		switch {
		case err == nil:
			return header, nil
		case answered && refused.limited > 0:
			pause = refused.limited
		case answered && refused.status == http.StatusConflict && c.options.Kind == GitLab:
			// Another status of the commit is being set.
		case call.once, answered && refused.status < http.StatusInternalServerError:
			return nil, err
		}
		waited += pause
		if try == mostTries || waited > mostWaiting {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-c.after(pause):
		}
	}
}

func (c *Client) send(ctx context.Context, call call) (http.Header, error) {
	token, err := c.token(ctx)
	if err != nil {
		return nil, err
	}
	var body []byte
	if call.body != nil {
		body, err = json.Marshal(call.body)
		if err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, call.method, c.root+call.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Accept": {"application/json"}, "Content-Type": {"application/json"}, "User-Agent": {"nodetide"},
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	name, reply := call.method+" "+c.root+call.path, json.NewDecoder(io.LimitReader(response.Body, largestReply))
	if response.StatusCode/100 != 2 {
		var fault struct{ Message string }
		_ = reply.Decode(&fault) // A proxy's page has no message to show.
		message := strings.ReplaceAll(fault.Message, token, "[token]")
		return nil, &refusal{call: name, status: response.StatusCode, message: message, limited: rateLimit(response, message)}
	}
	if call.reply != nil {
		if err := reply.Decode(call.reply); err != nil {
			return nil, fmt.Errorf("reading the answer to %s: %w; is --forge-url the root of the API?", name, err)
		}
	}
	return response.Header, nil
}

// rateLimit returns how long the forge wants us to wait, or zero if this is no rate limit.
func rateLimit(response *http.Response, message string) time.Duration {
	h, status := response.Header, response.StatusCode
	if status != http.StatusForbidden && status != http.StatusTooManyRequests {
		return 0
	}
	// The forge's times are measured on its own clock.
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	bound := func(wait time.Duration) time.Duration { return min(max(wait, time.Second), time.Hour) }
	if seconds, err := strconv.ParseInt(h.Get("Retry-After"), 10, 32); err == nil {
		return bound(time.Duration(seconds) * time.Second)
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return bound(at.Sub(now))
	}
	spent := cmp.Or(h.Get("X-RateLimit-Remaining"), h.Get("RateLimit-Remaining")) == "0"
	if reset, err := strconv.ParseInt(cmp.Or(h.Get("X-RateLimit-Reset"), h.Get("RateLimit-Reset")), 10, 64); err == nil && spent {
		return bound(time.Unix(reset, 0).Sub(now))
	}
	if status == http.StatusTooManyRequests || strings.Contains(message, "rate limit") {
		return time.Minute
	}
	return 0
}

var nextLink = regexp.MustCompile(`<[^>?]*\?([^>]*)>\s*;\s*rel="next"`)

// nextPage returns the query of the next page. The rest of the link is not used: it may name a host that should get no token.
func nextPage(header http.Header) string {
	if match := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ",")); match != nil {
		return match[1]
	}
	return ""
}
