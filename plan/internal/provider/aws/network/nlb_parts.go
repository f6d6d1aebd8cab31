package network

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

func (b *Planner) owner() string { return world.OwnerValue(b.World.Cluster.UID) }

func (n *nlb) owns(part awsworld.Part) bool { return part.Tags[world.OwnerTag] == n.owner() }

func (n *nlb) ref(kind awsop.PartKind, part awsworld.Part) awsop.Part {
	return awsop.Part{Kind: kind, Balancer: n.name, Name: part.Name, ID: part.ID, Owner: n.owner()}
}

type livePart struct {
	awsworld.Part
	kind awsop.PartKind
}

func (n *nlb) parts() (parts []livePart) {
	if n.live.NLB != nil {
		parts = append(parts, livePart{n.live.NLB.Part, awsop.NLBPart})
	}
	if f := n.ownFirewall(); f != nil {
		parts = append(parts, livePart{f.Part, awsop.FirewallPart})
	}
	for _, l := range n.live.Listeners {
		parts = append(parts, livePart{l.Part, awsop.ListenerPart})
	}
	for _, g := range n.live.TargetGroups {
		parts = append(parts, livePart{g.Part, awsop.TargetGroupPart})
	}
	return parts
}

func (n *nlb) tags() map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, n.lb.Spec.NLB.Tags)
	tags[world.OwnerTag] = n.owner()
	return tags
}

// keepTags removes only the keys that an earlier manifest had.
func (n *nlb) keepTags() {
	want := n.lb.Spec.NLB.Tags
	keys := traffic.SortedSet(slices.AppendSeq(slices.Clone(n.lb.Cloud.Tags), maps.Keys(want)))
	var steps []procedure.Step
	for _, part := range n.parts() {
		if n.owns(part.Part) {
			steps = append(steps, func() *procedure.Gap { return n.tag(part, keys) })
		}
	}
	n.lb.Cloud.Tags = keys
	if !n.advance("tags", report.Update, "its tags differ", steps...) && !n.unsettled() {
		n.lb.Cloud.Tags = slices.Sorted(maps.Keys(want))
	}
}

func (n *nlb) tag(part livePart, keys []string) *procedure.Gap {
	edit := awsop.TagPart{Part: n.ref(part.kind, part.Part), Set: map[string]string{}}
	var fields []report.Field
	for _, key := range keys {
		have, present := part.Tags[key]
		switch want, wanted := n.lb.Spec.NLB.Tags[key]; {
		case wanted && (!present || have != want):
			edit.Set[key] = want
		case present && !wanted:
			edit.Remove = append(edit.Remove, key)
		}
		fields = report.Differ(fields, "tag "+key+" of "+edit.Label(), have, n.lb.Spec.NLB.Tags[key])
	}
	if len(edit.Set)+len(edit.Remove) == 0 {
		return nil
	}
	gap := write(edit)
	gap.Fields = fields
	return gap
}

// unsettled reports whether a write to one of its parts is in flight or in doubt.
func (n *nlb) unsettled() bool {
	for target := range n.World.Unsettled {
		if strings.HasPrefix(target, awsop.PartsTarget(n.name)) {
			return true
		}
	}
	return false
}
