// Package k8stext reads what Kubernetes' components write, whether that comes through the API or from a machine.
package k8stext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/nodetide/nodetide/internal/model/world"
)

// DeprecatedMetric has a series for each deprecated API that a server has been asked for.
const DeprecatedMetric = "apiserver_requested_deprecated_apis"

// DeprecatedAPIs takes the lines of that metric.
func DeprecatedAPIs(lines []string) (apis []world.DeprecatedAPI, err error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(strings.Join(lines, "\n") + "\n"))
	for _, series := range families[DeprecatedMetric].GetMetric() {
		labels := map[string]string{}
		for _, pair := range series.GetLabel() {
			labels[pair.GetName()] = pair.GetValue()
		}
		apis = append(apis, world.DeprecatedAPI{Name: APIName(labels["group"], labels["version"], labels["resource"]), RemovedIn: world.MinorOf(labels["removed_release"])})
	}
	return apis, err
}

// APIName is the name by which kubectl knows one version of a resource.
func APIName(group, version, resource string) string {
	return strings.TrimSuffix(resource+"."+version+"."+group, ".")
}

// KubeletSettings takes a KubeletConfiguration. It leaves out the zeros with which kubeadm fills what is not set.
func KubeletSettings(text string) (world.KubeletSettings, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	settings := world.KubeletSettings{}
	var walk func(path string, node *yaml.Node)
	walk = func(path string, node *yaml.Node) {
		if node.Kind == yaml.ScalarNode && !slices.Contains([]string{"", "0", "0s", "null"}, node.Value) {
			settings[strings.TrimPrefix(path, ".")] = node.Value
		}
		for i, child := range node.Content {
			switch {
			case node.Kind == yaml.DocumentNode:
				walk(path, child)
			case node.Kind == yaml.SequenceNode:
				walk(fmt.Sprint(path, ".", i), child)
			case i%2 == 1:
				walk(path+"."+node.Content[i-1].Value, child)
			}
		}
	}
	walk("", &document)
	return settings, nil
}
