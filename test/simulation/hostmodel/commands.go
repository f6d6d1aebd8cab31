package hostmodel

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// replyTime is how old a reading is when it arrives.
const replyTime = 400 * time.Millisecond

var errHungUp = errors.New("the connection was lost")

// edit is a change that has been made on a machine, and is yet to be checked.
type edit struct {
	takes time.Duration
	check func() error
	undo  func()
	// disrupts means that it restarts or reloads a part of Kubernetes.
	disrupts bool
	// stopsAPI means that the API server is down until it ends.
	stopsAPI bool

	op   op.HostOp
	ends time.Time
	err  error
}

func refused(err error) *edit { return &edit{undo: func() {}, check: func() error { return err }} }

func (n *Network) connect(ref world.HostRef) (*Machine, error) {
	for _, ip := range n.resolve(ref.Address) {
		if m := n.Machine(ip); m != nil && !m.Down && !m.Unreachable {
			return m, nil
		}
	}
	return nil, fmt.Errorf("connecting to %s: no route to host", ref.Address)
}

// Read reports on a machine.
func (n *Network) Read(_ context.Context, ref world.HostRef, want world.HostWant) (world.Host, error) {
	facts, err := n.read(ref, want)
	if !n.Sleep(replyTime) {
		return world.Host{}, errHungUp
	}
	return facts, err
}

func (n *Network) read(ref world.HostRef, want world.HostWant) (world.Host, error) {
	n.reading.Lock()
	defer n.reading.Unlock()
	m, err := n.connect(ref)
	if err != nil {
		return world.Host{}, err
	}
	m.Reads++
	facts := world.Host{Busy: m.locked(), Probes: map[world.Address]world.Reach{}}
	if failed := m.failure; failed != nil {
		facts.Failure = &world.HostFailure{Edit: op.EditID(failed.op), Age: n.now().Sub(failed.ends), Message: failed.err.Error()}
	}
	if want.Maintenance {
		facts.Maintenance = n.maintenanceFacts(m, want.Files)
	}
	if want.Nginx {
		facts.Nginx = m.Nginx.facts()
	}
	if want.Kubeadm {
		facts.Kubeadm = m.kubeadmFacts()
	}
	if want.Tuning {
		facts.Tuning = m.Tuning
	}
	if want.ControlPlane {
		facts.ControlPlane = n.controlPlaneFacts(m)
	}
	if want.Upgrade {
		facts.Upgrade = m.Upgrade
	}
	for _, address := range want.Probes {
		facts.Probes[address] = n.probe(address)
	}
	return facts, nil
}

// Do begins an edit and waits for its end, which comes whether or not the caller lives to hear of it.
func (n *Network) Do(_ context.Context, o op.HostOp) error {
	m, err := n.connect(o.Machine())
	switch {
	case err != nil:
		return op.Defer(err)
	case m.locked():
		return op.Defer(errors.New("another edit holds the lock"))
	}
	if known, err := n.maintain(m, o); known {
		return err
	}
	var e *edit
	switch o := o.(type) {
	case op.RemoveEtcdMember:
		return n.removeMember(m, o)
	case op.RestartAPIServer:
		return n.restartAPIServer(m, o)
	case op.SetNginx:
		e = m.Nginx.set(o)
	case op.SetAPICertificate:
		e = m.setCertificate(o)
	case op.SetKubeconfigs:
		e = n.setKubeconfigs(m, o)
	case op.SetStaticPodFlags:
		e = m.setFlags(o)
	case op.SetKubelet:
		e = m.setKubelet(o)
	default:
		return op.Reject(fmt.Errorf("the model cannot %s", o))
	}
	e.op, e.ends, m.edit, m.failure = o, n.now().Add(e.takes), e, nil
	n.OnWrite(o.String())
	switch {
	case !n.Sleep(e.takes+replyTime) || m.Down || m.Unreachable:
		return errHungUp
	case e.err != nil:
		return op.Reject(e.err)
	}
	return nil
}

func (n *Network) endEdit(m *Machine) {
	e := m.edit
	m.edit = nil
	if m.Flaw != "" {
		e.err = errors.New(m.Flaw)
	} else {
		e.err = e.check()
	}
	if e.err == nil {
		n.OnEnd("kept: " + e.op.String())
		return
	}
	e.undo()
	m.failure = e
	n.OnEnd(fmt.Sprintf("put back: %s: %v", e.op, e.err))
}
