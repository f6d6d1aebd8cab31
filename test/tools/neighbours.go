package tools

import (
	"maps"
	"slices"
)

// The pinned versions of the programs that nodetide works beside.
const (
	ClusterAPIVersion          = "1.14.2"
	KarpenterVersion           = "1.14.1"
	sourceControllerVersion    = "1.9.0"
	kustomizeControllerVersion = "1.9.6"
	kedaVersion                = "2.21.0"
	openTofuVersion            = "1.11.5"
	awsProviderVersion         = "6.46.0"
)

var neighbours = []bundle{
	built("cluster-api", ClusterAPIVersion,
		map[Tool]string{ClusterAPI: "sigs.k8s.io/cluster-api/core", InMemoryProvider: "sigs.k8s.io/cluster-api/test/infrastructure/docker"},
		map[string][2]string{"core": {"sigs.k8s.io/cluster-api", "core/config"}, "provider": {"sigs.k8s.io/cluster-api/test", "infrastructure/docker/config"}}),
	built("karpenter", KarpenterVersion,
		map[Tool]string{Karpenter: "sigs.k8s.io/karpenter/kwok"},
		map[string][2]string{"crds": {"sigs.k8s.io/karpenter", "pkg/apis/crds"}, "kwok-crds": {"sigs.k8s.io/karpenter", "kwok/apis/crds"}}),
	built("source-controller", sourceControllerVersion,
		map[Tool]string{SourceController: "github.com/fluxcd/source-controller"},
		map[string][2]string{"crds": {"github.com/fluxcd/source-controller", "config/crd/bases"}}),
	built("kustomize-controller", kustomizeControllerVersion,
		map[Tool]string{KustomizeController: "github.com/fluxcd/kustomize-controller"},
		map[string][2]string{"crds": {"github.com/fluxcd/kustomize-controller", "config/crd/bases"}}),
	built("keda", kedaVersion,
		map[Tool]string{KEDA: "github.com/kedacore/keda/v2/cmd/operator"},
		map[string][2]string{"crds": {"github.com/kedacore/keda/v2", "config/crd/bases"}}),
	{
		name: "opentofu", version: openTofuVersion, tools: []Tool{OpenTofu},
		sources: []source{condaForge{"opentofu=" + openTofuVersion, "terraform-provider-aws=" + awsProviderVersion}},
		cure:    "OpenTofu and its AWS provider come from conda-forge: install micromamba, and run this again",
	},
}

// built is a bundle from the module of the same name under tools/.
func built(name, version string, packages map[Tool]string, files map[string][2]string) bundle {
	// Flux is timed at work that waits for nothing.
	module := goModule{folder: name, packages: packages, files: files, unoptimized: packages[SourceController]+packages[KustomizeController] == ""}
	return bundle{name: name, version: version, tools: slices.Sorted(maps.Keys(packages)), sources: []source{module}, cure: needGo}
}
