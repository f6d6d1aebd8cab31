package awssim

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Call is one request to the API, through either front.
type Call struct {
	At        time.Time
	Service   Service
	Operation string
	Write     bool
	// Caller is the access key ID of a call over the wire.
	Caller string
	// Input is the SDK's input struct of a write, by pointer.
	Input any
	// Error is the code with which it was refused. It is empty if it took effect.
	Error     string
	ReplyLost bool
}

// Calls returns the calls so far, oldest first.
func (s *Sim) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Writes returns the calls so far that tried to change something.
func (s *Sim) Writes() []Call { return where(s.Calls(), func(c Call) bool { return c.Write }) }

// Counts returns how often each operation has been called.
func (s *Sim) Counts() map[string]int {
	counts := map[string]int{}
	for _, c := range s.Calls() {
		counts[c.Operation]++
	}
	return counts
}

// ResetCalls empties the call log.
func (s *Sim) ResetCalls() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = nil
}

// OnWrite adds a hook that runs after each write has taken effect and before its reply is sent.
// It runs outside the lock, so it may use the Sim, and concurrent writes run it concurrently.
func (s *Sim) OnWrite(hook func(Call)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onWrite = append(s.onWrite, hook)
}

// accessKey is the context key of Call.Caller.
type accessKey struct{}

// front is one service's way into the state machine.
type front struct {
	sim     *Sim
	service Service
}

// read answers from the state as it is visible, which may lag.
func read[In, Out any](ctx context.Context, f front, in *In, fill func(*state, *Out) error) (*Out, error) {
	return invoke(ctx, f, in, false, func(out *Out) error { return fill(f.sim.visible(f.service), out) })
}

// write changes the true state. apply must change nothing if it fails.
func write[In, Out any](ctx context.Context, f front, in *In, apply func(*Out) error) (*Out, error) {
	return invoke(ctx, f, in, true, func(out *Out) error {
		f.sim.beginChange(f.sim.config.Now())
		return apply(out)
	})
}

func invoke[In, Out any](ctx context.Context, f front, in *In, isWrite bool, run func(*Out) error) (*Out, error) {
	call := Call{Service: f.service, Operation: strings.TrimSuffix(reflect.TypeFor[In]().Name(), "Input"), Write: isWrite}
	call.Caller, _ = ctx.Value(accessKey{}).(string)
	if isWrite {
		call.Input = in
	}
	out := new(Out)
	err := ctx.Err()
	if err == nil {
		err = f.sim.serve(call, requestedPage(in), func() error { return run(out) })
	}
	if err == nil {
		return out, nil
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		response := &smithyhttp.Response{Response: &http.Response{StatusCode: statusOf(refusal)}}
		err = &awshttp.ResponseError{ResponseError: &smithyhttp.ResponseError{Response: response, Err: err}}
	}
	return nil, &smithy.OperationError{ServiceID: dialects[f.service].id, OperationName: call.Operation, Err: err}
}

func (s *Sim) serve(call Call, page int, run func() error) error {
	hooks, err := s.attempt(&call, page, run)
	if err == nil && call.Write {
		for _, hook := range hooks {
			hook(call)
		}
	}
	if call.ReplyLost {
		return ErrReplyLost
	}
	return err
}

func (s *Sim) attempt(call *Call, page int, run func() error) (hooks []func(Call), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call.At = s.config.Now()
	dialect, action := dialects[call.Service], string(call.Service)+":"+call.Operation
	switch fault := s.drawFault(*call, page); {
	case fault == Throttle, s.overLimit(*call):
		err = dialect.throttled()
	case fault == Fail:
		err = refuse(dialect.internalError, "An internal error has occurred")
	case slices.Contains(s.denied, action):
		err = dialect.denied(action)
	default:
		err, call.ReplyLost = run(), fault == LoseReply
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		call.Error = refusal.ErrorCode()
	}
	s.calls = append(s.calls, *call)
	return s.onWrite, err
}
