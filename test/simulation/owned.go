package simulation

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
)

// The images on which no node joins. Any other works.
const (
	NeverRegisters = "ami-0000000000000dead"
	NeverReady     = "ami-00000000000000bad"
)

const nodeRole = "arn:aws:iam::" + awssim.Account + ":role/nodes"

// Owned is a NodeGroup whose Auto Scaling group nodetide makes. Its nodes are labelled group=Name.
type Owned struct {
	Group
	Min, Max int
	Desired  *int
	Image    string
	// Type is m5.large by default.
	Type string
	// Zones is how many it spans; all by default.
	Zones     int
	Suspended []string
	Delete    bool
	// Scripted has its machines join by a script, as outside EKS they must.
	Scripted bool
	// Template and More hold further settings of the template and the spec.
	Template, More string
}

// CloudName is the name of the group and of its launch template.
func (g Owned) CloudName() string { return ClusterName + "-" + g.Name }

func (g Owned) body(zones []string) string {
	var subnets []string
	for _, zone := range zones[:cmp.Or(g.Zones, len(zones))] {
		subnets = append(subnets, awssim.Subnet(zone))
	}
	size := fmt.Sprintf("min: %d, max: %d", g.Min, g.Max)
	if g.Desired != nil {
		size += fmt.Sprintf(", desired: %d", *g.Desired)
	}
	joining := "labels: {group: " + g.Name + "}"
	if g.Scripted {
		joining = "bootstrap: custom, userData: 'join --node-labels=group=" + g.Name + "'"
	}
	return fmt.Sprintf("provider: autoScaling, size: {%s}, subnets: [%s], suspendedProcesses: [%s], deletionPolicy: %s, ",
		size, strings.Join(subnets, ", "), strings.Join(g.Suspended, ", "), map[bool]string{false: "keep", true: "delete"}[g.Delete]) +
		fmt.Sprintf("template: {image: '%s', instanceTypes: [%s], instanceProfile: nodes, %s, %s}, ", g.Image, cmp.Or(g.Type, "m5.large"), joining, g.Template) +
		fmt.Sprintf("rollout: {maxSurge: %s, maxUnavailable: %d, %s}, %s", cmp.Or(g.Surge, "1"), g.Shortfall, g.Rollout, g.More)
}

// prepareAccount adds what is there before any group.
func (s *Sim) prepareAccount() {
	s.owned = map[string]Owned{}
	if !s.options.NoEKS {
		s.AWS.AddCluster(ClusterName)
	}
	s.AWS.AddInstanceProfile("nodes", nodeRole)
	s.AWS.SetImage(NeverRegisters, awssim.ImageNeverRegisters)
	s.AWS.SetImage(NeverReady, awssim.ImageNeverReady)
}

// limitOwned restates the groups of a source. One that has left it with deletionPolicy delete may go to nothing.
func (s *Sim) limitOwned(l *invariant.Limits, groups []Owned) {
	for name, g := range s.owned {
		if g.Delete {
			l.Groups[name] = invariant.GroupLimits{Size: &invariant.Size{}}
		}
	}
	for _, g := range groups {
		s.owned[g.CloudName()] = g
		limits := s.limitsOf(g.Group)
		limits.Size, limits.Suspended = &invariant.Size{Min: g.Min, Max: g.Max, Desired: g.Desired}, g.Suspended
		l.Groups[g.CloudName()] = limits
	}
}
