package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
)

const (
	mending, wary = "joinTimeout: 4m, repair: {notReadyFor: 2m, maxUnhealthy: 100%}, ", "joinTimeout: 4m, repair: {notReadyFor: 2m}, "
	// breaksPods is an image whose nodes are Ready, and on which the shop's cart never is.
	breaksPods = "ami-0000000000000ca27"
)

var gateNLB = apiNLB.with(func(m *nlbManifest) { m.address = "nlb.example" })

// desired is one commit.
type desired struct {
	Source
	nlbs    []nlbManifest
	profile string
	// systemDisk is the size of the disks of a managed group of ours. There is none if it is 0.
	systemDisk int
}

func (w *desired) source() Source {
	source := withProfile(w.Source, w.profile)
	source.More += nlbSource(w.nlbs...).More
	if w.systemDisk > 0 {
		source.More += document("NodeGroup", "system", fmt.Sprintf("provider: eksManaged, size: {min: 2, max: 4}, subnets: [%s], "+
			"template: {nodeRole: '%s', instanceTypes: [m5.large], labels: {group: system}, volumes: [{sizeGiB: %d}]}", awssim.Subnet("a"), nodeRole, w.systemDisk))
	}
	return source
}

// endpoint is zero where it is left on a node.
func (w *desired) endpoint() world.Address {
	for _, b := range w.Balancers {
		if b.API != 0 {
			return at(b.Address, b.API)
		}
	}
	if slices.Contains(w.nlbs, gateNLB) {
		return at(gateNLB.address, 6443)
	}
	return world.Address{}
}

func (w *desired) setWindows(on bool) {
	w.Disruption, w.Closed = "drainTimeout: 5m", nil
	if !on {
		return
	}
	w.Disruption += ", allow: [{days: [Mon, Tue, Wed, Thu, Fri], from: '08:00', to: '18:00'}]"
	closed := monday
	for day := range 7*lifeWeeks + 2 {
		if midnight := monday.AddDate(0, 0, day); day%7 < 5 {
			w.Closed, closed = append(w.Closed, invariant.Interval{From: closed, To: midnight.Add(opens)}), midnight.Add(closes)
		}
	}
}

func (l *life) latest() *desired { return &l.commits[len(l.commits)-1] }

func (l *life) commit(w desired) {
	l.Commit(w.source())
	l.commits, l.inGit = append(l.commits, w), l.Sim.commits
}

func (l *life) edit(change func(*desired)) {
	w := *l.latest()
	w.Owned = slices.Clone(w.Owned)
	change(&w)
	l.commit(w)
}

// changes are the commits that this kind of cluster has a use for.
func (l *life) changes() []event {
	commit := func(name string, change func(*desired)) event {
		return event{name, func() bool { l.edit(change); return true }}
	}
	changes := []event{commit("a commit of balancers", l.newBalancers), commit("a commit of a profile", l.newProfile), {"a revert", l.revert}}
	if l.inPlace {
		changes = append(changes, l.maintenanceChanges()...)
	}
	if !l.cloud {
		return changes
	}
	if !l.kubeadm {
		managed := commit("a commit of a managed group's template", func(w *desired) { w.systemDisk += 10 })
		changes = append(changes, managed, managed)
	}
	return append(changes,
		commit("a commit of an image that breaks pods", func(w *desired) { w.Owned[0].Image = breaksPods }),
		commit("a commit of policy", l.newPolicy), commit("a commit of a size", l.newSize), commit("a commit of a night", l.newNight),
		commit("a Turndown renamed, split or merged", l.regroup),
		commit("a commit of an image", func(w *desired) { w.Owned[0].Image = pick(l, imageA, imageB, imageC) }),
		commit("a commit of a bad image", l.badImage),
	)
}

func (l *life) revert() bool {
	if len(l.commits) < 2 {
		return false
	}
	l.commit(l.commits[len(l.commits)-2])
	return true
}

func (l *life) newPolicy(w *desired) {
	if !l.cloud {
		return
	}
	w.Budget, w.Groups = pick(l, "1", "2", "34%"), l.manifestsOfGroups(l.oneIn(2))
	w.Lifecycle = pick(l, "", mending, wary) + pick(l, "", "expireAfter: 20d, ", "expireAfter: 20d, ") + pick(l, "", "", "emptyAfter: 2m, ") + pick(l, "", "onNodeDelete: terminate")
	w.setWindows(l.oneIn(2))
}

// manifestsOfGroups has at least those that balancers may name.
func (l *life) manifestsOfGroups(all bool) (groups []Group) {
	for _, name := range l.groups {
		if all || name == "workers" {
			groups = append(groups, Group{Name: name, Budget: pick(l, "", "1"), Surge: pick(l, "1", "2", "50%"), Shortfall: pick(l, 0, 0, 1)})
		}
	}
	if l.kubeadm {
		groups = append(groups, Group{Name: "control", Etcd: true})
	}
	return groups
}

