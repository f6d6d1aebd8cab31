package gke

import (
	"context"
	"maps"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1"

	"github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/op"
)

const hostDiskGB = 30

var effects = map[string]string{"NoSchedule": "NO_SCHEDULE", "PreferNoSchedule": "PREFER_NO_SCHEDULE", "NoExecute": "NO_EXECUTE"}

func (w *writer) createPool(ctx context.Context, o gke.CreatePool) error {
	like := w.pools[o.Like]
	switch {
	case w.pool != nil:
		return op.Stale("node pool %s is there already", o.Name)
	case like == nil || len(like.managers) == 0:
		return op.Stale("node pool %s is gone", o.Like)
	}
	if err := w.idle("CREATE_NODE_POOL"); err != nil {
		return err
	}
	from, sizes := like.Config, like.zoneSizes()
	config := &container.NodeConfig{
		MachineType: o.MachineType, DiskSizeGb: hostDiskGB, Labels: o.Labels,
		Metadata:       map[string]string{"disable-legacy-endpoints": "true", ownerKey: o.Owner, nightKey: o.Night},
		ServiceAccount: from.ServiceAccount, OauthScopes: from.OauthScopes, Tags: from.Tags, ResourceLabels: withoutGKEs(from.ResourceLabels),
		ShieldedInstanceConfig: from.ShieldedInstanceConfig, WorkloadMetadataConfig: from.WorkloadMetadataConfig, BootDiskKmsKey: from.BootDiskKmsKey,
	}
	for _, taint := range o.Taints {
		config.Taints = append(config.Taints, &container.NodeTaint{Key: taint.Key, Value: taint.Value, Effect: effects[taint.Effect]})
	}
	fullest := slices.MaxFunc(slices.Sorted(maps.Keys(sizes)), func(x, y string) int { return sizes[x] - sizes[y] })
	created := &container.NodePool{
		Name: o.Name, InitialNodeCount: 1, Locations: []string{fullest}, Version: like.Version, Config: config,
		// A cluster in a release channel refuses a pool without these.
		Management: &container.NodeManagement{AutoRepair: true, AutoUpgrade: true},
	}
	if network := like.NetworkConfig; network != nil {
		created.NetworkConfig = &container.NodeNetworkConfig{EnablePrivateNodes: network.EnablePrivateNodes, PodRange: network.PodRange}
	}
	return afterWrite("container.nodePools.create", w.api.CreateNodePool(ctx, created))
}

// withoutGKEs leaves out the labels that GKE adds by itself, and refuses from others.
func withoutGKEs(labels map[string]string) map[string]string {
	labels = maps.Clone(labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, "goog-") })
	return labels
}

func (w *writer) deletePool(ctx context.Context, o gke.DeletePool) error {
	occupied := func(m *manager) bool { return m.TargetSize > 0 || len(m.members) > 0 }
	switch {
	case w.pool.Config.Metadata[ownerKey] != o.Owner:
		return op.Stale("node pool %s is not ours", o.Name)
	case slices.ContainsFunc(w.pool.managers, occupied):
		return op.Stale("node pool %s still has machines", o.Name)
	}
	if err := w.idle("DELETE_NODE_POOL"); err != nil {
		return err
	}
	return afterWrite("container.nodePools.delete", w.api.DeleteNodePool(ctx, o.Name))
}
