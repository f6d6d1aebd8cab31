package aws

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// versionInParameter finds the Kubernetes version in the paths under which AWS publishes its images.
var versionInParameter = regexp.MustCompile(`^/aws/service/(?:eks/optimized-ami/|bottlerocket/aws-k8s-)(1\.\d+)[/-]`)

// skewed refuses a version that the control plane cannot take. The one that the group already has is let be.
func (k *keeper) skewed(template *spec.Template) *report.Outcome {
	server, err := version.ParseGeneric(k.facts.Version)
	if err != nil {
		return nil
	}
	field, asked, behind, has := "version", template.Version, uint(0), ""
	if managed := k.facts.Managed[k.owned.Name]; managed != nil && k.owned.Cluster != "" {
		has = managed.Version
	}
	parameter, _ := imageParameter(template)
	if match := versionInParameter.FindStringSubmatch(parameter); match != nil && parameter != k.owned.Image.Parameter {
		field, asked, behind, has = "image", match[1], snapshot.MostBehind, ""
	} else if asked == "" && !strings.HasPrefix(template.AMIType, "BOTTLEROCKET") {
		field, asked = "releaseVersion", template.ReleaseVersion
	}
	node, err := version.ParseGeneric(asked)
	const message = "template.%s is for Kubernetes %d.%d, and the control plane runs %s; %s"
	switch {
	case err != nil || version.MajorMinor(node.Major(), node.Minor()).String() == has:
		return nil
	case int(node.Minor()) > k.NodeMinor() && int(node.Minor()) <= world.MinorOf(k.Source.Cluster.Spec.Version()):
		const what = "the control plane to be upgraded, and to soak"
		soak := k.Source.Cluster.Spec.Kubernetes.Soak.Std()
		if until := k.Since(what).Add(soak + cloudWorkTime); !k.Reached(until) {
			return new(report.Await(report.Timer, what, until, "it counts as blocked"))
		}
		return new(report.Block("waited too long for %s; see its change", what))
	case node.Minor() > server.Minor():
		return new(report.Refuse(message, field, node.Major(), node.Minor(), server, "upgrade the control plane first"))
	case node.Minor()+behind < server.Minor():
		return new(report.Refuse(message, field, node.Major(), node.Minor(), server, "use that version"))
	}
	return nil
}

func atVersion(image string, minor int) string {
	return strings.ReplaceAll(image, spec.VersionVariable, world.MinorVersion(minor))
}

// versioned returns the group's template at the version that nodes may run now, or the wait for that to be known.
func (k *keeper) versioned() (spec.Template, *report.Outcome) {
	template, minor := k.pool.Spec.Template, k.NodeMinor()
	if !k.FollowsVersion(k.pool) {
		return template, k.skewed(&template)
	}
	template.Image = atVersion(template.Image, minor)
	parameter, indirect := imageParameter(&template)
	switch {
	case minor == 0 || (indirect && !k.askedFor(parameter)):
		return template, new(k.Reading("the control plane's version"))
	case !indirect && minor == world.MinorOf(k.facts.Version):
		// EKS takes a group to no version but the cluster's.
		template.Version = k.facts.Version
	}
	return template, nil
}

func (r *account) askedFor(parameter string) bool {
	return slices.Contains(awsworld.Asked(r.World.Cloud.Query).Owned.Parameters, parameter)
}

func (AutoScaling) Missing(s *snapshot.Snapshot, pool *snapshot.Pool, minor int) string {
	r := newAccount(s, nil)
	parameter, indirect := imageParameter(&pool.Spec.Template)
	parameter = atVersion(parameter, minor)
	if _, exists := r.facts.Parameters[parameter]; exists || !indirect || !r.facts.Read.Known() || !r.askedFor(parameter) {
		return ""
	}
	return "parameter " + parameter
}

func (EKSManaged) Missing(s *snapshot.Snapshot, pool *snapshot.Pool, minor int) string {
	return AutoScaling{}.Missing(s, pool, minor)
}
