package aws

import (
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2"
)

// table is a TOML table. The manifest may set any of Bottlerocket's settings, so it has no fixed form.
type table = map[string]any

// bottlerocket lays our settings over the manifest's TOML, so that the template's own fields win.
func (b bootstrap) bottlerocket() ([]byte, error) {
	document := table{}
	if err := toml.Unmarshal([]byte(b.UserData), &document); err != nil {
		// The parser's own message quotes the text.
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			return nil, fmt.Errorf("template.userData is not valid TOML at its line %d, column %d", line, column)
		}
		return nil, errors.New("template.userData is not valid TOML")
	}
	if settings := b.kubernetesSettings(); len(settings) > 0 {
		merge(document, table{"settings": table{"kubernetes": settings}})
	}
	if b.warm {
		merge(document, table{"settings": table{"autoscaling": table{"should-wait": true}}})
	}
	data, err := toml.Marshal(document)
	if err != nil {
		return nil, errors.New("template.userData cannot be written back as TOML")
	}
	return data, nil
}

func (b bootstrap) kubernetesSettings() table {
	k := b.Kubelet
	settings := tableOf(withoutEmpty(map[string]string{
		"cluster-name": b.cluster.Name, "api-server": b.cluster.Endpoint, "cluster-certificate": b.cluster.Certificate,
	}))
	if k.MaxPods > 0 {
		settings["max-pods"] = k.MaxPods
	}
	taints := map[string][]string{}
	for _, t := range b.Taints {
		taints[t.Key] = append(taints[t.Key], t.Value+":"+string(t.Effect))
	}
	for name, entries := range map[string]table{
		"node-labels": tableOf(b.Labels), "node-taints": tableOf(taints),
		"kube-reserved": tableOf(reservedOf(k.KubeReserved)), "system-reserved": tableOf(reservedOf(k.SystemReserved)),
		"eviction-hard": tableOf(thresholdsOf(k.EvictionHard)), "eviction-soft": tableOf(thresholdsOf(k.EvictionSoft)),
		"eviction-soft-grace-period": tableOf(gracePeriodsOf(k)),
	} {
		if len(entries) > 0 {
			settings[name] = entries
		}
	}
	return settings
}

func tableOf[V any](m map[string]V) table {
	t := table{}
	for key, value := range m {
		t[key] = value
	}
	return t
}

func merge(into, from table) {
	for key, value := range from {
		old, wasTable := into[key].(table)
		if inner, isTable := value.(table); isTable && wasTable {
			merge(old, inner)
		} else {
			into[key] = value
		}
	}
}
