package host

import (
	"context"
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

const (
	// readLimit caps the deadline of a script that only looks.
	readLimit = time.Minute
	// readRetryWindow is how long a read begins new attempts, so that a dead machine costs a plan one timeout.
	readRetryWindow = 4 * time.Second
	longestPause    = 5 * time.Second
)

// Hosts reads and edits machines through a Transport.
type Hosts struct {
	transport Transport
	access    spec.Hosts
	slots     chan struct{}
	// root is put before every path on a machine.
	root string
	// firstPause comes before the first retry, and then doubles.
	firstPause time.Duration
	// patience is how long an edit waits for each of its checks.
	patience time.Duration
}

// New bounds concurrency, retries and deadlines as access says.
func New(transport Transport, access spec.Hosts) *Hosts {
	return &Hosts{
		transport: transport, access: access, slots: make(chan struct{}, access.Concurrency),
		firstPause: 200 * time.Millisecond, patience: min(max(access.Timeout.Std()/2, 10*time.Second), 2*time.Minute),
	}
}

// Do carries out an edit, and waits for its check.
func (h *Hosts) Do(ctx context.Context, o op.HostOp) (err error) {
	if call := h.maintenanceCall(o); call != nil {
		return h.invoke(ctx, o.Machine(), h.script("launch", "maintenance"), call[0], call[1:]...)
	}
	var e edit
	switch o := o.(type) {
	case op.RemoveEtcdMember:
		return h.invoke(ctx, o.Host, h.script("kubeadm", "tuning", "etcd"), "remove_member", o.ID, o.LeaderURL, o.Successor)
	case op.RestartAPIServer:
		return h.invoke(ctx, o.Host, h.script("kubeadm", "tuning", "etcd"), "restart_api_server")
	case op.SetNginx:
		e, err = nginxEdit(o)
	case op.SetAPICertificate:
		e, err = h.certificateEdit(ctx, o)
	case op.SetKubeconfigs:
		e, err = h.kubeconfigsEdit(ctx, o)
	case op.SetStaticPodFlags:
		e, err = h.staticPodEdit(ctx, o)
	case op.SetKubelet:
		e, err = h.kubeletEdit(ctx, o)
	default:
		err = fmt.Errorf("no script can %s", o)
	}
	switch {
	case err == nil:
		return h.apply(ctx, o.Machine(), op.EditID(o), e)
	case op.Classify(err) == op.Unknown:
		return op.Reject(err)
	}
	return err
}

// invoke runs one function of a script, which says its outcome.
func (h *Hosts) invoke(ctx context.Context, host world.HostRef, s *script, function string, args ...string) error {
	s.call("begin")
	s.call(function, args...)
	s.call("end")
	return h.launch(ctx, host, s)
}

// look runs a script that writes nothing, and so may be repeated whatever became of it.
func (h *Hosts) look(ctx context.Context, host world.HostRef, s *script) (answer, error) {
	found, err := h.run(ctx, host, s, min(h.access.Timeout.Std(), readLimit), func(class op.Failure, spent time.Duration) bool {
		return class != op.Rejected && spent < readRetryWindow
	})
	if err != nil && op.Classify(err) == op.Unknown {
		err = op.Defer(err)
	}
	return found, err
}

func (h *Hosts) run(ctx context.Context, host world.HostRef, s *script, limit time.Duration, retry func(op.Failure, time.Duration) bool) (answer, error) {
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-ctx.Done():
		return nil, op.Defer(ctx.Err())
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s", limit))
	defer cancel()
	began, pause := time.Now(), h.firstPause
	for attempt := 0; ; attempt, pause = attempt+1, min(2*pause, longestPause) {
		stdout, stderr, status, err := h.transport.Run(ctx, host, s.String())
		if err == nil {
			return parseAnswer(stdout, stderr, status)
		}
		if attempt >= h.access.Retries || !retry(op.Classify(err), time.Since(began)) {
			return nil, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, err
		}
	}
}
