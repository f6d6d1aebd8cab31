// Package notify posts notifications to Slack and to generic webhooks.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/nodetide/nodetide/internal/cleartext"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/printable"
)

// A redirect would turn the POST into a GET that delivers nothing.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Hook is a file that holds a URL. It is read for every notification. The URL is a secret, so no error shows it.
type Hook struct {
	File string
	// PlainHTTP allows a URL that is neither encrypted nor on loopback.
	PlainHTTP bool
}

// Check reports whether the file holds a URL.
func (h Hook) Check() error {
	_, err := h.address()
	return err
}

func (h Hook) address() (string, error) {
	content, err := os.ReadFile(h.File)
	if err != nil {
		if strings.Contains(h.File, "://") {
			return "", errors.New("give the name of a file that holds the URL, not the URL")
		}
		return "", err
	}
	address := strings.TrimSpace(string(content))
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		return "", fmt.Errorf("%s does not hold an http or https URL", h.File)
	}
	if cleartext.Exposed(parsed) && !h.PlainHTTP {
		return "", fmt.Errorf("the URL in %s would be sent unencrypted; use an https:// URL, or pass --allow-plain-http", h.File)
	}
	return address, nil
}

// JSON posts the notification as it is.
func (h Hook) JSON(ctx context.Context, n report.Notification) error {
	body, err := json.Marshal(n)
	if err != nil {
		return op.Reject(err)
	}
	return h.post(ctx, n.ID, body)
}

// Slack posts a line to an incoming webhook.
func (h Hook) Slack(ctx context.Context, n report.Notification) error {
	body, err := json.Marshal(struct {
		Text     string `json:"text"`
		Markdown bool   `json:"mrkdwn"`
	}{Text: slackText(n)})
	if err != nil {
		return op.Reject(err)
	}
	return h.post(ctx, n.ID, body)
}

// slackText escapes what would let a commit's subject mention a channel or hide a link.
func slackText(n report.Notification) string {
	text := strings.TrimSpace("nodetide "+n.Cluster) + ": " + n.What
	if n.Why != "" {
		text += " (" + n.Why + ")"
	}
	if n.Warning {
		text = "⚠️ " + text
	}
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(printable.Line(text))
}

func (h Hook) post(ctx context.Context, id string, body []byte) error {
	address, err := h.address()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("%s does not hold a usable URL", h.File)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", id)
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	refusal := fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch code := response.StatusCode; {
	case code >= http.StatusOK && code < http.StatusMultipleChoices:
		return nil
	case code == http.StatusBadRequest, code == http.StatusRequestEntityTooLarge, code == http.StatusUnprocessableEntity:
		// The fault is in this one body. Any other refusal may end with a new URL.
		return op.Reject(refusal)
	}
	return refusal
}
