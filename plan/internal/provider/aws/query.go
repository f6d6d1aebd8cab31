package aws

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider/aws/network"
	"github.com/nodetide/nodetide/spec"
)

// managedCluster is the name of the managed control plane, or empty if the cluster has none.
func managedCluster(source *spec.Source) string {
	if source.Cluster.Spec.Platform != spec.PlatformEKS {
		return ""
	}
	return Cloud{}.ClusterName(source)
}

// imageParameter returns the path of the parameter that holds a template's image, if one does.
func imageParameter(template *spec.Template) (string, bool) {
	return strings.CutPrefix(template.Image, "ssm:")
}

// current reports whether the facts about what we own answer for this source.
func (r *account) current() bool {
	want, have := ownedQuery(r.Source, r.World.Record), awsworld.Asked(r.World.Cloud.Query).Owned
	covered := func(want, have []string) bool {
		return !slices.ContainsFunc(want, func(name string) bool { return !slices.Contains(have, name) })
	}
	return want.Cluster == have.Cluster && covered(want.Groups, have.Groups) && covered(want.Templates, have.Templates) && covered(want.Managed, have.Managed) &&
		covered(want.Parameters, have.Parameters) && covered(want.Profiles, have.Profiles) && covered(want.Roles, have.Roles)
}

func ownedQuery(source *spec.Source, record state.Record) (query awsworld.OwnedQuery) {
	entries := slices.Collect(maps.Values(record.Owned))
	eks := managedCluster(source) != ""
	for i := range source.NodeGroups {
		group := &source.NodeGroups[i]
		if !group.Spec.Owned() {
			continue
		}
		entries = append(entries, new(Cloud{}.Entry(source, group.Metadata.Name, &group.Spec)))
		template := &group.Spec.Template
		if parameter, indirect := imageParameter(template); indirect {
			// The one before the target is where the nodes are, should nothing be recorded yet.
			target := world.MinorOf(source.Cluster.Spec.Version())
			for _, minor := range []int{target, target - 1, cmp.Or(world.MinorOf(record.NodeVersion()), target)} {
				query.Parameters = append(query.Parameters, atVersion(parameter, minor))
			}
		}
		switch {
		case !eks || group.Spec.Provider != spec.ProviderAutoScaling:
		case template.NodeRole != "":
			query.Roles = append(query.Roles, template.NodeRole)
		case template.InstanceProfile != "":
			query.Profiles = append(query.Profiles, template.InstanceProfile)
		}
	}
	for _, entry := range entries {
		query.Templates = append(query.Templates, entry.Template)
		if entry.Cluster == "" {
			query.Groups = append(query.Groups, entry.Name)
		} else {
			query.Managed = append(query.Managed, entry.Name)
		}
	}
	if eks {
		query.Roles = slices.AppendSeq(query.Roles, maps.Keys(record.Roles))
	}
	if len(entries)+len(query.Roles) > 0 {
		query.Cluster = managedCluster(source)
	}
	for _, list := range []*[]string{&query.Groups, &query.Templates, &query.Managed, &query.Parameters, &query.Profiles, &query.Roles} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return query
}

func (Cloud) Query(source *spec.Source, cluster *world.Cluster, record state.Record) world.DetailQuery {
	return awsworld.Query{Owned: ownedQuery(source, record), Network: network.Query(source, cluster, record)}
}

// ClusterQuery asks for aws-auth where nodes join by that.
func (Cloud) ClusterQuery(cloud *world.Cloud, record state.Record, query *world.ClusterQuery) {
	asked, facts := awsworld.Asked(cloud.Query).Owned, &awsworld.Of(*cloud).Owned
	query.RoleMap = facts.Read.Known() && !facts.AccessEntries && len(asked.Profiles)+len(asked.Roles) > 0
	for _, way := range record.Roles {
		query.RoleMap = query.RoleMap || way == state.ByRoleMap
	}
}
