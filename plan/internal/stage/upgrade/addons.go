package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/spec"
)

const (
	// addonTime is about how long one takes.
	addonTime = 3 * time.Minute
	// askTime is how long an add-on may go on showing an earlier failure.
	askTime = 2 * time.Minute
)

func (m *managed) addonRecord(name string) *state.Addon {
	if m.record.Addons == nil {
		m.record.Addons = map[string]*state.Addon{}
	}
	m.record.Addons[name] = cmp.Or(m.record.Addons[name], &state.Addon{})
	return m.record.Addons[name]
}

// wanted is the version that an add-on is to have under the target. The default lowers none that would do.
func (m *managed) wanted(addon world.Addon) string {
	if asked := m.settings.Addons[addon.Name]; asked != spec.DefaultAddon {
		return cmp.Or(asked, addon.Version)
	}
	pin := &m.addonRecord(addon.Name).Default
	if pin.Parameter != m.target || !slices.Contains(addon.Offered, pin.Value) {
		*pin = state.Pin{Parameter: m.target, Value: addon.Default}
	}
	has, hasErr := version.ParseSemantic(addon.Version)
	usual, usualErr := version.ParseSemantic(pin.Value)
	if usualErr != nil || (hasErr == nil && usual.LessThan(has) && slices.Contains(addon.Offered, addon.Version)) {
		return addon.Version
	}
	return pin.Value
}

// unfit says why an add-on cannot run under the target as the source has it, if so.
func (m *managed) unfit(addon world.Addon) (what, cure string) {
	switch wanted := m.wanted(addon); {
	case slices.Contains(addon.Offered, wanted):
		return "", ""
	case len(addon.Offered) == 0:
		return "add-on " + addon.Name + " has no version for " + m.target, "wait for one, or remove the add-on"
	default:
		return "add-on " + addon.Name + " " + wanted + " does not support " + m.target,
			fmt.Sprintf("set spec.kubernetes.addons.%s to default, or to one of %s", addon.Name, report.Some(addon.Offered))
	}
}

func (m *managed) findAddons(f findings) {
	for _, addon := range m.facts.Addons {
		if what, cure := m.unfit(addon); what != "" {
			f.note("addon."+addon.Name, what, cure)
		}
	}
}

// planAddons updates them one at a time, each once the steps before it are done.
func (m *managed) planAddons() {
	maps.DeleteFunc(m.record.Addons, func(name string, _ *state.Addon) bool { return m.settings.Addons[name] == "" })
	for _, name := range slices.Sorted(maps.Keys(m.settings.Addons)) {
		c := change(report.Object{Kind: "add-on", Name: name}, "its version is in the source, and its settings are kept")
		at := slices.IndexFunc(m.facts.Addons, func(addon world.Addon) bool { return addon.Name == name })
		if at < 0 {
			m.wants.Add(c.With(report.Block("the cluster has no such add-on of %s's; install it, or take it out of spec.kubernetes.addons", m.ControlPlane.Service)))
			continue
		}
		addon := m.facts.Addons[at]
		wanted := m.wanted(addon)
		if wanted == addon.Version && !addon.Busy && (!addon.Failed || m.addonRecord(name).Asked != wanted) {
			continue
		}
		c.Fields = report.Differ(nil, "version", addon.Version, wanted)
		if len(m.steps) == 0 {
			c = m.updateAddon(c, addon, wanted)
		}
		m.add(c, addonTime)
	}
}

func (m *managed) updateAddon(c intent.Change, addon world.Addon, wanted string) intent.Change {
	record := m.addonRecord(addon.Name)
	if what, cure := m.unfit(addon); what != "" {
		return c.With(report.Block("%s; %s", what, cure))
	}
	if addon.Busy {
		return c.With(m.ExpectWithin(m.ControlPlane.Service+" to update add-on "+addon.Name, updateLimit, "check its pods"))
	}
	if record.Asked == wanted && m.Reached(record.At.Add(askTime)) {
		if addon.Failed && !m.ResumedAfter(nil, record.At) {
			c.Trouble = report.RolloutHalted
			return c.With(report.Block("its update failed: %s; commit another version, or mend that and run `nodetide resume`", cmp.Or(addon.Problem, "see the cluster's updates")))
		}
		record.Asked = ""
	}
	hold := cmp.Or(m.rest(), m.busy())
	if hold == nil && m.record.Nodes == m.facts.Version {
		// It is no part of an upgrade that has begun.
		hold = m.NextWindow(nil)
	}
	switch {
	case hold != nil:
		return c.With(*hold)
	case record.Asked != wanted:
		record.Asked, record.At = wanted, m.Now
	case addon.Failed && !m.World.Unsettled[op.ControlPlaneTarget]:
		return c.With(report.Await(report.Progress, "whether its update has failed", record.At.Add(askTime), "it counts as blocked"))
	}
	set := op.SetAddonVersion{Cluster: m.ClusterName(), Addon: addon.Name, To: wanted, Token: record.At.Format(time.RFC3339Nano)}
	return c.Do(set.String(), op.Event{Reason: "UpgradeStarted", Message: "asked " + m.ControlPlane.Service + " to " + set.String()}, set)
}
