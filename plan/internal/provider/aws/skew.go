package aws

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

// mostBehind is how many minor versions a kubelet may be older than the API server. It may never be newer.
const mostBehind = 3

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
		field, asked, behind, has = "image", match[1], mostBehind, ""
	} else if asked == "" && !strings.HasPrefix(template.AMIType, "BOTTLEROCKET") {
		field, asked = "releaseVersion", template.ReleaseVersion
	}
	node, err := version.ParseGeneric(asked)
	const message = "template.%s is for Kubernetes %d.%d, and the control plane runs %s; %s"
	switch {
	case err != nil || version.MajorMinor(node.Major(), node.Minor()).String() == has:
		return nil
	case node.Minor() > server.Minor():
		return new(report.Refuse(message, field, node.Major(), node.Minor(), server, "upgrade the control plane first"))
	case node.Minor()+behind < server.Minor():
		return new(report.Refuse(message, field, node.Major(), node.Minor(), server, "use that version"))
	}
	return nil
}
