package upgrade

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

// A cloud takes about updateTime over a control plane, and someone should look after updateLimit.
const updateTime, updateLimit = 15 * time.Minute, 3 * time.Hour

// managed is a control plane that the cloud runs.
type managed struct {
	*Stage
	facts world.ManagedControlPlane
}

func readManaged(u *Stage) (platform, servers) {
	m := &managed{Stage: u, facts: u.ManagedControlPlane()}
	switch read := m.facts.Read; {
	case read.Problem != "":
		return m, servers{unknown: new(report.Block("%s", read.Problem))}
	case !read.Known():
		return m, servers{unknown: new(u.Reading("the control plane"))}
	}
	return m, servers{oldest: m.facts.Version, newest: m.facts.Version}
}

func (m *managed) support() world.Support { return m.facts.Support[m.record.ControlPlane] }

func (m *managed) ailment() string {
	if m.facts.Busy {
		return m.ControlPlane.Service + " to finish its update"
	}
	for _, addon := range m.facts.Addons {
		if m.settings.Addons[addon.Name] != "" && (addon.Busy || addon.Problem != "" || (m.facts.Version == m.target && m.wanted(addon) != addon.Version)) {
			return strings.TrimSuffix("add-on "+addon.Name+" to be updated and healthy: "+addon.Problem, ": ")
		}
	}
	return ""
}

func (m *managed) plan(traffic.API) {
	c := m.controlPlaneChange()
	if m.servers.unknown != nil {
		m.add(c.With(*m.servers.unknown), updateTime)
		return
	}
	r, update := m.record, m.facts.Update
	if r.Upgrade != nil && !update.Running && (r.Upgrade.To != m.target || m.facts.Version == m.target || (!r.Upgrade.Failed.IsZero() && m.ResumedAfter(nil, r.Upgrade.Failed))) {
		r.Upgrade = nil
		m.soak()
	}
	switch refusal := m.refusal(); {
	case update.Running:
		m.add(c.With(m.Expect(m.ControlPlane.Service+" to take the control plane to "+update.To, m.Since("update "+update.ID).Add(updateLimit), "check the cluster's updates")), updateTime)
		m.planAddons()
	case refusal != nil:
		m.add(c.With(*refusal), updateTime)
	case m.facts.Version == m.target:
		m.planAddons()
	case older(m.target, m.facts.Version):
		// An add-on that is too new for the old control plane goes back first.
		m.planAddons()
		if len(m.steps) == 0 {
			c = m.move(c)
		}
		m.add(c, updateTime)
	default:
		m.add(m.move(c), updateTime)
		m.planAddons()
	}
}

// noRollback returns why the cloud would not take the control plane back to the target, or nil.
func (u *Stage) noRollback() *report.Outcome {
	facts, service, target := u.ManagedControlPlane(), u.ControlPlane.Service, world.MinorOf(u.target)
	ahead := u.batches(func(m *snapshot.Machine) bool { return world.MinorOf(u.kubeletOf(m)) > target })
	var why string
	switch until := facts.Upgraded.Add(u.ControlPlane.RollbackTime); {
	case target+1 < world.MinorOf(facts.Version):
		why = service + " goes back by only one minor version"
	case facts.Upgraded.IsZero():
		why = service + " goes back only from an upgrade, and this version did not come by one"
	case u.Reached(until):
		why = service + " offered to go back only until " + until.Format(time.RFC3339)
	case len(ahead) > 0:
		why = "node " + ahead[0].machines[0].Name() + " runs " + u.versionsOf(ahead[0]) + ", and would be ahead of the API server"
	case u.NodeMinor() > target:
		why = "the soak is over, and the nodes' templates have moved on"
	default:
		return nil
	}
	return new(report.Refuse("%s; commit %s again", why, facts.Version))
}

// move has the cloud begin. The checks are made anew until it has.
func (m *managed) move(c intent.Change) intent.Change {
	r, update := m.record, m.facts.Update
	if up := r.Upgrade; up != nil && update.ID != up.Before && update.Failure != "" {
		up.Active, up.Failed = false, cmp.Or(up.Failed, m.Now)
		c.Trouble = report.RolloutHalted
		return c.With(report.Block("%s's update failed: %s; mend that and run `nodetide resume`", m.ControlPlane.Service, update.Failure))
	}
	hold, force := m.check()
	if hold != nil {
		r.Upgrade = nil
		return c.With(*hold)
	}
	r.Upgrade = cmp.Or(r.Upgrade, &state.Upgrade{To: m.target, Began: m.Now, Before: update.ID})
	r.Upgrade.Active = !m.World.Rejected[op.ControlPlaneTarget]
	set := op.SetClusterVersion{Cluster: m.ClusterName(), From: m.facts.Version, To: m.target, Force: force, Token: r.Upgrade.Began.Format(time.RFC3339Nano)}
	return c.Do(set.String(), op.Event{Reason: "UpgradeStarted", Message: "asked " + m.ControlPlane.Service + " to " + set.String()}, set)
}

// check also reports whether the cloud has objections of its own, which it must be told are waived.
func (m *managed) check() (hold *report.Outcome, force bool) {
	f, service := findings{}, m.ControlPlane.Service
	m.findRemoved(f, m.facts.Deprecated, service+" has seen calls", service+" remembers them for 30 days")
	for _, insight := range m.facts.Insights {
		f.note("insight."+insight.Name, service+" reports: "+insight.Reason, cmp.Or(insight.Cure, "see the cluster's insights"))
	}
	force = len(f) > 0
	m.findAddons(f)
	if older(m.target, m.facts.Version) {
		return cmp.Or(m.judge(f), m.Paused(nil), m.busy()), force
	}
	if _, offered := m.facts.Support[m.target]; !offered {
		return new(report.Block("%s does not offer %s here; it has %s", service, m.target, strings.Join(slices.Sorted(maps.Keys(m.facts.Support)), ", "))), force
	}
	metric := m.World.Cluster.Extras.Deprecated
	if unread := m.nodesUnread(); unread != nil {
		return unread, force
	} else if metric.Read == (world.Read{}) {
		return new(m.Reading("the API server's metrics")), force
	} else if metric.Read.Problem != "" {
		f.note("metrics", "which removed APIs are called is unknown: "+metric.Read.Problem, "allow nodetide to get /metrics")
	}
	m.findRemoved(f, metric.APIs, "an API server has had calls", "it remembers them until it restarts")
	m.findInNodes(f)
	return cmp.Or(m.judge(f), m.catchUp(), m.rest(), m.NextWindow(nil), m.busy()), force
}

func (m *managed) busy() *report.Outcome {
	if !m.facts.Busy && !slices.ContainsFunc(m.facts.Addons, func(addon world.Addon) bool { return addon.Busy }) {
		return nil
	}
	return new(m.ExpectWithin(m.ControlPlane.Service+" to finish another update", updateLimit, "check the cluster's updates"))
}
