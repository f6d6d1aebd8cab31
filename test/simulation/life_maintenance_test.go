package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// TestRandomMaintenance is TestRandomLife with patches, reboots and repairs by reboot among all else.
func TestRandomMaintenance(t *testing.T) {
	eachSeed(t, *seeds/3, func(t *testing.T, options Options) {
		l := newLife(t, options)
		l.Scripts, l.inPlace = true, true
		l.play()
		l.patchOnceMore()
	})
}

func (l *life) maintenanceChanges() []event {
	commit := func() {
		l.edit(func(w *desired) {
			w.Maintenance = maps.Clone(pick(l, w.Maintenance, map[string]string{"reboots": onSentinel + ", soak: 1m"}, nil))
			if w.Maintenance == nil {
				w.Maintenance = map[string]string{}
			}
			w.Maintenance["patch"] = fmt.Sprintf("when: {revision: '%d'}, canary: %d, soak: 1m, timeout: 10m, %s", l.Sim.commits, l.dice.IntN(3),
				pick(l, "reboot: true", "prepare: sleep 1m, run: touch "+sentinel, "run: sleep 2m, reboot: true, verify: echo", "run: exit 1", "reboot: true, verify: exit 2"))
		})
	}
	return []event{{"a commit of maintenance", always(commit)}, {"a commit of maintenance", always(commit)}, {"a commit of repair by reboot", always(func() {
		l.edit(func(w *desired) { w.Lifecycle = "joinTimeout: 4m, " + rebootFirst })
	})}}
}

func (l *life) maintenanceEvents() []event {
	onNode := func(do func(name string)) func() bool {
		return l.onWorker(func(name string) bool { do(name); return true })
	}
	return []event{
		{"a request to reboot", onNode(func(name string) {
			l.Reboot(name)
			l.restarts = append(l.restarts, func() { l.cancelStrandingReboot(name) })
		})},
		{"a new kernel", onNode(func(name string) { l.host(name).Files[sentinel] = true })},
		{"a condition", onNode(func(name string) {
			l.setCondition(name, true)
			l.later(func() { l.setCondition(name, false) })
		})},
		{"a person resumes", always(l.Resume)},
	}
}

// cancelStrandingReboot is a person withdrawing a request that the plan rightly refuses, since the node's pods can run nowhere else.
func (l *life) cancelStrandingReboot(node string) {
	stranding := func(c report.Change) bool {
		return c.Object.Name == node && strings.Contains(c.Outcome.Detail, "has nowhere to go")
	}
	if slices.ContainsFunc(l.Plan().Changes, stranding) {
		l.override(func(o *state.Overrides) {
			o.Reboot = slices.DeleteFunc(o.Reboot, func(r state.RebootRequest) bool { return r.Node == node })
		})
	}
}

// patchOnceMore requires that nothing of what went before keeps a worker from it, unless its pods can run nowhere else.
func (l *life) patchOnceMore() {
	l.edit(func(w *desired) {
		w.Maintenance = map[string]string{"last": "nodeSelector: {matchExpressions: [{key: " + ControlPlane + ", operator: DoesNotExist}]}, when: {revision: last}, run: touch /last"}
	})
	l.Wait(6 * time.Minute)
	l.Settle()
	for _, node := range l.Nodes(func(n *world.Node) bool { return !n.ControlPlane() }) {
		if !l.host(node).Files["/last"] {
			assert.Contains(l.t, planned(l.Sim, "maintain/node/"+node).Outcome.Detail, "has nowhere to go")
		}
	}
	l.edit(func(w *desired) { w.Maintenance = nil })
	l.rest()
}
