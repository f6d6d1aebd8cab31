package balancer

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/procedure"
)

// defaultSoak is for a move between nodes, of which no manifest speaks.
const defaultSoak = 10 * time.Minute

// never is the time of what has not happened.
var never time.Time

// unused keeps the old endpoint for every user of it that we can see and cannot move.
func (m *move) unused() *procedure.Gap {
	var users []string
	for _, client := range m.kubeadm.Clients {
		if slices.ContainsFunc(client.Servers, m.old) {
			users = append(users, client.Ref.String())
		}
	}
	for i := range m.Source.NodeGroups {
		group := &m.Source.NodeGroups[i]
		named := func(front state.Front) bool {
			return front.Address.Host != m.to.Address.Host && mentions(group.Spec.Template.UserData, front.Address.Host)
		}
		if slices.ContainsFunc(m.oldFronts(), named) {
			users = append(users, "the user data of NodeGroup "+group.Metadata.Name)
		}
	}
	var absent []string
	for _, node := range m.stragglers {
		// An old address that is the node's own is as absent as the node.
		if slices.ContainsFunc(m.oldFronts(), func(front state.Front) bool { return front.Balancer != "" || !node.At(front.Address.Host) }) {
			absent = append(absent, node.Name())
		}
	}
	switch {
	case len(users) > 0:
		return procedure.Block("the old endpoint stays while it is named by %s; put %s there", report.Some(users), m.to.Address).Then(m.restartSoak)
	case len(absent) > 0:
		return procedure.Block("the old endpoint stays for %s, which cannot be reached to be moved; bring that back, or delete the Node", report.Some(absent))
	}
	return nil
}

// restartSoak starts the soak afresh.
func (m *move) restartSoak() {
	if move := m.endpoint.Move; move != nil {
		move.Quiet = never
	}
}

// soakEnd is zero until the soak has begun.
func (m *move) soakEnd() time.Time {
	move := m.endpoint.Move
	if move == nil || move.Quiet.IsZero() {
		return never
	}
	soak := m.pace().Soak
	if m.balancer != nil && m.balancer.Spec.DNS != nil {
		soak = max(soak, m.balancer.Spec.DNS.TTL)
	}
	return move.Quiet.Add(soak.Std())
}

// soak keeps the old endpoint a while for the users that we cannot see.
func (m *move) soak() *procedure.Gap {
	end := m.soakEnd()
	switch {
	case len(m.oldFronts()) == 0:
		return nil
	case end.IsZero():
		return procedure.Hold(report.Do("start the soak")).Then(func() { m.endpoint.Move.Quiet = m.Now })
	case m.Reached(end):
		return nil
	}
	return procedure.Hold(report.Await(report.Timer, "the soak, during which kubeconfigs and join settings kept elsewhere must get "+m.to.Address.String(),
		end, "the old endpoint is let go"))
}
