package aws

import (
	"slices"

	"github.com/nodetide/nodetide/internal/instancetype"
	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// NightGroup copies a group of ours whose template is known to work.
func (Cloud) NightGroup(s *snapshot.Snapshot, from *snapshot.Pool, host spec.TurndownHost) *state.NightGroup {
	if from.Spec == nil || !from.Spec.Owned() || from.Spec.Template.Bootstrap == spec.BootstrapCustom {
		return nil
	}
	owned := s.Owned(from)
	if owned == nil || owned.Bad != nil || owned.Applied == nil || owned.Matched != s.Digest(from) || s.Record.Group(from.Group.Name).Rollout != nil {
		return nil
	}
	return &state.NightGroup{From: from.Name, Image: owned.Applied.Fields["image"], InstanceType: nightType(host.InstanceType, &from.Spec.Template), Labels: host.Labels}
}

// nightType gives the usual host the processor that the image is for.
func nightType(asked string, template *spec.Template) string {
	if asked == "t3.small" && instancetype.ARM(template.InstanceTypes[0]) {
		return "t4g.small"
	}
	return asked
}

func (c Cloud) Refused(s *snapshot.Snapshot, name string) bool {
	managed := awsworld.Of(s.World.Cloud).Owned.Managed[name]
	launchFails := func(pool *snapshot.Pool) bool {
		return pool.Name == name && pool.Group != nil && pool.Group.LaunchError != ""
	}
	return (managed != nil && managed.Status == awsworld.ManagedCreateFailed) || slices.ContainsFunc(s.Pools, launchFails) ||
		s.World.Rejected[awsop.ManagedRef{Name: name}.Target()] || s.World.Rejected[op.GroupTarget(c.entry(s.Source, name, false).Name)]
}
