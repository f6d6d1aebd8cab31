package aws

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// mend compares what we want of a map with what is there. It returns the edit, which removes only
// keys that were ours, and updates the list of those: a key joins it before it is written, and leaves once it is gone.
func mend(prefix string, ours *[]string, want, have map[string]string) (op.MapEdit, []report.Field) {
	edit, keys := op.MapEdit{}, slices.Collect(maps.Keys(want))
	for _, key := range *ours {
		if _, present := have[key]; present {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	*ours = slices.Compact(keys)
	var fields []report.Field
	for _, key := range *ours {
		value, wanted := want[key]
		current, present := have[key]
		switch {
		case !wanted:
			edit[key] = nil
		case !present || current != value:
			edit[key] = &value
		default:
			continue
		}
		fields = append(fields, report.Field{Name: prefix + key, Before: current, After: value})
	}
	return edit, fields
}

// tags adds every other tag that the group is to carry.
func (k *keeper) tags(tags map[string]string) map[string]string {
	cluster, group := k.ClusterName(), k.pool.Spec
	if group.ClusterAutoscaler {
		const prefix = "k8s.io/cluster-autoscaler/"
		tags[prefix+"enabled"], tags[prefix+cluster] = "true", "owned"
		for key, value := range group.Template.Labels {
			tags[prefix+"node-template/label/"+key] = value
		}
		for _, taint := range group.Template.Taints {
			// The autoscaler would take a start-up taint for permanent, and never grow the group from zero.
			if !slices.ContainsFunc(k.Source.NodeLifecycles, func(l spec.NodeLifecycle) bool { return l.Spec.Readiness.Lifts(taint.Key) }) {
				tags[prefix+"node-template/taint/"+taint.Key] = taint.Value + ":" + string(taint.Effect)
			}
		}
	}
	maps.Copy(tags, group.Tags)
	tags[world.OwnerTag] = k.owner
	return tags
}

// mendTags reports whether any differs.
func (k *keeper) mendTags(want, have map[string]string) bool {
	edit, fields := mend("tags.", &k.owned.Parts.Tags, want, have)
	k.inPlace(report.TopicTags, fields, awsop.TagGroup{Name: k.owned.Name, Owner: k.owner, Cluster: k.owned.Cluster, Tags: edit})
	return len(fields) > 0
}

// inPlace adds a change that replaces no node, if any field differs.
func (k *keeper) inPlace(topic report.Topic, fields []report.Field, ops ...op.Op) {
	if len(fields) == 0 {
		return
	}
	change := k.change(topic, report.Update, "applies in place, and replaces no node")
	change.Fields = fields
	for _, o := range ops {
		change = change.Do("update its "+string(topic), k.event("GroupUpdated", o.String()), o)
	}
	k.add(change)
}
