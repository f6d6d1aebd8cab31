package maintenance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// node is a machine that some manifest covers, that someone wants rebooted, or that is being worked on.
type node struct {
	*snapshot.Machine
	host *world.Host
	// Of the manifests that cover it, refused ones are due too, but have scripts that are not allowed.
	covering, due, refused []*intent.Work
	reasons                map[*intent.Work]string
	asked                  *state.RebootRequest
	work                   *state.Work
	failure                string
}

func (n *node) isDue() bool { return len(n.due) > 0 || n.asked != nil }

func (n *node) why() string {
	var reasons []string
	for _, task := range n.due {
		reasons = append(reasons, n.reasons[task]+" ("+task.Title()+")")
	}
	if n.asked != nil {
		reasons = append(reasons, "reboot "+n.asked.Describe())
	}
	return strings.Join(reasons, "; ")
}

// survey finds the nodes, in the order in which they go: the control plane's last but for our own.
func (t *stage) survey() {
	var down []string
	for _, m := range t.Machines {
		if m.Node == nil {
			continue
		}
		n := &node{Machine: m, work: t.Record.Works[m.Node.UID], asked: t.rebootAsked(m), reasons: map[*intent.Work]string{}}
		n.covering = slices.DeleteFunc(slices.Clone(t.tasks), func(task *intent.Work) bool { return !covers(task, m) })
		n.kubeletFirst()
		busy := n.work != nil || t.ClaimedFor(m, report.TopicMaintain)
		switch {
		case m.Class == snapshot.Unread:
			t.unread = cmp.Or(t.unread, new(t.Reading("the cloud")))
		case !busy && len(n.covering) == 0 && n.asked == nil:
		case m.Class == snapshot.Foreign && n.asked != nil:
			t.wants.Add(t.newRequest(n, nil, n.why()).Change().With(report.Cannot("the node belongs to %s", m.Owner)))
		case m.Class != snapshot.Static && !m.Live():
			delete(t.Record.Works, m.Node.UID)
		case busy || n.asked != nil || (m.Ready() && !m.Joining() && !m.Node.Deleting()):
			t.examine(n, busy)
			t.nodes = append(t.nodes, n)
		case !m.Joining():
			down = append(down, m.Name())
		}
	}
	if len(down) > 0 {
		t.wants.Note("maintenance passes over %s, NotReady or going: %s", report.Plural(len(down), "node"), report.Some(down))
	}
	rank := func(n *node) int {
		return slices.Index([]bool{n.work != nil, t.ClaimedFor(n.Machine, report.TopicMaintain), n.Name() != t.World.Self.Node && !n.ControlPlane(), n.Name() != t.World.Self.Node, true}, true)
	}
	slices.SortStableFunc(t.nodes, func(x, y *node) int { return rank(x) - rank(y) })
}

// kubeletFirst has a control node that is due for a new kubelet do nothing else in that drain. A reboot may not be safe where that is.
func (n *node) kubeletFirst() {
	for _, task := range n.covering {
		if task.Kubelet != nil && n.ControlPlane() && ((n.work == nil && task.Kubelet.Due(n.Machine)) || (n.work != nil && n.work.Tasks[task.Metadata.Name] != "")) {
			n.covering, n.asked = []*intent.Work{task}, nil
		}
	}
}

func covers(work *intent.Work, m *snapshot.Machine) bool {
	if work.Kubelet != nil {
		return work.Kubelet.Covers(m)
	}
	task := &work.Spec
	named := m.Pool != nil && m.Pool.Spec != nil && slices.Contains(task.NodeGroups, m.Pool.Name)
	return m.Class != snapshot.Foreign && (named || len(task.NodeGroups) == 0) && (m.Pool == nil || !m.Pool.ForNight) && task.NodeSelector.Matches(m.Node.Labels)
}

func (t *stage) rebootAsked(m *snapshot.Machine) *state.RebootRequest {
	for i, request := range t.World.Overrides.Reboot {
		if request.NodeUID == m.Node.UID && request.BootID == m.Node.BootID {
			return &t.World.Overrides.Reboot[i]
		}
	}
	return nil
}

// examine reads the machine, and works out what it is due for.
func (t *stage) examine(n *node, busy bool) {
	want := world.HostWant{Maintenance: true, Kubeadm: busy && n.ControlPlane() && t.Source.Cluster.Spec.Platform == spec.PlatformKubeadm}
	for _, task := range n.covering {
		if file := task.Spec.When.FileExists; file != "" {
			want.Files = append(want.Files, file)
		}
	}
	if n.work != nil {
		n.host = procedure.Watch(t.Snapshot, n.Machine, want, &n.work.Reboot)
	} else {
		n.host = t.Host(world.HostAsk{Host: n.HostRef(), HostWant: want, Awaited: busy})
	}
	if n.host == nil && !busy {
		t.unread = cmp.Or(t.unread, new(t.ReadingHost(n.Name())))
	}
	if !procedure.Seen(n.host) {
		return
	}
	for _, task := range n.covering {
		when := &task.Spec.When
		n.reasons[task] = t.trigger(n, when)
		if when.Revision != "" && n.host.Maintenance.Revisions[task.Metadata.Name] != state.Digest(when.Revision) {
			n.reasons[task] = "revision " + when.Revision + " has not run there"
		}
		if task.Kubelet != nil && task.Kubelet.Due(n.Machine) {
			n.reasons[task] = "it runs " + world.ReleaseOf(n.Node.Kubelet)
		}
		switch {
		case n.reasons[task] == "":
		case task.Kubelet == nil && task.Spec.HasScripts() && !t.World.Operator.Scripts:
			n.refused = append(n.refused, task)
		default:
			n.due = append(n.due, task)
		}
	}
}

// trigger says what of the machine itself makes it due, if anything does.
func (t *stage) trigger(n *node, when *spec.MaintenanceTrigger) string {
	facts := &n.host.Maintenance
	switch {
	case when.FileExists != "" && slices.Contains(facts.Files, when.FileExists):
		return when.FileExists + " exists"
	case when.UptimeOver != nil && t.Reached(t.ReadAt(n.host).Add(when.UptimeOver.Std()-facts.Uptime)):
		return "it has been up for more than " + when.UptimeOver.String()
	}
	return ""
}

// effectOf is a digest of what the manifest does to a machine, and targetOf one of all that can make it fail.
func effectOf(task *intent.Work) string {
	if task.Kubelet != nil {
		return state.Digest(fmt.Sprintf("%q", task.Kubelet.Step))
	}
	return state.Digest(fmt.Sprintf("%q %q %t", task.Spec.When.Revision, task.Spec.Run, task.Spec.Reboot))
}

func targetOf(tasks ...*intent.Work) string {
	var text string
	for _, task := range tasks {
		text += fmt.Sprintf("%s %q %q %q %s ", effectOf(task), task.Spec.When.FileExists, task.Spec.Prepare, task.Spec.Verify, task.Spec.Timeout)
	}
	return state.Digest(text)
}
