package snapshot

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/stencil"
	"github.com/nodetide/nodetide/spec"
)

// Query says what must be read from the cloud in order to plan.
func Query(cloud Cloud, source *spec.Source, cluster *world.Cluster, record state.Record) world.CloudQuery {
	query := world.CloudQuery{ProviderIDs: providerIDs(cluster), ControlPlane: controlPlaneQuery(cloud, source)}
	for i := range source.NodeGroups {
		if group := &source.NodeGroups[i]; group.Spec.Provider != spec.ProviderStatic {
			query.Groups = append(query.Groups, groupRef(cloud, source, group.Metadata.Name, &group.Spec))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(record.Owned)) {
		ref := world.GroupRef{ManagedBy: record.Owned[key].Cluster, Name: record.Owned[key].Name}
		if !slices.ContainsFunc(query.Groups, ref.Equal) {
			query.Groups = append(query.Groups, ref)
		}
	}
	recorded := slices.Collect(maps.Keys(record.Groups))
	for id, claim := range record.Retirements {
		if claim.Group == "" {
			continue
		}
		recorded = append(recorded, claim.Group)
		if claim.Halt == nil || len(claim.Left) > 0 {
			query.Leaving = append(query.Leaving, id)
			if claim.CloudID != "" {
				query.Leaving = append(query.Leaving, claim.CloudID)
			}
		}
	}
	for _, sleep := range record.Sleeps {
		query.Scheduling = slices.AppendSeq(query.Scheduling, maps.Keys(sleep.Groups))
	}
	recorded = append(recorded, query.Scheduling...)
	slices.Sort(query.Scheduling)
	query.Scheduling = slices.Compact(query.Scheduling)
	slices.Sort(query.Leaving)
	slices.Sort(recorded)
	for _, name := range slices.Compact(recorded) {
		query.Groups = append(query.Groups, world.GroupRef{Name: name})
	}
	// A group that sleeps has no node to be found by, should the record be lost.
	query.Groups = append(query.Groups, world.GroupRef{TagKey: state.OriginalSizeTag(cluster.UID)})
	return query
}

func providerIDs(cluster *world.Cluster) []string {
	var ids []string
	for _, node := range cluster.Nodes {
		if node.ProviderID != "" {
			ids = append(ids, node.ProviderID)
		}
	}
	slices.Sort(ids)
	return ids
}

func groupRef(cloud Cloud, source *spec.Source, name string, manifest *spec.NodeGroupSpec) world.GroupRef {
	entry := cloud.Entry(source, name, manifest)
	ref := world.GroupRef{ManagedBy: entry.Cluster, Name: entry.Name}
	if existing := manifest.Existing; existing != nil && !manifest.Provider.IsController() {
		ref.Name, ref.Tags = existing.Name, existing.Tags
	}
	return ref
}

// ClusterQuery says which optional parts of the cluster must be read in order to plan.
func ClusterQuery(cloud Cloud, source *spec.Source, record state.Record) (query world.ClusterQuery) {
	for i := range source.NodeGroups {
		if custom := source.NodeGroups[i].Spec.Rollout.CustomResource; custom != nil {
			if object, err := stencil.Render(custom.Template, stencil.Data{Cluster: "a", Region: "a", Group: "a", AutoScalingGroup: "a", Revision: "a"}); err == nil {
				query.Schemas = append(query.Schemas, state.ObjectRef{APIVersion: object.APIVersion, Kind: object.Kind})
			}
		}
		spot := source.NodeGroups[i].Spec.Template.Spot
		query.SpotAdvice = query.SpotAdvice || (spot != nil && spot.FollowRecommendations)
	}
	query.Kubeadm = source.Cluster.Spec.Platform == spec.PlatformKubeadm
	if platform := source.Cluster.Spec.Platform; source.LatencyProfile != nil || record.Latency != nil {
		query.TolerationPolicy, query.OpenShift = cloud.ControlPlane(source) != nil, platform == spec.PlatformOpenShift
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
	query.Objects = slices.Concat(query.Objects, awaitedLeases(record), runningJobs(record))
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

// awaitedLeases asks for those of the nodes that are rebooting, since all of them would be a write every ten seconds for each node.
func awaitedLeases(record state.Record) (leases []world.ObjectQuery) {
	follow := func(reboot *state.Reboot) {
		if reboot.Pending() {
			leases = append(leases, world.ObjectQuery{Ref: state.NodeLease(reboot.Node), StatusPath: ".spec.renewTime"})
		}
	}
	for _, uid := range slices.Sorted(maps.Keys(record.Works)) {
		follow(&record.Works[uid].Reboot)
	}
	for _, uid := range slices.Sorted(maps.Keys(record.Repairs)) {
		follow(&record.Repairs[uid].Reboot)
	}
	return leases
}