func (l *life) newSize(w *desired) {
	g := &w.Owned[0]
	g.Desired = new(1 + l.dice.IntN(4))
	g.Min, g.Max = pick(l, 1, *g.Desired), *g.Desired+pick(l, 0, 3)
}

func (l *life) badImage(w *desired) { w.Owned[0].Image = pick(l, NeverRegisters, NeverReady) }

// newNight adds a short one to those of every week.
func (l *life) newNight(w *desired) {
	from := l.now.Truncate(time.Second).Add(pick(l, 0, time.Minute, 5*time.Minute))
	w.Turndowns = l.turndown(Night{from, from.Add(pick(l, time.Minute, 5*time.Minute, 15*time.Minute))})
}

// regroup shares the same nights out anew, under names that may or may not be in use.
func (l *life) regroup(w *desired) {
	if len(w.Turndowns) == 0 {
		return
	}
	one, other := w.Turndowns[0], w.Turndowns[0]
	names := pick(l, []string{"nights", "evenings"}, []string{"evenings", "nights"}, []string{"dusk", "nights"})
	one.Name, one.Groups, other.Name = names[0], nil, names[1]
	w.Turndowns = []Turndown{one}
	if l.oneIn(2) && slices.ContainsFunc(w.Groups, func(g Group) bool { return g.Name == "workers" }) {
		one.Groups, other.Groups = []string{"workers"}, []string{w.Owned[0].Name}
		w.Turndowns = []Turndown{one, other}
	}
}

func (l *life) turndown(extra ...Night) []Turndown {
	t := Turndown{Name: "nights", Sleep: l.schedule, Nights: extra}
	for _, night := range extra {
		t.Sleep += fmt.Sprintf(", {start: '%s', end: '%s'}", night.From.Format(time.RFC3339), night.To.Format(time.RFC3339))
	}
	for n := range lifeWeeks + 1 {
		t.Nights = append(t.Nights, Night{l.weekly.From.AddDate(0, 0, 7*n), l.weekly.To.AddDate(0, 0, 7*n)})
	}
	return []Turndown{t}
}

// newBalancers has up to two on nginx, which share machines and names but no port, and up to two NLBs. One may front the API.
func (l *life) newBalancers(w *desired) {
	const nobody, nlb = -1, 2
	names, holder := pick(l, []string{"front", "gate"}, []string{"gate", "front"}), nobody
	if l.kubeadm {
		holder = pick(l, nobody, 0, 0, 1, nlb)
	}
	w.Balancers, w.nlbs = nil, nil
	for i, name := range names[:pick(l, 0, 1, 1, 2)] {
		b := Balancer{Name: name, Address: pick(l, apiName, newName, otherName), Batch: "2", Delete: pick(l, true, true, false)}
		b.Hosts = pick(l, l.Hosts.Records[b.Address], l.Hosts.Records[b.Address], []string{edge1, edge2})
		if i == holder {
			b.API = pick(l, 6443, 6443, 8443)
		}
		if b.API == 0 || l.oneIn(2) {
			b.Roles = []string{[]string{webRole, "{name: dns, protocol: udp, port: 53, nodeGroups: [workers]}"}[i]}
		}
		w.Balancers = append(w.Balancers, b)
	}
	if l.cloud && holder == nlb {
		w.nlbs = append(w.nlbs, gateNLB)
	}
	if l.cloud && l.oneIn(3) {
		w.nlbs = append(w.nlbs, shop)
	}
}

func (l *life) newProfile(w *desired) {
	if l.kubeadm {
		w.profile = pick(l, unset, usual, medium, medium, low, brisk)
	}
}

// spoil waits for the last good commit to be in force: one that is buried before it is fetched binds nobody.
func (l *life) spoil(how func()) func() bool {
	return func() bool {
		if l.Plan().Revision.ID != strconv.Itoa(l.inGit) {
			return false
		}
		how()
		if l.oneIn(2) {
			l.crash()
		}
		return true
	}
}

func (l *life) commitBroken() {
	l.Note("a broken commit")
	l.CommitBroken(Source{Lifecycle: "expireAftr: 1d"})
}

func (l *life) loseGit() {
	l.Note("a Git outage")
	l.GitOutage()
}

// exemptRollback tells the checker of the nodes that a rollback replaces, since that waits for no window.
func (l *life) exemptRollback(change *report.Change) {
	if node := change.Object.Name; change.Why == "launched from a template that failed" && !slices.Contains(l.judge.limits.Urgent, node) {
		l.limit(func(limits *invariant.Limits) { limits.Urgent = append(slices.Clip(limits.Urgent), node) })
	}
}
