// Package webhook takes deliveries from GitHub, GitLab and Gitea. A delivery only says "look now": its body is never parsed.
package webhook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"time"

	"golang.org/x/time/rate"
)

const (
	largestBody = 5 << 20
	readTimeout = 10 * time.Second
	// These bound the deliveries that are read at all, true or false.
	perSecond, burst = 10, 50
)

type receiver struct {
	secretFile string
	log        *slog.Logger
	nudge      func()
	timeout    time.Duration
	limit      *rate.Limiter
	// complaints keeps strangers from filling the log.
	complaints rate.Sometimes
}

// New serves POST /hooks, and calls nudge, which must not block, for each delivery that proves it knows the secret.
func New(secretFile string, log *slog.Logger, nudge func()) (http.Handler, error) {
	if _, err := readSecret(secretFile); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /hooks", newReceiver(secretFile, log, nudge))
	return mux, nil
}

func newReceiver(secretFile string, log *slog.Logger, nudge func()) *receiver {
	return &receiver{
		secretFile: secretFile, log: log, nudge: nudge, timeout: readTimeout,
		limit: rate.NewLimiter(perSecond, burst), complaints: rate.Sometimes{Interval: time.Minute},
	}
}

func readSecret(file string) ([]byte, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		// The name is left out, in case the secret itself was given in its place.
		return nil, fmt.Errorf("reading --webhook-secret-file: %w", cmp.Or(errors.Unwrap(err), err))
	}
	content = bytes.TrimSpace(content)
	if len(content) == 0 {
		return nil, errors.New("--webhook-secret-file is empty; put the webhook's secret in it")
	}
	return content, nil
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// Every connection of a real server takes a deadline.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(r.timeout))
	status, err := r.admit(w, request)
	if err != nil {
		r.complaints.Do(func() { r.log.Warn("a webhook was refused", "from", request.RemoteAddr, "error", err) })
		w.Header().Set("Connection", "close")
		http.Error(w, http.StatusText(status), status)
		return
	}
	r.nudge()
	r.log.Debug("a webhook arrived", "from", request.RemoteAddr)
	w.WriteHeader(status)
}

func (r *receiver) admit(w http.ResponseWriter, request *http.Request) (int, error) {
	if !claimsSecret(request.Header) {
		return http.StatusUnauthorized, errors.New("it has no signature or token; give the webhook a secret")
	}
	if !r.limit.Allow() {
		w.Header().Set("Retry-After", "1")
		return http.StatusTooManyRequests, fmt.Errorf("more than %d arrive each second", perSecond)
	}
	secret, err := readSecret(r.secretFile)
	if err != nil {
		return http.StatusServiceUnavailable, err
	}
	proof := proofOf(request.Header, secret)
	_, err = io.Copy(proof.body, http.MaxBytesReader(w, request.Body, largestBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("it is over %d MiB, so the next poll will find its commit", largestBody>>20)
	}
	if err != nil {
		return http.StatusRequestTimeout, fmt.Errorf("reading it: %w", err)
	}
	if !proof.holds() {
		return http.StatusUnauthorized, errors.New("its secret is not the one in --webhook-secret-file")
	}
	return http.StatusAccepted, nil
}
