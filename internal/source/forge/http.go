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
	status  int
	message string
	// limited is how long a rate limit lasts, and zero for any other refusal.
	limited time.Duration
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("%d %s", r.status, http.StatusText(r.status))
	if r.message != "" {
		text += fmt.Sprintf(" (%.200q)", r.message)
	}
	switch {
	case r.limited > 0:
		return fmt.Sprintf("%s; the rate limit lasts another %s", text, r.limited.Round(time.Second))
	case r.status/100 == 3:
		return text + "; redirects are not followed, so check --forge-url and --forge-repo"
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden, r.status == http.StatusNotFound:
		return text + "; check --forge-url and --forge-repo, and that the token is current and may write comments and statuses, or pull requests"
	}
	return text
}

// transport gives the three clients one way to log in, wait and fail. It reads the token afresh, bounds every
// answer, and follows no redirect, which would turn a write into a read and could take the token elsewhere.
type transport struct{ *Client }

// RoundTrip repeats a call after a rate limit or a passing fault.
func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(cmp.Or[io.ReadCloser](request.Body, http.NoBody))
	if err != nil {
		return nil, err
	}
	// A comment is not made again when the outcome is in doubt.
	once := request.Method == http.MethodPost && !strings.Contains(request.URL.Path, "/statuses/")
	var waited time.Duration
	for try := 1; ; try++ {
		response, err := t.send(request, body)
		pause := time.Second << (try - 1)
		refused, answered := errors.AsType[*refusal](err)
		switch {
		case err == nil:
			return response, nil
		case answered && refused.limited > 0:
			pause = refused.limited
		case answered && refused.status == http.StatusConflict && t.options.Kind == GitLab:
			// Another status of the commit is being set.
		case once, answered && refused.status < http.StatusInternalServerError:
			return nil, err
		}
		waited += pause
		if try == mostTries || waited > mostWaiting {
			return nil, err
		}
		select {
		case <-request.Context().Done():
			return nil, err
		case <-t.after(pause):
		}
	}
}

func (t transport) send(request *http.Request, body []byte) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), 30*time.Second)
	defer cancel()
	token, err := t.token(ctx)
	if err != nil {
		return nil, err
	}
	request = request.Clone(ctx)
	if len(body) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("User-Agent", "nodetide")
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, largestReply))
	switch {
	case response.StatusCode/100 != 2:
		var fault struct{ Message string }
		_ = json.Unmarshal(reply, &fault) // A proxy's page has no message to show.
		message := strings.ReplaceAll(fault.Message, token, "[token]")
		return nil, &refusal{status: response.StatusCode, message: message, limited: rateLimit(response, message)}
	case err != nil:
		return nil, err
	case len(reply) > 0 && !json.Valid(reply):
		return nil, errors.New("the answer is not JSON; is --forge-url the root of the API?")
	}
	response.Body = io.NopCloser(bytes.NewReader(reply))
	return response, nil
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
