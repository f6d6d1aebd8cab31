// Package upgrade is the rollout of a version of Kubernetes: checks, the control plane, add-ons, a soak, and then the nodes.
// It moves no node itself. It says which version they may run, and templates and work in place follow that.
package upgrade

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// Stage is one pass of it, which is in two parts: Survey precedes the stages that move nodes, and Plan follows the balancers.
type Stage struct {
	*snapshot.Snapshot
	wants       *intent.Wants
	cloud       provider.Cloud
	obstruction func(*snapshot.Machine, intent.Manner) *report.Outcome
	// settings is never nil, and target is empty where the version is not ours.
	settings *spec.Kubernetes
	target   string
	// record is nil until the control plane has been read once.
	record   *state.Kubernetes
	platform platform
	servers  servers
	// soaking is what the nodes wait for, once it is their turn.
	soaking *report.Outcome
	steps   []step
}

// platform is a way of running a control plane.
type platform interface {
	// ailment says what the control plane has yet to do before it counts as healthy.
	ailment() string
	// plan adds the steps that come before the soak.
	plan(api traffic.API)
	support() world.Support
}

// servers is the versions of the API servers, or why they are unknown.
type servers struct {
	oldest, newest string
	unknown        *report.Outcome
}

// Survey reads the control plane, and settles which version the nodes may run.
func Survey(s *snapshot.Snapshot, cloud provider.Cloud, obstruction func(*snapshot.Machine, intent.Manner) *report.Outcome) *Stage {
	cluster := &s.Source.Cluster.Spec
	u := &Stage{
		Snapshot: s, wants: intent.NewWants(), cloud: cloud, obstruction: obstruction,
		settings: cmp.Or(cluster.Kubernetes, &spec.Kubernetes{}), target: cluster.Version(),
	}
	if u.target == "" && s.Record.Upgrade().Node == "" {
		s.Record.Kubernetes = nil
	}
	u.record = s.Record.Kubernetes
	switch {
	case s.ControlPlane != nil && u.target != "":
		u.platform, u.servers = readManaged(u)
	case s.KeepsEtcd() || u.record != nil:
		u.platform, u.servers = readKubeadm(u)
	}
	if u.target != "" {
		u.follow()
		u.soak()
	}
	return u
}

// follow brings the record up to date with the control plane, whoever has changed that.
func (u *Stage) follow() {
	if u.servers.unknown != nil {
		return
	}
	oldest := u.servers.oldest
	if u.record == nil {
		u.record = &state.Kubernetes{Nodes: u.newestKubelet()}
		u.Record.Kubernetes = u.record
	}
	if u.record.ControlPlane != oldest {
		u.record.ControlPlane, u.record.Healthy = oldest, time.Time{}
	}
	if u.record.Nodes == "" || world.MinorOf(u.record.Nodes) > world.MinorOf(oldest) {
		u.record.Nodes = oldest
	}
}

// steady reports whether the control plane is where the nodes can join it: at the target, or waiting for them to catch up.
func (u *Stage) steady() bool {
	at := u.record.ControlPlane
	return u.record.Upgrade == nil && u.servers.oldest == u.servers.newest && (at == u.target || world.MinorOf(at) < world.MinorOf(u.target))
}

// Plan returns the changes to the control plane and what is to follow them, and the version's status, which may be nil.
func (u *Stage) Plan(api traffic.API) (*intent.Wants, *report.Kubernetes) {
	if u.platform == nil {
		return u.wants, nil
	}
	u.platform.plan(api)
	if u.target == "" || u.record == nil {
		u.showSteps()
		return u.wants, nil
	}
	if u.refusal() == nil {
		u.planNodes()
	}
	u.showSteps()
	support := u.platform.support()
	status := &report.Kubernetes{
		ControlPlane: u.record.ControlPlane, Nodes: u.record.Nodes, Target: u.target, Snapshot: u.record.Snapshot,
		SupportEnds: support.Ends, ExtendedSupportEnds: support.ExtendedEnds,
	}
	if u.ControlPlane != nil {
		status.ExtendedSupportPerHour = u.ControlPlane.ExtendedSupport
	}
	return u.wants, status
}

// rest returns why nothing is changed now, whatever the windows say.
func (u *Stage) rest() *report.Outcome {
	if paused := u.Paused(nil); paused != nil {
		return paused
	}
	for _, name := range slices.Sorted(maps.Keys(u.Record.Sleeps)) {
		switch sleep, what := u.Record.Sleeps[name], "Turndown "+name+" to wake the cluster"; {
		case !sleep.Woken.IsZero():
		case sleep.Waking.IsZero() && sleep.Until.After(u.Now):
			return new(report.Await(report.Timer, what, sleep.Until, "it goes on"))
		default:
			return new(u.AwaitBehind(what, report.Outcome{}))
		}
	}
	return nil
}
