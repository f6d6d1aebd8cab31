package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/nodetide/nodetide/spec"
)

// Input is one file of other tools' manifests.
type Input struct {
	Name    string
	Content io.Reader
}

// Imported is a whole source, and what its reader must know.
type Imported struct {
	Source string `json:"source"`
	// Notes name each field that was not carried over, and each placeholder.
	Notes spec.Diagnostics `json:"notes"`
}

// A format is a kind of another tool.
type format struct {
	kind   string
	groups []string
	// convert is nil for a kind that only adds to another.
	convert func(*importer, *field) error
}

// formats is in the order of conversion: groups come before what refers to them.
func formats() []format {
	return []format{
		{"ClusterConfig", []string{"eksctl.io"}, (*importer).eksctl},
		{"InstanceGroup", []string{"instancemgr.keikoproj.io"}, (*importer).instanceGroup},
		{"RollingUpgrade", []string{upgradeManager}, (*importer).rollingUpgrade},
		{"NodePool", []string{"karpenter.sh"}, (*importer).nodePool},
		{"Provisioner", []string{"karpenter.sh"}, (*importer).provisioner},
		{"EC2NodeClass", []string{"karpenter.k8s.aws"}, nil},
		{"AWSNodeTemplate", []string{"karpenter.k8s.aws"}, nil},
		{"TurndownSchedule", []string{"kubecost.com", "kubecost.k8s.io"}, (*importer).turndownSchedule},
		{"InputManifest", []string{"claudie.io"}, (*importer).inputManifest},
		{"Node", []string{"config.openshift.io"}, (*importer).openShiftNode},
		{"DaemonSet", []string{"apps"}, (*importer).kured},
		{"Plan", []string{"upgrade.cattle.io"}, (*importer).upgradePlan},
	}
}

type importer struct {
	draft
	now time.Time
	// objects holds the manifests to convert, by kind.
	objects map[string][]*field
	cluster target
	// byCloudName holds the groups whose Auto Scaling group's name is known.
	byCloudName map[string]*manifest
	// byPool holds the static groups that balancers share.
	byPool map[string]*manifest
}

// Import converts other tools' manifests to a source that validates. If they describe several clusters, cluster picks one.
// The platform is for inputs that name none, and may be empty.
func Import(inputs []Input, cluster string, platform spec.Platform, now time.Time) (Imported, error) {
	im := &importer{
		now: now, draft: draft{taken: map[spec.Kind]names{}}, objects: map[string][]*field{},
		cluster: target{name: cluster, chosen: cluster != "", assumed: platform}, byCloudName: map[string]*manifest{}, byPool: map[string]*manifest{},
	}
	var documents []*field
	for _, input := range inputs {
		roots, err := spec.ParseFile(input.Name, input.Content)
		if err != nil {
			return Imported{}, err
		}
		for _, root := range slices.DeleteFunc(roots, func(root *yaml.Node) bool { return root.Tag == "!!null" }) {
			document, err := newField(input.Name, root, root, nil, "")
			if err != nil {
				return Imported{}, err
			}
			documents = append(documents, unpack(document)...)
		}
	}
	if err := im.convert(documents); err != nil {
		return Imported{}, err
	}
	var source string
	err := errNothing()
	if len(im.manifests) > 0 {
		im.describeCluster()
		source, err = im.settle()
	}
	if _, placed := errors.AsType[spec.Diagnostics](err); placed {
		return Imported{}, err
	}
	for _, document := range documents {
		im.notes = append(im.notes, document.leftovers()...)
	}
	slices.SortStableFunc(im.notes, func(a, b spec.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return Imported{Source: source, Notes: im.notes}, err
}

func errNothing() error {
	var kinds []string
	for _, f := range formats() {
		if f.convert != nil {
			kinds = append(kinds, f.kind+"."+f.groups[0])
		}
	}
	return fmt.Errorf("there is nothing to import; the kinds that can be are %s", strings.Join(kinds, ", "))
}

// unpack returns the manifests in a List or an array, or else the document itself.
func unpack(document *field) (manifests []*field) {
	list := document
	if strings.HasSuffix(document.get("kind").peek(), "List") && document.get("items") != nil {
		list = document.get("items")
	}
	if list.kind != yaml.SequenceNode {
		document.parent = nil
		document.title = strings.TrimSpace(document.get("kind").peek() + " " + document.get("metadata.name").peek())
		return []*field{document}
	}
	for _, item := range list.items() {
		manifests = append(manifests, unpack(item)...)
	}
	return manifests
}

func (im *importer) convert(documents []*field) error {
	for _, document := range documents {
		if err := im.admit(document); err != nil {
			return err
		}
	}
	for _, f := range formats() {
		for _, object := range im.objects[f.kind] {
			if f.convert == nil {
				if !object.get("spec").touched() {
					object.lose("no NodePool or Provisioner here takes anything from it")
				}
			} else if err := f.convert(im, object); err != nil {
				return err
			}
		}
	}
	return nil
}

func (im *importer) admit(object *field) error {
	kind, name := object.get("kind").take(), object.get("metadata.name").take()
	group, _, _ := strings.Cut(object.get("apiVersion").take(), "/")
	if kind == "" || group == "" {
		return object.fault("this is not a manifest; it needs an apiVersion and a kind")
	}
	if !slices.ContainsFunc(formats(), func(f format) bool { return f.kind == kind && slices.Contains(f.groups, group) }) {
		object.lose("import does not read %s of %s", kind, group)
		return nil
	}
	// One cluster's eksctl groups are often spread over several files of the same name, and those have no spec.
	if kind != "ClusterConfig" {
		if body := object.get("spec"); body == nil || body.kind != yaml.MappingNode {
			return object.fault("spec is missing, or is not a mapping; check its indentation")
		}
		if earlier := find(im.objects[kind], func(other *field) bool { return name != "" && identity(other) == identity(object) }); earlier != nil {
			object.lose("%s has the same kind and name, and wins", earlier.place())
			return nil
		}
	}
	skipBookkeeping(object)
	im.objects[kind] = append(im.objects[kind], object)
	return nil
}

func identity(object *field) [2]string {
	return [2]string{object.get("metadata.namespace").peek(), object.get("metadata.name").peek()}
}

// skipBookkeeping passes over what the API server and kubectl add to an object.
func skipBookkeeping(object *field) {
	object.get("status").skip()
	for _, key := range []string{"namespace", "generateName", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "finalizers", "ownerReferences", "selfLink"} {
		object.get("metadata").child(key).skip()
	}
	object.get("metadata.annotations").child("kubectl.kubernetes.io/last-applied-configuration").skip()
}

func nameOf(object *field) string {
	return cmp.Or(object.get("metadata.name").peek(), strings.TrimRight(object.get("metadata.generateName").peek(), "-"))
}
