package aws

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// admitRoles lets the nodes of our groups join a managed control plane, and takes back only what we granted.
func (r *account) admitRoles() {
	facts := r.facts
	if managedCluster(r.Source) == "" || !facts.Read.Known() || !r.current() {
		return
	}
	needed := map[string]bool{}
	for _, pool := range r.Pools {
		if pool.Spec == nil || !pool.Spec.Owned() {
			continue
		}
		if owned := r.Owned(pool); owned != nil {
			r.findRole(pool, owned)
			needed[owned.Role] = needed[owned.Role] || owned.Cluster == ""
		}
	}
	delete(needed, "")
	for _, role := range slices.Sorted(maps.Keys(needed)) {
		if needed[role] {
			r.admit(role)
		}
	}
	for _, role := range slices.Sorted(maps.Keys(r.Record.Roles)) {
		if _, used := needed[role]; !used {
			r.revoke(role)
		}
	}
}

func (r *account) findRole(pool *snapshot.Pool, owned *state.Owned) {
	template := &pool.Spec.Template
	role := cmp.Or(template.NodeRole, r.facts.Roles[template.InstanceProfile])
	if role == "" && template.InstanceProfile != "" {
		missing := report.Block("instance profile %s does not exist or has no role; check template.instanceProfile", template.InstanceProfile)
		r.wants.Add(intent.GroupChange(pool, "role", report.Update, report.ByCommit, "its nodes need a role to join with").With(missing))
		return
	}
	owned.Role = role
}

func roleChange(role string, action report.Action, why string) intent.Change {
	return intent.NewChange(report.Rollout, report.TopicAccess, action, report.Object{Kind: "access for role", Name: role}, report.ByCommit, why)
}

// mapped is the form of a role that aws-auth matches: its ARN without the path.
func mapped(role string) string {
	account, name, _ := strings.Cut(role, ":role/")
	return account + ":role/" + name[strings.LastIndexByte(name, '/')+1:]
}

// granted reports whether a role is let in that way, and returns the op that sets it so, or why that is not known.
func (r *account) granted(role string, way state.Admission, present bool) (bool, op.Op, *report.Outcome) {
	if way == state.ByAccessEntry {
		_, exists := r.facts.Access[role]
		return exists, awsop.SetAccess{Cluster: managedCluster(r.Source), Role: role, Owner: world.OwnerValue(r.World.Cluster.UID), Present: present}, nil
	}
	extras := &r.World.Cluster.Extras
	switch {
	case extras.RoleMapRead.Problem != "":
		return false, nil, new(report.Block("%s", extras.RoleMapRead.Problem))
	case !extras.RoleMapRead.Known():
		return false, nil, new(r.Reading("aws-auth"))
	}
	return slices.Contains(extras.MappedRoles, mapped(role)), awsop.MapRole{Role: mapped(role), Present: present}, nil
}

func (r *account) admit(role string) {
	change, way := roleChange(role, report.Create, "nodes join with it"), state.ByRoleMap
	if r.facts.AccessEntries {
		way = state.ByAccessEntry
	}
	exists, grant, wait := r.granted(role, way, true)
	switch {
	case wait != nil:
		r.wants.Add(change.With(*wait))
	case !exists:
		r.Record.Roles[role] = way
		r.wants.Add(change.Do("add it to the cluster's "+string(way), op.Event{}, grant))
	case way == state.ByAccessEntry && !r.facts.Access[role].ForNodes:
		r.wants.Add(change.With(report.Block("it has an access entry with which no node can join; give the nodes a role of their own")))
	}
}

func (r *account) revoke(role string) {
	if user := r.mayUse(role); user != "" {
		r.wants.Note("role %s keeps its access, since %s may still join with it", role, user)
		return
	}
	way, change := r.Record.Roles[role], roleChange(role, report.Remove, "nodetide granted it, and no group needs it any more")
	exists, revoke, wait := r.granted(role, way, false)
	switch {
	case wait != nil:
		r.wants.Add(change.With(*wait))
	case !exists, way == state.ByAccessEntry && r.facts.Access[role].Owner != world.OwnerValue(r.World.Cluster.UID):
		delete(r.Record.Roles, role)
	default:
		r.wants.Add(change.Do("remove it from the cluster's "+string(way), op.Event{}, revoke))
	}
}

// mayUse names something that could be using a role. Only a group of ours that is at rest is known not to.
func (r *account) mayUse(role string) string {
	known := map[*snapshot.Pool]bool{}
	for _, key := range slices.Sorted(maps.Keys(r.Record.Owned)) {
		owned := r.Record.Owned[key]
		if owned.Role == role {
			return "group " + owned.Manifest
		}
		known[r.PoolOfEntry(owned)] = owned.Bad == nil && owned.Good != nil && owned.Applied != nil && owned.Good.Fingerprint == owned.Applied.Fingerprint
	}
	for _, m := range r.Machines {
		if !m.Virtual && m.Class != snapshot.Orphaned && (!known[m.Pool] || m.Instance.Behind != "" || r.wants.Pace(m.Pool).Freeze != nil) {
			return "node " + m.Name()
		}
	}
	return ""
}
