package aws

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/world"
)

// ownWrites are the writes of ours that readings have not shown yet.
type ownWrites struct {
	groups    map[string]groupLog
	processes map[processKey]switchLog
	targets   map[targetKey]switchLog
	marks     map[markKey]markWrite
	// completed holds, by instance, the hooks that we have completed. No read shows that while another holds it.
	completed map[string][]string
	// terminated outlasts the group's log, because EC2 may lag behind Auto Scaling.
	terminated map[string]time.Time
	// awaited is keyed by the target of each op.
	awaited map[string]awaited
	network networkLog
	names   map[awsworld.DNSName]nameChange
}

type processKey struct {
	group   string
	process world.Process
}

type targetKey struct {
	targetGroup, instance string
	port                  int
}

func (k targetKey) matches(t world.Target) bool { return t.Group == k.targetGroup && t.Port == k.port }

func newOwnWrites() ownWrites {
	return ownWrites{
		groups: map[string]groupLog{}, processes: map[processKey]switchLog{}, targets: map[targetKey]switchLog{}, marks: map[markKey]markWrite{},
		terminated: map[string]time.Time{}, completed: map[string][]string{}, awaited: map[string]awaited{}, names: map[awsworld.DNSName]nameChange{},
	}
}

// forgetShown drops the writes that a reading shows, and those that it is too late to wait for.
func (w *ownWrites) forgetShown(r reading) {
	w.network = w.network.unshown(r)
	maps.DeleteFunc(w.terminated, func(_ string, at time.Time) bool { return r.ReadAt.Sub(at) >= maxLag })
	maps.DeleteFunc(w.completed, func(id string, _ []string) bool {
		return r.Read.Known() && (r.Instances[id] == nil || !r.Instances[id].Hooked)
	})
	maps.DeleteFunc(w.marks, func(_ markKey, write markWrite) bool { return r.ReadAt.Sub(write.at) >= maxLag })
	maps.DeleteFunc(w.awaited, func(_ string, a awaited) bool { return r.ReadAt.Sub(a.at) >= maxLag || a.shownBy(r) })
	for name, log := range w.groups {
		if g := r.groups[name]; g != nil {
			log = log.unshown(g, r.ReadAt)
		}
		keep(w.groups, name, log.recent(r.ReadAt))
	}
	for key, log := range w.processes {
		if g := r.groups[key.group]; g != nil {
			log = log.unshown(slices.Contains(g.Suspended, key.process), r.ReadAt)
		}
		keep(w.processes, key, log.recent(r.ReadAt))
	}
	for key, log := range w.targets {
		readAt := cmp.Or(r.targetsAt[key.targetGroup], r.ReadAt)
		if targets, read := r.TargetsOf(key.instance); read {
			log = log.unshown(slices.Contains(targets, world.Target{Group: key.targetGroup, Port: key.port}), readAt)
		}
		keep(w.targets, key, log.recent(readAt))
	}
}

// layOver returns a reading as it will be once it shows our writes. It copies whatever it changes.
func (w *ownWrites) layOver(r reading) world.Cloud {
	facts, details := r.Cloud, r.Facts
	facts.Details = &details
	facts.Groups, facts.Instances, facts.Targets = slices.Clone(r.Groups), maps.Clone(r.Instances), maps.Clone(r.Targets)
	for n, shown := range facts.Groups {
		g := *shown
		g.Size = w.groups[g.Name].unshown(r.groups[g.Name], r.ReadAt).replay(g.Size)
		g.Suspended, g.Tags = w.suspended(g), w.marked(g)
		facts.Groups[n] = &g
	}
	for id := range w.terminated {
		if shown := facts.Instances[id]; shown != nil && !shown.Phase.Gone() {
			instance := *shown
			instance.Phase = world.Terminating
			facts.Instances[id] = &instance
		}
	}
	for id, hooks := range w.completed {
		if shown := facts.Instances[id]; shown != nil {
			instance := *shown
			instance.Completed = hooks
			facts.Instances[id] = &instance
		}
	}
	for key, log := range w.targets {
		if targets, read := facts.TargetsOf(key.instance); read {
			keep(facts.Targets, key.instance, withTarget(targets, key, log))
		}
	}
	for _, a := range w.awaited {
		a.layOverManaged(&facts)
		a.layOverControlPlane(&facts.ControlPlane)
	}
	details.Network = w.network.layOver(r.Network)
	details.Network.Names = withSync(details.Network.Names, w.names)
	return facts
}

func (w *ownWrites) suspended(g world.Group) []world.Process {
	suspended := slices.Clone(g.Suspended)
	for key, log := range w.processes {
		if key.group != g.Name {
			continue
		}
		suspended = slices.DeleteFunc(suspended, func(p world.Process) bool { return p == key.process })
		if log.latest() {
			suspended = append(suspended, key.process)
		}
	}
	return slices.Sorted(slices.Values(suspended))
}

func withTarget(targets []world.Target, key targetKey, log switchLog) []world.Target {
	targets = slices.Clone(targets)
	if n := slices.IndexFunc(targets, key.matches); n >= 0 {
		targets[n].Draining = !log.latest()
	} else if slices.ContainsFunc(log, func(write switchWrite) bool { return write.on }) {
		// One that we registered and deregistered again is draining, though no reading has shown it at all.
		targets = append(targets, world.Target{Group: key.targetGroup, Port: key.port, Draining: !log.latest()})
		sortTargets(targets)
	}
	return targets
}
