package snapshot

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// ManagedCluster is the name of the managed control plane, or empty if the cluster has none.
func ManagedCluster(source *spec.Source) string {
	if source.Cluster.Spec.Platform != spec.PlatformEKS {
		return ""
	}
	return CloudName(source)
}

// InventoryEntry returns the names under which a NodeGroup that we own lives in the cloud.
func InventoryEntry(source *spec.Source, name string, group *spec.NodeGroupSpec) state.Owned {
	entry := state.Owned{Manifest: name, Name: CloudName(source) + "-" + name, Template: CloudName(source) + "-" + name}
	if group.Provider == spec.ProviderEKSManaged {
		entry.Name, entry.Cluster, entry.Template = name, CloudName(source), entry.Template+"-managed"
	}
	return entry
}

// Digest identifies what the source says of a declared pool.
func (s *Snapshot) Digest(pool *Pool) string {
	text, _ := json.Marshal(pool.Spec) // Manifest values always marshal.
	if tuning := s.TemplateTuning(pool); tuning != (state.KubeletTuning{}) {
		text = fmt.Append(text, tuning)
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(text))
}

// ImageParameter returns the path of the parameter that holds a template's image, if one does.
func ImageParameter(template *spec.Template) (string, bool) {
	return strings.CutPrefix(template.Image, "ssm:")
}

// OwnedCurrent reports whether the facts about what we own answer for this source.
func (s *Snapshot) OwnedCurrent() bool {
	want, have := ownedQuery(s.Source, s.World.Record), s.World.Cloud.Query.Owned
	covered := func(want, have []string) bool {
		return !slices.ContainsFunc(want, func(name string) bool { return !slices.Contains(have, name) })
	}
	return want.Cluster == have.Cluster && covered(want.Groups, have.Groups) && covered(want.Templates, have.Templates) && covered(want.Managed, have.Managed) &&
		covered(want.Parameters, have.Parameters) && covered(want.Profiles, have.Profiles) && covered(want.Roles, have.Roles)
}

func ownedQuery(source *spec.Source, record state.Record) (query world.OwnedQuery) {
	entries := slices.Collect(maps.Values(record.Owned))
	eks := ManagedCluster(source) != ""
	for i := range source.NodeGroups {
		group := &source.NodeGroups[i]
		if !group.Spec.Owned() {
			continue
		}
		entries = append(entries, new(InventoryEntry(source, group.Metadata.Name, &group.Spec)))
		template := &group.Spec.Template
		if parameter, indirect := ImageParameter(template); indirect {
			query.Parameters = append(query.Parameters, parameter)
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
		query.Cluster = ManagedCluster(source)
	}
	for _, list := range []*[]string{&query.Groups, &query.Templates, &query.Managed, &query.Parameters, &query.Profiles, &query.Roles} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return query
}

// ClusterQuery says which optional parts of the cluster must be read in order to plan.
func ClusterQuery(source *spec.Source, cloud *world.Cloud, record state.Record) (query world.ClusterQuery) {
	owned := cloud.Query.Owned
	query.RoleMap = cloud.Owned.Read.Known() && !cloud.Owned.AccessEntries && len(owned.Profiles)+len(owned.Roles) > 0
	for _, way := range record.Roles {
		query.RoleMap = query.RoleMap || way == state.ByRoleMap
	}
	for i := range source.NodeGroups {
		spot := source.NodeGroups[i].Spec.Template.Spot
		query.SpotAdvice = query.SpotAdvice || (spot != nil && spot.FollowRecommendations)
	}
	query.Kubeadm = source.Cluster.Spec.Platform == spec.PlatformKubeadm
	if platform := source.Cluster.Spec.Platform; source.LatencyProfile != nil || record.Latency != nil {
		query.TolerationPolicy, query.OpenShift = platform == spec.PlatformEKS, platform == spec.PlatformOpenShift
	}
	query.Sleep = len(source.Turndowns)+len(record.Sleeps) > 0
	var nodePools []string
	for i := range source.Turndowns {
		nodePools = append(nodePools, source.Turndowns[i].Spec.KarpenterNodePools...)
	}
	for _, sleep := range record.Sleeps {
		nodePools = slices.AppendSeq(nodePools, maps.Keys(sleep.NodePools))
	}
	slices.Sort(nodePools)
	for _, name := range slices.Compact(nodePools) {
		query.Objects = append(query.Objects, world.ObjectQuery{Ref: NodePool(name), StatusPath: ".spec.limits"})
	}
	for _, name := range record.GroupNames() {
		h := record.Groups[name].Handover
		if h == nil {
			continue
		}
		for _, ref := range append([]state.ObjectRef{h.Current}, h.Earlier...) {
			if ref != (state.ObjectRef{}) {
				query.Objects = append(query.Objects, world.ObjectQuery{Ref: ref, StatusPath: h.StatusPath})
			}
		}
	}
	return query
}
