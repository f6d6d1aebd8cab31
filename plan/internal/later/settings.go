package later

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

// fields holds the values of one manifest by their paths.
type fields map[string]string

func changedSettings(before, after *spec.Source) (settings []report.Setting) {
	was, is := settingsOf(before), settingsOf(after)
	for _, object := range union(was, is, byName) {
		for _, name := range union(was[object], is[object], strings.Compare) {
			if was[object][name] != is[object][name] {
				settings = append(settings, report.Setting{Object: object, Field: report.Field{Name: name, Before: was[object][name], After: is[object][name]}})
			}
		}
	}
	return settings
}

func byName(x, y report.Object) int { return strings.Compare(x.String(), y.String()) }

func union[K comparable, V any](a, b map[K]V, order func(K, K) int) []K {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.SortFunc(keys, order)
	return slices.Compact(keys)
}

func objectOf(header spec.Header) report.Object {
	return report.Object{Kind: string(header.Kind), Name: header.Metadata.Name}
}

func settingsOf(source *spec.Source) map[report.Object]fields {
	all := map[report.Object]fields{objectOf(source.Cluster.Header): flatten("disruption", source.Cluster.Spec.Disruption)}
	for _, group := range source.NodeGroups {
		all[objectOf(group.Header)] = flatten("disruption", group.Spec.Disruption)
	}
	for _, turndown := range source.Turndowns {
		all[objectOf(turndown.Header)] = flatten("", turndown.Spec)
	}
	for _, policy := range source.NodeLifecycles {
		all[objectOf(policy.Header)] = flatten("", policy.Spec)
	}
	return all
}

func flatten[T any](path string, value T) fields {
	text, _ := json.Marshal(value) // Manifest values always marshal.
	found := fields{}
	found.add(path, text)
	return found
}

var asYAML = strings.NewReplacer(`":`, ": ", `"`, "", ",", ", ")

func (f fields) add(path string, text json.RawMessage) {
	var mapping map[string]json.RawMessage
	if json.Unmarshal(text, &mapping) != nil {
		f[path] = asYAML.Replace(string(text))
	}
	for name, inner := range mapping {
		f.add(strings.TrimPrefix(path+"."+name, "."), inner)
	}
}
