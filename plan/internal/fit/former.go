package fit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// former holds the keys of the labels and taints that a group's earlier templates gave its nodes.
type former struct{ labels, taints []string }

func formerOf(s *snapshot.Snapshot, pool *snapshot.Pool) (f former) {
	owned := s.World.Record.Owned[s.Entry(pool).Key()]
	if owned == nil {
		return f
	}
	f.labels = slices.Clone(owned.Parts.Labels)
	taints := slices.Clone(owned.Parts.Taints)
	for _, build := range []*state.Build{owned.Good, owned.Applied} {
		if build == nil {
			continue
		}
		var labels map[string]string
		if json.Unmarshal([]byte(build.Fields["labels"]), &labels) == nil {
			f.labels = slices.AppendSeq(f.labels, maps.Keys(labels))
		}
		taints = append(taints, strings.Split(build.Fields["taints"], ", ")...)
	}
	for _, text := range taints {
		if end := strings.IndexAny(text, "=:"); end > 0 {
			f.taints = append(f.taints, text[:end])
		}
	}
	return f
}

func (f former) retemplate(node *world.Node, template *spec.Template) {
	for _, key := range f.labels {
		delete(node.Labels, key)
	}
	maps.Copy(node.Labels, template.Labels)
	node.Taints = slices.DeleteFunc(node.Taints, func(t world.Taint) bool { return slices.Contains(f.taints, t.Key) })
	for _, taint := range template.Taints {
		node.Taints = append(node.Taints, world.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
	}
}
