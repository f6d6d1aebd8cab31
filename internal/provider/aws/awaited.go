package aws

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// awaited is an op on something that we own, which is done and which no reading has shown yet.
type awaited struct {
	op op.Op
	at time.Time
	// update is the ID of the EKS update that it began, if it began one.
	update string
}

// checkAwaited holds back a repeat of an awaited op. EKS takes one change to a node group at a
// time, so there it holds back any other op too.
func (c *Cloud) checkAwaited(o op.Op) error {
	c.mu.Lock()
	last, found := c.writes.awaited[o.Target()]
	c.mu.Unlock()
	if _, managed := managedRefOf(o); found && c.now().Sub(last.at) < maxLag && (managed || reflect.DeepEqual(last.op, o)) {
		return op.Stale("AWS has agreed to %s, and does not show it yet", last.op)
	}
	return nil
}

func (c *Cloud) await(o op.Op, update string) {
	write := awaited{o, c.now(), update}
	c.update(func() {
		delete(c.writes.awaited, o.Target())
		if !write.shownBy(c.latest) {
			c.writes.awaited[o.Target()] = write
		}
	})
}

func managedRefOf(o op.Op) (awsop.ManagedRef, bool) {
	switch o := o.(type) {
	case awsop.CreateManaged:
		return o.ManagedRef, true
	case awsop.ConfigureManaged:
		return o.ManagedRef, true
	case awsop.RollManaged:
		return o.ManagedRef, true
	case awsop.DeleteManaged:
		return o.ManagedRef, true
	}
	return awsop.ManagedRef{}, false
}

// shownBy reports whether a reading shows the op's effect. Something shows as gone only if it was asked for.
func (a awaited) shownBy(r reading) bool {
	if a.op.Target() == op.ControlPlaneTarget {
		return a.shownByControlPlane(r.ControlPlane)
	}
	owned, asked := r.Owned, awsworld.Asked(r.Query).Owned
	if !owned.Read.Known() {
		return false
	}
	if ref, managed := managedRefOf(a.op); managed {
		return has(asked.Managed, ref.Name) && a.shownByManaged(owned.Managed[ref.Name], r.updates[ref.Name])
	}
	switch o := a.op.(type) {
	case awsop.AddTemplateVersion:
		return owned.Templates[o.Name].Has(o.Fingerprint, o.Edition)
	case awsop.DeleteTemplate:
		return has(asked.Templates, o.Name) && owned.Templates[o.Name] == nil
	case awsop.CreateGroup:
		return owned.Settings[o.Name] != nil
	case awsop.DeleteGroup:
		return has(asked.Groups, o.Name) && (owned.Settings[o.Name] == nil || owned.Settings[o.Name].Deleting)
	case awsop.UpdateGroup:
		return showsUpdate(owned.Settings[o.Name], o)
	case awsop.SetHook:
		return showsHook(owned.Settings[o.Group], o)
	case awsop.SetWarmPool:
		s := owned.Settings[o.Group]
		return s != nil && (reflect.DeepEqual(s.WarmPool, o.Pool) || o.Pool == nil && s.WarmPoolDeleting)
	case awsop.TagGroup:
		return showsTags(r, o)
	case awsop.SetAccess:
		_, present := owned.Access[o.Role]
		return present == o.Present && (has(asked.Roles, o.Role) || slices.Contains(slices.Collect(maps.Values(owned.Roles)), o.Role))
	}
	return false
}

func showsUpdate(s *awsworld.Settings, o awsop.UpdateGroup) bool {
	return s != nil && (o.Launch == nil || s.Launch.Equal(*o.Launch)) && (o.Subnets == nil || slices.Equal(s.Subnets, sortedSet(o.Subnets)))
}

func showsHook(s *awsworld.Settings, o awsop.SetHook) bool {
	return s != nil && reflect.DeepEqual(hookNamed(s.Hooks, o.Name), o.Hook)
}

func hookNamed(hooks []spec.LifecycleHook, name string) *spec.LifecycleHook {
	if n := slices.IndexFunc(hooks, func(h spec.LifecycleHook) bool { return h.Name == name }); n >= 0 {
		return &hooks[n]
	}
	return nil
}

func showsTags(r reading, o awsop.TagGroup) bool {
	if o.Cluster != "" {
		m := r.Owned.Managed[o.Name]
		return m != nil && maps.Equal(o.Tags.Apply(m.Tags), m.Tags)
	}
	g := r.groups[o.Name]
	return g != nil && maps.Equal(o.Tags.Apply(g.Tags), g.Tags)
}

func (a awaited) shownByManaged(m *awsworld.Managed, updates []update) bool {
	if _, deletion := a.op.(awsop.DeleteManaged); deletion {
		return m == nil || m.Status == awsworld.ManagedDeleting
	}
	if m == nil || a.update == "" {
		return m != nil
	}
	n := slices.IndexFunc(updates, func(u update) bool { return u.ID == a.update })
	if roll, ok := a.op.(awsop.RollManaged); ok && n >= 0 && !updates[n].Running && updates[n].Failure == "" {
		return m.TemplateVersion == roll.Image.TemplateVersion
	}
	return n >= 0
}

// layOverManaged shows a managed node group as busy with the op. It copies whatever it changes but
// the groups, which are copies already.
func (a awaited) layOverManaged(facts *world.Cloud) {
	ref, managed := managedRefOf(a.op)
	if !managed {
		return
	}
	shown := awsworld.Of(*facts).Owned.Managed[ref.Name]
	var m awsworld.Managed
	if shown != nil {
		m = *shown
	}
	var rolledBy string
	switch o := a.op.(type) {
	case awsop.CreateManaged:
		m, rolledBy = awsworld.Managed{
			Status: awsworld.ManagedCreating, Size: o.Size, Tags: o.Tags, ManagedFixed: o.Fixed, ManagedImage: o.Image,
			Labels: o.Labels, Taints: o.Taints, MaxUnavailable: o.MaxUnavailable,
		}, rolledByCreation
	case awsop.ConfigureManaged:
		m.Status = awsworld.ManagedUpdating
	case awsop.RollManaged:
		m.Status, m.Update, rolledBy = awsworld.ManagedUpdating, &awsworld.ManagedUpdate{ID: a.update, Running: true}, rolledByUpdate
	case awsop.DeleteManaged:
		m.Status, rolledBy = awsworld.ManagedDeleting, rolledByDeletion
	}
	if shown != nil || m.Status == awsworld.ManagedCreating && awsworld.Of(*facts).Owned.Read.Known() && has(awsworld.Asked(facts.Query).Owned.Managed, ref.Name) {
		awsworld.Of(*facts).Owned.Managed = maps.Clone(awsworld.Of(*facts).Owned.Managed)
		awsworld.Of(*facts).Owned.Managed[ref.Name] = &m
	}
	for _, g := range facts.Groups {
		if g.RolledBy == "" && (world.GroupRef{ManagedBy: ref.Cluster, Name: ref.Name}).Matches(g) {
			g.RolledBy = rolledBy
		}
	}
}
