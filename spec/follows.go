package spec

import "strings"

// Follows says where `nodetide promote` finds a group's next release. The daemon does not act on it.
type Follows struct {
	// A parameter that holds an image. Give this or groups.
	Image string `json:"image,omitzero" format:"imageParameter"`
	// Groups of other clusters in the repository, all of which must have run the release. List every earlier wave.
	Groups []GroupRef `json:"groups,omitzero" min:"1" max:"100"`
	// How old the parameter's image must be, or how long each group must have run the release, healthy and awake.
	After Duration `json:"after" required:"true"`
}

// GroupRef names a group of any cluster.
type GroupRef struct {
	// The name of its Cluster.
	Cluster string `json:"cluster" required:"true" format:"name"`
	// The name of its NodeGroup.
	Name string `json:"name" required:"true" format:"name"`
}

func (r GroupRef) String() string { return r.Cluster + "/" + r.Name }

// PinnedImage returns the template's image if that is an ID, and otherwise nothing.
func (s *NodeGroupSpec) PinnedImage() string {
	if strings.HasPrefix(s.Template.Image, "ami-") {
		return s.Template.Image
	}
	return ""
}

func (s *NodeGroupSpec) checkFollows(m *manifest, c *surroundings) {
	const at = "spec.follows"
	switch f := s.Follows; {
	case f == nil || !m.sound(at, "spec.template.image"):
	case (f.Image == "") == (len(f.Groups) == 0):
		m.fault(at, "needs one of image and groups; name a parameter, or the groups of earlier waves")
	case f.Image != "" && s.PinnedImage() == "":
		m.fault(at+".image", "has no value to rewrite; pin spec.template.image to an ID like ami-0a1b2c3d")
	case strings.Contains(f.Image, VersionVariable) && c.lacksVersion:
		m.fault(at+".image", "has %s, but the Cluster has no spec.kubernetes.version; set that, or write the version here", VersionVariable)
	case s.PinnedImage() == "" && c.lacksVersion:
		m.fault(at, "has no value to rewrite; pin spec.template.image to an ID, or set the Cluster's spec.kubernetes.version")
	}
}
