package snapshot

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// Query says what must be read from the cloud in order to plan.
func Query(source *spec.Source, cluster *world.Cluster, record state.Record) world.CloudQuery {
	query := world.CloudQuery{ProviderIDs: providerIDs(cluster), Owned: ownedQuery(source, record), Network: networkQuery(source, cluster, record)}
	for i := range source.NodeGroups {
		if group := &source.NodeGroups[i]; group.Spec.Provider != spec.ProviderStatic {
			query.Groups = append(query.Groups, groupRef(source, group))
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
		recorded = append(recorded, claim.Group)
		if claim.Halt == nil || len(claim.Left) > 0 {
			query.Leaving = append(query.Leaving, id)
		}
	}
	for _, sleep := range record.Sleeps {
		query.Alarmed = slices.AppendSeq(query.Alarmed, maps.Keys(sleep.Groups))
	}
	recorded = append(recorded, query.Alarmed...)
	slices.Sort(query.Alarmed)
	query.Alarmed = slices.Compact(query.Alarmed)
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

func groupRef(source *spec.Source, group *spec.NodeGroup) world.GroupRef {
	entry := InventoryEntry(source, group.Metadata.Name, &group.Spec)
	ref := world.GroupRef{ManagedBy: entry.Cluster, Name: entry.Name}
	if existing := group.Spec.Existing; existing != nil {
		ref.Name, ref.Tags = existing.Name, existing.Tags
	}
	return ref
}

// CloudName is the cluster's name in its cloud.
func CloudName(source *spec.Source) string {
	if cloud := source.Cluster.Spec.AWS; cloud != nil {
		return cloud.ClusterName
	}
	return source.Cluster.Metadata.Name
}
