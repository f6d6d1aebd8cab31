package adopt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/schemas"
	"github.com/nodetide/nodetide/spec"
)

// A File is one that init writes.
type File struct {
	// Name is a path with forward slashes.
	Name string
	Text string
}

// A Scaffold is a first source for a cluster, and what its reader must know.
type Scaffold struct {
	Manifests, Schemas []File
	Notes              []string
	// Terraform is what Terraform must ignore beside a Turndown. It is empty without cloud groups.
	Terraform string
}

const schemaFolder = ".nodetide/schemas/"

func schemaFile(kind spec.Kind) string { return schemaFolder + strings.ToLower(string(kind)) + ".json" }

// Scaffold writes down what was found, such that nothing is to be done.
func (s *Survey) Scaffold() Scaffold {
	var out Scaffold
	if s.site.BoundName != "" {
		out.note("nodetide has run here before, as Cluster %s; applying this source undoes whatever else that one asked for", s.site.BoundName)
	}
	taken := names{}
	groups, sleepers := s.cloudGroups(&out, taken)
	controlled, more := s.controlledGroups(&out, taken)
	groups, sleepers = slices.Concat(groups, controlled, s.staticGroups(&out, taken)), append(sleepers, more...)
	out.Manifests = []File{
		{"cluster.yaml", s.cluster(&out)},
		{"node-groups.yaml", cmp.Or(joinDocuments(groups), "# No group was found.\n")},
		{"lifecycle.yaml", lifecycleExample().String()},
		{"turndown.yaml", turndownExample(sleepers).String()},
	}
	for _, kind := range kindOrder {
		schema, _ := schemas.For(string(kind))
		out.Schemas = append(out.Schemas, File{schemaFile(kind), string(schema)})
	}
	out.Terraform = s.terraform()
	return out
}

func (s *Scaffold) note(format string, args ...any) {
	s.Notes = append(s.Notes, oneLine(fmt.Sprintf(format, args...)))
}

// A document is a manifest with its comments.
type document struct {
	kind        spec.Kind
	name        string
	about, body []string
	// offered means that it is commented out.
	offered bool
}

func (d document) String() string {
	text := "# yaml-language-server: $schema=" + schemaFile(d.kind) + "\n"
	for _, line := range d.about {
		text += "# " + oneLine(line) + "\n"
	}
	prefix := ""
	if d.offered {
		text, prefix = text+"\n", "# "
	}
	for _, line := range []string{"apiVersion: " + spec.APIVersion, "kind: " + string(d.kind), "metadata:", "  name: " + quoted(d.name), "spec:"} {
		text += prefix + line + "\n"
	}
	for _, line := range d.body {
		text += prefix + "  " + line + "\n"
	}
	return text
}

func joinDocuments(documents []document) string {
	var texts []string
	for _, d := range documents {
		texts = append(texts, d.String())
	}
	return strings.Join(texts, "---\n")
}

func (s *Survey) cluster(out *Scaffold) string {
	d := document{kind: spec.KindCluster, name: s.name(), about: []string{"Which cluster this source is for. nodetide refuses to act on any other."}}
	d.body = []string{"platform: " + string(s.platform()), "id: " + quoted(s.site.Cluster.UID) + " # the UID of kube-system"}
	if s.onGKE() {
		d.body = append(d.body, "gcp:", "  project: "+quoted(s.cloud.Account), "  location: "+quoted(s.cloud.Region), "  clusterName: "+quoted(s.cloudName),
			"  # wakeServiceAccount: with one, Cloud Scheduler wakes sleeping pools if nodetide cannot")
	} else if s.cloud.Read.Known() {
		d.body = append(d.body, "aws:", "  region: "+quoted(s.cloud.Region), "  accountID: "+quoted(s.cloud.Account))
		if s.cloudName != "" {
			d.body = append(d.body, "  clusterName: "+quoted(s.cloudName))
		} else {
			out.note("nothing tells the cluster's name in AWS, so groups with no node were not looked for; --name gives it")
		}
	}
	if s.clusterAPI.Cluster != "" {
		d.body = append(d.body, "clusterAPI:", "  namespace: "+quoted(s.clusterAPI.Namespace), "  clusterName: "+quoted(s.clusterAPI.Cluster))
	}
	d.body = append(d.body,
		"timeZone: UTC # of every window; an IANA name such as Europe/Berlin",
		"disruption:",
		"  maxUnavailable: 10% # of all nodes, counting those already unhealthy",
		"  # allow: # replace nodes only while people are around",
		`  #   - {days: [Mon, Tue, Wed, Thu], from: "09:00", to: "16:00"}`,
	)
	return d.String()
}

const howToUse = "To use it, uncomment the lines below and run `nodetide plan`."

func lifecycleExample() document {
	return document{
		kind: spec.KindNodeLifecycle, name: "workers", offered: true,
		about: []string{"Replaces old and broken workers of cloud groups, within the budget and windows of cluster.yaml.", howToUse},
		body: []string{
			"nodeSelector:", "  matchExpressions:", "    - {key: " + controlPlaneLabel + ", operator: DoesNotExist}",
			"expireAfter: 30d", "repair: {notReadyFor: 20m}",
		},
	}
}

func turndownExample(groups []string) document {
	d := document{kind: spec.KindTurndown, name: "out-of-hours", offered: true, about: []string{"Puts groups to sleep at night and at weekends.", howToUse}}
	which := "[" + strings.Join(groups, ", ") + "]"
	if len(groups) == 0 {
		which = "all"
		d.about = append(d.about, "Only cloud groups can sleep, and this source names no worker group of that kind yet.")
	}
	d.body = []string{"nodeGroups: " + which, "sleep:", `  - {from: "20:00", to: "07:00"}`, "  - {days: [Sat, Sun]}", "wakeAhead: 15m"}
	return d
}

func (s *Survey) terraform() string {
	if s.onGKE() {
		return s.gkeTerraform()
	}
	var plain, managed []string
	for _, g := range s.cloud.Groups {
		if g.Managed != nil {
			managed = append(managed, g.Managed.Name)
		} else {
			plain = append(plain, g.Name)
		}
	}
	if len(s.cloud.Groups) == 0 {
		return ""
	}
	return "# In the provider aws:\nignore_tags {\n  key_prefixes = [\"nodetide.dev/\"]\n}\n" +
		ignoring("aws_autoscaling_group", plain, "desired_capacity, min_size, max_size, suspended_processes") +
		ignoring("aws_eks_node_group", managed, "scaling_config")
}

func ignoring(resource string, groups []string, arguments string) string {
	if len(groups) == 0 {
		return ""
	}
	return fmt.Sprintf("# In each %s (%s):\nlifecycle {\n  ignore_changes = [%s]\n}\n", resource, oneLine(strings.Join(groups, ", ")), arguments)
}
