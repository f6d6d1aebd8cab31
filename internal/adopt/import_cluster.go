package adopt

import (
	"cmp"
	"strings"

	"github.com/nodetide/nodetide/spec"
)

// A target is what the inputs tell of their cluster.
type target struct {
	name string
	// chosen means that the user gave the name.
	chosen       bool
	nameFrom     *field
	platform     spec.Platform
	platformFrom *field
	// assumed is the user's word for the platform.
	assumed spec.Platform
	region  entry
	usesAWS bool
	// disruption is the Cluster's.
	disruption entry
}

// concerns reports whether a part of an input, which may name its cluster, is about ours.
func (t *target) concerns(part, name *field) (bool, error) {
	switch given := name.take(); {
	case given == "" || given == t.name:
	case strings.Contains(given, "$"):
		name.lose("it holds a variable; expand those first, with envsubst")
	case t.name == "":
		t.name, t.nameFrom = given, name
	case t.chosen:
		part.lose("it is for cluster %s", given)
		return false, nil
	default:
		return false, name.fault("this is for cluster %s, but %s is for %s; a source has one cluster, so pick one with --cluster", given, t.nameFrom.place(), t.name)
	}
	return true, nil
}

func (t *target) runsOn(platform spec.Platform, object *field) error {
	if t.assumed != "" && t.assumed != platform {
		return object.fault("this is for platform %s, but --platform is %s", platform, t.assumed)
	}
	if t.platform != "" && t.platform != platform {
		return object.fault("this is for platform %s, but %s is for %s; import them apart", platform, t.platformFrom.place(), t.platform)
	}
	t.platform, t.platformFrom = platform, object
	return nil
}

func (im *importer) describeCluster() {
	t := &im.cluster
	m := im.start(spec.KindCluster, nameFor(cmp.Or(t.name, "imported")), im.manifests[0].origin)
	m.spec.at("platform").set(string(cmp.Or(t.platform, t.assumed, spec.PlatformEKS)), nil)
	if t.platform == "" && t.assumed == "" {
		im.remark(m.origin, "no input names the platform, so it is given as eks; check that, or pass --platform")
	}
	m.spec.at("id").need(spec.Placeholder, "the UID of the kube-system namespace")
	m.spec.at("disruption").children = t.disruption.children
	if t.assumed == spec.PlatformGKE {
		m.spec.at("gcp.project").need(spec.Placeholder, "the cluster's project")
		m.spec.at("gcp.location").need(spec.Placeholder+"0", "the cluster's region or zone")
		name := m.spec.at("gcp.clusterName")
		name.need(spec.Placeholder, "the cluster's name in GKE")
		if t.name != "" {
			name.set(t.name, t.nameFrom)
		}
		return
	}
	if !t.usesAWS {
		return
	}
	region, name := m.spec.at("aws.region"), m.spec.at("aws.clusterName")
	region.value, region.from = t.region.value, t.region.from
	region.need(spec.Placeholder+"-0", "the cluster's region")
	name.need(spec.Placeholder, "the cluster's name in AWS")
	if t.name != "" {
		name.set(t.name, t.nameFrom)
	}
}
