package procedure

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Reboot is that of one emptied machine.
type Reboot struct {
	*snapshot.Snapshot
	Machine *snapshot.Machine
	// Host is nil while it is not read.
	Host   *world.Host
	Record *state.Reboot
	Limit  time.Duration
}

// Watch asks for the facts of a machine that is being worked on. They are read at once when its Node shows a new boot ID.
func Watch(s *snapshot.Snapshot, m *snapshot.Machine, want world.HostWant, reboot *state.Reboot) *world.Host {
	ask := world.HostAsk{Host: m.HostRef(), HostWant: want, Awaited: true}
	if reboot.Pending() && m.Node.BootID != reboot.From {
		ask.After = s.Since(m.Name() + " to be read after its boot")
	}
	return s.Host(ask)
}

// StillEmpty is the precondition of work on a node. Pods that tolerate the cordon have been evicted once, and are let be.
func StillEmpty(m *snapshot.Machine) op.Op {
	confirm := op.ConfirmDrained{Node: m.Name()}
	for _, pod := range m.Workloads() {
		if pod.IgnoresCordon {
			confirm.Except = append(confirm.Except, pod.UID)
		}
	}
	return confirm
}

// Seen reports whether a machine's facts are known.
func Seen(host *world.Host) bool { return host != nil && host.Read.Known() }

// ByHost asks the machine for it, unless that has been done. The machine must have been Seen.
func (r Reboot) ByHost() *Gap {
	m, facts := r.Machine, &r.Host.Maintenance
	reboot := op.Reboot{OnHost: op.OnHost{Host: m.HostRef()}, BootID: facts.BootID, Try: r.LastResume(m.Pool)}
	run := facts.Runs[op.RebootRun]
	if r.Record.Asked.IsZero() && r.Host.Busy {
		return Await("other work on "+m.Name()+" to end", "check the machine").Within(r.Limit)
	}
	if !r.Record.Asked.IsZero() && (facts.BootID != r.Record.From || r.Host.Busy || (run.ID == reboot.BootID && run.Try == reboot.Try)) {
		return nil
	}
	return Do(reboot, m.Event("Rebooting", "rebooting the machine")).Then(func() {
		if r.Record.Asked.IsZero() {
			*r.Record = state.Reboot{Node: m.Name(), From: facts.BootID, Asked: r.Now}
		}
	})
}

// ByCloud asks the cloud for it in this pass alone. A reboot that is missed is noticed, and one that is repeated could not be undone.
func (r Reboot) ByCloud() *Gap {
	m := r.Machine
	return Do(op.RebootInstance{Instance: m.Instance.ID}, m.Event("Rebooting", "rebooting the instance, which takes no commands")).Then(func() {
		*r.Record = state.Reboot{Node: m.Name(), From: m.Node.BootID, Asked: r.Now, ByCloud: true}
	})
}

// Proof is the wait for a reboot that was asked for. Ready proves nothing, since it stays true through the grace period.
func (r Reboot) Proof() *Gap {
	m, record := r.Machine, r.Record
	await := func(what, cure string) *Gap { return Await(what, cure).Within(r.Limit) }
	lease := r.World.Cluster.Extras.Objects[state.NodeLease(m.Name())]
	switch {
	case !record.Done.IsZero():
		return nil
	case !record.ByCloud && (!Seen(r.Host) || r.Host.Maintenance.BootID == record.From):
		return await("the machine to come back from its reboot", "look at its console")
	case m.Node.BootID == record.From || (!record.ByCloud && m.Node.BootID != r.Host.Maintenance.BootID) || !m.Ready():
		return await("its Node to be Ready with the new boot ID", "check its kubelet")
	case record.Renewal == "" || lease.Status == record.Renewal || lease.Status == "":
		// Two renewals are compared, since the machine's clock may be wrong.
		record.Renewal = cmp.Or(record.Renewal, lease.Status)
		return await("its kubelet to renew its Lease", cmp.Or(lease.Read.Problem, "check its kubelet"))
	}
	if gap := r.awaitPods(); gap != nil {
		return gap
	}
	record.Done = r.Now
	return nil
}

// awaitPods goes by when each changed. After a quick reboot they all show Ready, as they were before it, until the kubelet reports them.
// The wait ends by itself, since the machine's clock may be behind.
func (r Reboot) awaitPods() *Gap {
	const reportTime = 5 * time.Minute
	// One that is not Ready, and was not before, is no fault of the reboot's.
	away := func(pod *world.Pod) bool { return pod.Ready != pod.ReadySince().After(r.Record.Asked) }
	if !slices.ContainsFunc(r.Machine.OwnPods(), away) {
		return nil
	}
	until := r.Since("the pods of " + r.Machine.Name() + " to be back").Add(reportTime)
	if r.Reached(until) {
		return nil
	}
	return Hold(report.Await(report.Progress, "its DaemonSets' and static pods to be back", until, "they are judged as they stand"))
}
