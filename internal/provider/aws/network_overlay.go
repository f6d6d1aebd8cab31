package aws

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
)

// networkEdit makes facts show a write of ours. It changes nothing in facts that show it already, and replaces maps of tags rather than editing them.
type networkEdit func(*awsworld.Network)

type networkWrite struct {
	at   time.Time
	edit networkEdit
}

// networkLog holds our writes, oldest first. Later ones build on earlier ones, so it is only ever cut from the front.
type networkLog []networkWrite

// unshown returns the writes from the first that a reading lags behind.
func (log networkLog) unshown(r reading) networkLog {
	for len(log) > 0 {
		shown := r.Network.Read.Known() && r.Network.NamesRead.Known() && reflect.DeepEqual(log[:1].layOver(r.Network), r.Network)
		if !shown && r.ReadAt.Sub(log[0].at) < maxLag {
			break
		}
		log = log[1:]
	}
	return log
}

func (log networkLog) layOver(n awsworld.Network) awsworld.Network {
	if len(log) > 0 {
		n = cloneNetwork(n)
	}
	for _, write := range log {
		write.edit(&n)
	}
	return n
}

func cloneNetwork(n awsworld.Network) awsworld.Network {
	n.Balancers, n.Firewalls, n.Names = cloneValues(n.Balancers), cloneValues(n.Firewalls), cloneValues(n.Names)
	for _, f := range n.Firewalls {
		f.Rules = slices.Clone(f.Rules)
	}
	for _, b := range n.Balancers {
		b.Listeners, b.TargetGroups = cloneItems(b.Listeners), cloneItems(b.TargetGroups)
		if b.NLB != nil {
			b.NLB = new(*b.NLB)
		}
		for _, g := range b.TargetGroups {
			g.Members = slices.Clone(g.Members)
		}
	}
	return n
}

func cloneValues[K comparable, V any](m map[K]*V) map[K]*V {
	m = maps.Clone(m)
	for key, value := range m {
		m[key] = new(*value)
	}
	return m
}

func cloneItems[T any](items []*T) []*T {
	items = slices.Clone(items)
	for n, item := range items {
		items[n] = new(*item)
	}
	return items
}

func editBalancer(part awsop.Part, edit func(*awsworld.Balancer)) networkEdit {
	return func(n *awsworld.Network) {
		if b := n.Balancers[part.Balancer]; b != nil {
			edit(b)
		}
	}
}

func editNLB(part awsop.Part, edit func(*awsworld.NLB)) networkEdit {
	return editBalancer(part, func(b *awsworld.Balancer) {
		if b.NLB != nil && b.NLB.ID == part.ID {
			edit(b.NLB)
		}
	})
}

func editListener(part awsop.Part, edit func(*awsworld.Listener)) networkEdit {
	return editBalancer(part, func(b *awsworld.Balancer) {
		for _, l := range b.Listeners {
			if l.ID == part.ID {
				edit(l)
			}
		}
	})
}

func editTargetGroup(id string, edit func(*awsworld.TargetGroup)) networkEdit {
	return func(n *awsworld.Network) {
		for _, b := range n.Balancers {
			if g := b.TargetGroup(id); g != nil {
				edit(g)
			}
		}
	}
}

func editMembers(group string, members []awsworld.Member, registered bool) networkEdit {
	return editTargetGroup(group, func(g *awsworld.TargetGroup) {
		for _, member := range members {
			switch at := slices.IndexFunc(g.Members, func(m awsworld.Member) bool { return m.ID == member.ID && m.Port == member.Port }); {
			case at < 0 && registered:
				member.Health = awsworld.Initial
				g.Members = append(g.Members, member)
			case at < 0:
			case !registered:
				g.Members[at].Health = awsworld.Draining
			case g.Members[at].Health == awsworld.Draining:
				g.Members[at].Health = awsworld.Initial
			}
		}
	})
}

func removePart(part awsop.Part) networkEdit {
	return func(n *awsworld.Network) {
		b := n.Balancers[part.Balancer]
		switch {
		case b == nil:
		case b.NLB != nil && b.NLB.ID == part.ID:
			b.NLB, b.Listeners, b.Lingering = nil, nil, true
		case b.Firewall == part.ID:
			b.Firewall, b.Lingering = "", false
			delete(n.Firewalls, part.ID)
		default:
			b.Listeners = slices.DeleteFunc(b.Listeners, func(l *awsworld.Listener) bool { return l.ID == part.ID })
			b.TargetGroups = slices.DeleteFunc(b.TargetGroups, func(g *awsworld.TargetGroup) bool { return g.ID == part.ID })
		}
	}
}

func retag(id string, edit op.MapEdit) networkEdit {
	return func(n *awsworld.Network) {
		var parts []*awsworld.Part
		if f := n.Firewalls[id]; f != nil {
			parts = append(parts, &f.Part)
		}
		for _, b := range n.Balancers {
			parts = append(parts, partsOfBalancer(b)...)
		}
		for _, part := range parts {
			if part.ID == id {
				part.Tags = edit.Apply(part.Tags)
			}
		}
	}
}
