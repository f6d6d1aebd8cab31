package gkesim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/googleapi"
)

// Faults are the chances, from 0 to 1, that a call goes wrong.
type Faults struct {
	// Throttle refuses it, and Failure answers 503, before anything is done.
	Throttle, Failure float64
	// LostReply does a write, and then answers with an error.
	LostReply float64
	// PageSize is the most items in one answer of the wire front.
	PageSize int
}

type troubles struct {
	faults Faults
	denied []string
	// shortages holds, by zone, the code with which creating a VM fails.
	shortages      map[string]string
	failOperations bool
	needed         []string
}

// SetFaults replaces the faults.
func (s *Sim) SetFaults(faults Faults) { s.act(func() { s.faults = faults }) }

// Deny takes those permissions away, and gives back all others.
func (s *Sim) Deny(permissions ...string) { s.act(func() { s.denied = permissions }) }

// Needed lists the permissions that calls have needed so far.
func (s *Sim) Needed() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(slices.Values(s.needed))
}

// Exhaust makes the creation of VMs in those zones fail with a code such as QUOTA_EXCEEDED, and work in all others.
func (s *Sim) Exhaust(code string, zones ...string) {
	s.act(func() {
		s.shortages = map[string]string{}
		for _, zone := range zones {
			s.shortages[zone] = code
		}
	})
}

// FailOperations has each change of an autoscaler end in an error.
func (s *Sim) FailOperations(fail bool) { s.act(func() { s.failOperations = fail }) }

// errLostReply is a connection that broke.
var errLostReply = errors.New("connection reset by peer")

// refusal is an error as Google's clients return it. GKE gives its own reason among the details.
func refusal(code int, reason, detail, format string, args ...any) error {
	type info struct {
		Type   string `json:"@type"`
		Reason string `json:"reason"`
	}
	var body struct {
		Error struct {
			Code    int                   `json:"code"`
			Message string                `json:"message"`
			Errors  []googleapi.ErrorItem `json:"errors"`
			Details []info                `json:"details,omitempty"`
		} `json:"error"`
	}
	e := &body.Error
	e.Code, e.Message = code, fmt.Sprintf(format, args...)
	e.Errors = []googleapi.ErrorItem{{Reason: reason, Message: e.Message}}
	if detail != "" {
		e.Details = []info{{"type.googleapis.com/google.rpc.ErrorInfo", detail}}
	}
	text, _ := json.Marshal(body) // It holds only plain data.
	return &googleapi.Error{Code: code, Message: e.Message, Errors: e.Errors, Body: string(text)}
}

func notFound(what string) error {
	return refusal(http.StatusNotFound, "notFound", "", "Not found: %s.", what)
}

func invalid(format string, args ...any) error {
	return refusal(http.StatusBadRequest, "badRequest", "", format, args...)
}

// admit needs the lock.
func (s *Sim) admit(project string, permissions []string) error {
	for _, permission := range permissions {
		if !slices.Contains(s.needed, permission) {
			s.needed = append(s.needed, permission)
		}
		if project != Project || slices.Contains(s.denied, permission) {
			return refusal(http.StatusForbidden, "forbidden", "", "Required %q permission(s) for %q.", permission, "projects/"+project)
		}
	}
	switch roll := s.dice.Float64(); {
	case roll < s.faults.Throttle && strings.HasPrefix(permissions[0], "compute."):
		return refusal(http.StatusForbidden, "rateLimitExceeded", "", "Rate Limit Exceeded")
	case roll < s.faults.Throttle:
		return refusal(http.StatusTooManyRequests, "rateLimitExceeded", "RATE_LIMIT_EXCEEDED", "Quota exceeded for quota metric 'Requests'.")
	case roll < s.faults.Throttle+s.faults.Failure:
		return refusal(http.StatusServiceUnavailable, "backendError", "", "The service is currently unavailable.")
	}
	return nil
}

// read answers a call that changes nothing.
func read[T any](a API, answer func() (T, error), permissions ...string) (value T, err error) {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	if err := a.sim.admit(a.project, permissions); err != nil {
		return value, err
	}
	return answer()
}

// write makes a change, runs the hook, and may then lose the reply.
func write[T any](a API, what string, change func() (T, error), permissions ...string) (T, error) {
	var lost bool
	var hook func(string)
	value, err := read(a, func() (T, error) {
		a.sim.changed, hook, lost = true, a.sim.onWrite, a.sim.dice.Float64() < a.sim.faults.LostReply
		return change()
	}, permissions...)
	if err == nil && hook != nil {
		hook(what)
	}
	if err == nil && lost {
		return *new(T), errLostReply
	}
	return value, err
}
