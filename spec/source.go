// Package spec reads nodetide's manifests into typed, defaulted and
// cross-checked values, and writes them back in one canonical form.
//
// The struct tags of the manifest types drive the loader, and together with the
// field comments they generate the JSON Schemas and the field reference:
//
//	required  the field must be given
//	default   its value when omitted
//	min, max  bounds of a number or duration, or of the length of a list or text
//	format    the form of a text, or of each text in a list or map
//	keys      the form of a map's keys
//	never     "never" is read as omitted
//	for       the variants of the manifest that have the field
package spec

// APIVersion is the apiVersion of every manifest.
const APIVersion = apiGroup + "/v1alpha1"

const apiGroup = "nodetide.dev"

// A Kind names a type of manifest.
type Kind string

// The kinds, in canonical order.
const (
	KindCluster        Kind = "Cluster"
	KindNodeGroup      Kind = "NodeGroup"
	KindNodeLifecycle  Kind = "NodeLifecycle"
	KindMaintenance    Kind = "Maintenance"
	KindHealthGate     Kind = "HealthGate"
	KindTurndown       Kind = "Turndown"
	KindLoadBalancer   Kind = "LoadBalancer"
	KindLatencyProfile Kind = "LatencyProfile"
)

func (Kind) values() []string {
	return texts(KindCluster, KindNodeGroup, KindNodeLifecycle, KindMaintenance, KindHealthGate, KindTurndown, KindLoadBalancer, KindLatencyProfile)
}

// A Source is the manifests of one cluster, fully defaulted, with each list sorted by name.
type Source struct {
	Cluster        Cluster
	NodeGroups     []NodeGroup
	NodeLifecycles []NodeLifecycle
	Turndowns      []Turndown
	LoadBalancers  []LoadBalancer
	LatencyProfile *LatencyProfile
	Maintenances   []Maintenance
	HealthGates    []HealthGate
	// Skipped counts the documents of other tools.
	Skipped int
	// Warnings are about what is valid but probably not meant.
	Warnings Diagnostics
	// Bundles holds the files of playbooks by their paths, once LoadBundles has read them.
	Bundles map[string]*Bundle
	// Revision is left for whoever fetched the files to fill in.
	Revision string

	placeholders int
}

// A Document is a pointer to a manifest of any kind.
type Document interface {
	header() *Header
}

// Documents returns the manifests in canonical order: by kind, then by name.
// With encoding/json each marshals to the same data that Render writes.
func (s *Source) Documents() []Document {
	documents := []Document{&s.Cluster}
	for i := range s.NodeGroups {
		documents = append(documents, &s.NodeGroups[i])
	}
	for i := range s.NodeLifecycles {
		documents = append(documents, &s.NodeLifecycles[i])
	}
	for i := range s.Maintenances {
		documents = append(documents, &s.Maintenances[i])
	}
	for i := range s.HealthGates {
		documents = append(documents, &s.HealthGates[i])
	}
	for i := range s.Turndowns {
		documents = append(documents, &s.Turndowns[i])
	}
	for i := range s.LoadBalancers {
		documents = append(documents, &s.LoadBalancers[i])
	}
	if s.LatencyProfile != nil {
		documents = append(documents, s.LatencyProfile)
	}
	return documents
}

// Header is what every manifest begins with.
type Header struct {
	// The version of the manifest format.
	APIVersion string `json:"apiVersion" required:"true"`
	// The type of the manifest.
	Kind Kind `json:"kind" required:"true"`
	// What identifies the manifest.
	Metadata Metadata `json:"metadata" required:"true"`
}

func (h *Header) header() *Header { return h }

// Metadata identifies a manifest.
type Metadata struct {
	// The name, unique among the manifests of its kind.
	Name string `json:"name" required:"true" format:"name"`
	// Lay this manifest over the included one of its kind and name, rather than replace it. Loading resolves it away.
	Merge bool `json:"merge,omitzero"`
	// Labels for people and other tools; nodetide does not act on them.
	Labels map[string]string `json:"labels,omitzero" keys:"labelKey" format:"labelValue"`
	// Notes for people and other tools; nodetide does not act on them.
	Annotations map[string]string `json:"annotations,omitzero" keys:"labelKey"`
}

// An enumeration is a text type with a fixed set of values.
type enumeration interface {
	values() []string
}

func texts[T ~string](values ...T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}
