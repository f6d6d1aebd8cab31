package snapshot

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

// returnTime is how long a node that is Ready again still counts against the others, which may be about to return too.
const returnTime = 2 * time.Minute

// usualSilence is the share of nodes that may be NotReady where no repair policy says.
var usualSilence = spec.Amount{Value: 20, Percent: true}

// headcount counts the nodes of one scope that have joined and are not being ended.
type headcount struct {
	nodes, notReady int
	// returned holds when each of those that came back just now stops counting.
	returned []time.Time
}

type silence struct {
	cluster  headcount
	pools    map[*Pool]*headcount
	policies map[*spec.NodeLifecycle]*headcount
}

// Silence returns why a machine stays while so many nodes are NotReady that the fault is unlikely to be theirs, or nil.
func (s *Snapshot) Silence(m *Machine) *report.Outcome {
	counts := s.countSilence()
	if counts.cluster.notReady == 0 {
		return nil
	}
	own, limit, setting := counts.pools[m.Pool], usualSilence, usualSilence.String()+" of its group"
	if m.Policy != nil && m.Policy.Spec.Repair != nil {
		limit = m.Policy.Spec.Repair.MaxUnhealthy
		own, setting = counts.policies[m.Policy], "repair.maxUnhealthy "+limit.String()
	}
	if own != nil {
		if wait := s.tooSilent(m, own, limit.Of(own.nodes), setting); wait != nil {
			return wait
		}
	}
	all := &counts.cluster
	return s.tooSilent(m, all, max(limit.Of(all.nodes), usualSilence.Of(all.nodes)), "the cluster can explain")
}

func (s *Snapshot) tooSilent(m *Machine, count *headcount, allowed int, setting string) *report.Outcome {
	switch {
	case count.notReady > allowed:
		return new(report.Block("%d of %d nodes are NotReady, more than %s; look for a common cause", count.notReady, count.nodes, setting))
	case !m.Ready() && count.notReady+len(count.returned) > allowed && len(count.returned) > 0:
		return new(report.Await(report.Progress, "the node to come back like the others", slices.MinFunc(count.returned, time.Time.Compare), "it is judged by itself"))
	}
	return nil
}

func (s *Snapshot) countSilence() *silence {
	if s.silence != nil {
		return s.silence
	}
	counts := &silence{pools: map[*Pool]*headcount{}, policies: map[*spec.NodeLifecycle]*headcount{}}
	for _, m := range s.Machines {
		if !s.heardFrom(m) {
			continue
		}
		if counts.pools[m.Pool] == nil {
			counts.pools[m.Pool] = &headcount{}
		}
		if counts.policies[m.Policy] == nil {
			counts.policies[m.Policy] = &headcount{}
		}
		settled := m.Node.ReadySince.Add(returnTime)
		returned := settled.After(s.Now) && m.Node.ReadySince.After(m.Node.CreatedAt.Add(defaultJoinTimeout))
		for _, count := range [...]*headcount{&counts.cluster, counts.pools[m.Pool], counts.policies[m.Policy]} {
			count.nodes++
			if !m.Ready() {
				count.notReady++
			} else if returned {
				count.returned = append(count.returned, settled)
			}
		}
	}
	s.silence = counts
	return counts
}

// heardFrom reports whether a machine has been Ready, and is not known to be ending.
func (s *Snapshot) heardFrom(m *Machine) bool {
	if m.Node == nil || m.Virtual || m.Owner == WarmPool || m.Class == Orphaned || m.Node.NeverReady() || m.Remover() != "" {
		return false
	}
	if s.WorkedOn(m) {
		// Its silence is our own doing, or that of the person who asked for it.
		return false
	}
	if m.Class != Member {
		return true
	}
	claim := s.Record.Retirements[m.Instance.ID]
	// A Ready one counts until it has gone, or our own decision to end it would tip the count and be undone.
	return m.Live() && (m.Ready() || ((claim == nil || claim.Ending == nil) && !s.FailedToJoin(m)))
}

// FailedToJoin reports whether a machine has never been seen to work, so that its silence says nothing of the others.
func (s *Snapshot) FailedToJoin(m *Machine) bool {
	return m.Class == Member && m.NeverJoined(m.Pool.JoinTimeout())
}
