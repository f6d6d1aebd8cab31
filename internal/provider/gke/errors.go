package gke

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/googleapi"

	"github.com/nodetide/nodetide/internal/model/op"
)

// callError is a failed call, in one line.
type callError struct {
	call string
	err  error
}

func (e callError) Error() string {
	if answer, ok := errors.AsType[*googleapi.Error](e.err); ok {
		return fmt.Sprintf("calling %s: %d %s", e.call, answer.Code, cmp.Or(strings.Join(strings.Fields(answer.Message), " "), http.StatusText(answer.Code)))
	}
	return fmt.Sprintf("calling %s: %v", e.call, e.err)
}

func (e callError) Unwrap() error { return e.err }

func failed(call string, err error) error {
	if err == nil {
		return nil
	}
	return callError{call, err}
}

// classOf says what an error means for a write.
func classOf(err error) op.Failure {
	answer, answered := errors.AsType[*googleapi.Error](err)
	// Compute Engine throttles with 403, and GKE says that it is busy with 400.
	passing := func(reason string) bool {
		return strings.Contains(answer.Body, reason) || slices.ContainsFunc(answer.Errors, func(item googleapi.ErrorItem) bool { return item.Reason == reason })
	}
	switch {
	case !answered || answer.Code >= http.StatusInternalServerError || answer.Code == http.StatusRequestTimeout:
		return op.Unknown
	case answer.Code == http.StatusTooManyRequests,
		slices.ContainsFunc([]string{"rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED", "resourceNotReady", "CLUSTER_ALREADY_HAS_OPERATION"}, passing):
		return op.Deferred
	case answer.Code == http.StatusNotFound || answer.Code == http.StatusConflict:
		return op.Outdated
	}
	return op.Rejected
}

func afterWrite(call string, err error) error {
	if err == nil {
		return nil
	}
	switch err = failed(call, err); classOf(err) {
	case op.Deferred:
		return op.Defer(err)
	case op.Outdated:
		return op.Stale("%w", err)
	case op.Rejected:
		return op.Reject(err)
	}
	return err
}

// refused reports whether a read failed in a way that will not pass by itself.
func refused(err error) bool { return classOf(err) == op.Rejected || classOf(err) == op.Outdated }
