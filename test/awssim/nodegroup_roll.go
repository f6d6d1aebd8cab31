package awssim

import (
	"slices"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// roll is the progress of a version update.
type roll struct {
	image nodeImage
	force bool
	// from and to are versions of EKS's template. They are zero until it has begun.
	from, to int
	// surge is how much of the group's desired and maximum size is still borrowed.
	surge           int
	pausedRebalance bool
	// draining is the batch in hand. The deadline is for that or, without one, for new nodes.
	draining []string
	deadline time.Time
}

func (n *nodeGroup) maxUnavailable(desired int) int {
	if percent := n.updateConfig.MaxUnavailablePercentage; percent != nil {
		return max(1, desired*int(*percent)/100)
	}
	return int(*n.updateConfig.MaxUnavailable)
}

func (s *Sim) outdated(g *group, u *update) []*instance {
	return where(s.counted(g), func(i *instance) bool { return i.TemplateVersion != u.to })
}

func (st *state) stillDraining(u *update) []string {
	return where(u.draining, func(id string) bool { i := st.instance(id); return i != nil && i.counts() })
}

// beginRoll points the group at a new version of EKS's template, and surges.
func (s *Sim) beginRoll(n *nodeGroup, g *group, u *update, current launchChoice) {
	t := current.template
	u.from, u.to = current.version, current.version
	if !u.image.same(n.image) {
		t.versions = append(t.versions, templateVersion{data: u.image.data, created: s.now})
		u.to = len(t.versions)
	}
	g.pointAt(t, u.to)
	if n.updateConfig.UpdateStrategy != ekstypes.NodegroupUpdateStrategiesMinimal {
		u.surge = min(max(2*len(g.zones), n.maxUnavailable(g.desired)), capacity(s.outdated(g, u)))
	}
	g.max, g.desired = g.max+u.surge, g.desired+u.surge
	u.pausedRebalance = !g.isSuspended("AZRebalance")
	if u.pausedRebalance {
		g.suspended = append(g.suspended, "AZRebalance")
	}
	u.deadline = s.now.Add(s.config.JoinTimeout)
}

// continueRoll drains and ends a batch of old nodes whenever all the new ones are Ready.
func (s *Sim) continueRoll(n *nodeGroup, g *group, u *update, told answers) {
	if len(u.draining) > 0 {
		s.continueBatch(n, g, u, told)
		return
	}
	old := s.outdated(g, u)
	switch waiting := capacity(s.counted(g)) < g.desired || len(s.unready(g, u)) > 0; {
	case waiting && s.due(u.deadline):
		s.undoRoll(g, u)
		u.fail(ekstypes.ErrorCodeNodeCreationFailure, "Couldn't proceed with upgrade process as new nodes are not joining node group "+n.name, nil)
	case waiting:
	case len(old) == 0:
		s.endRoll(g, u)
		n.image, u.status = u.image, ekstypes.UpdateStatusSuccessful
	default:
		for _, i := range old {
			i.Cordoned = true
		}
		u.draining, u.deadline = instanceIDs(old[:min(len(old), n.maxUnavailable(g.desired-u.surge))]), s.now.Add(s.config.DrainTimeout)
	}
}

func (s *Sim) unready(g *group, u *update) []*instance {
	return where(s.counted(g), func(i *instance) bool {
		return i.TemplateVersion == u.to && (!i.ready() || i.launching())
	})
}

func (s *Sim) continueBatch(n *nodeGroup, g *group, u *update, told answers) {
	for _, id := range s.stillDraining(u) {
		if !u.force && !told.drained[id] {
			continue
		}
		i := s.instance(id)
		s.retire(g, i, EndNodeGroupUpdate)
		// The last old nodes get no replacement, which gives the surge back.
		u.giveBack(g, max(0, u.surge-capacity(s.outdated(g, u))))
	}
	u.draining = s.stillDraining(u)
	switch {
	case len(u.draining) == 0:
		u.deadline = s.now.Add(s.config.JoinTimeout)
	case s.due(u.deadline):
		s.undoRoll(g, u)
		u.fail(ekstypes.ErrorCodePodEvictionFailure, "Reached max retries while trying to evict pods from nodes in node group "+n.name, u.draining)
	}
}

func (r *roll) giveBack(g *group, amount int) {
	r.surge -= amount
	g.desired = max(g.min, g.desired-amount)
	g.max = max(g.desired, g.max-amount)
}

// undoRoll goes back to the template version and the size from before. Nodes already replaced stay so.
func (s *Sim) undoRoll(g *group, u *update) {
	if t := s.template(nil, &g.name); t != nil {
		g.pointAt(t, u.from)
	}
	for _, i := range s.unready(g, u) {
		s.retire(g, i, EndNodeGroupUpdate)
	}
	s.endRoll(g, u)
}

// endRoll gives back what is left of the surge, newest instance first.
func (s *Sim) endRoll(g *group, u *update) {
	u.giveBack(g, u.surge)
	for _, i := range slices.Backward(s.counted(g)) {
		i.Cordoned = false
		if i.TemplateVersion == u.to && capacity(s.counted(g))-i.Weight >= g.desired {
			s.retire(g, i, EndNodeGroupUpdate)
		}
	}
	if u.pausedRebalance {
		g.suspended = without(g.suspended, "AZRebalance")
	}
}

func instanceIDs(instances []*instance) (ids []string) {
	for _, i := range instances {
		ids = append(ids, i.ID)
	}
	return ids
}
