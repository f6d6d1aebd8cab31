// Package clusterapi is the adapter for Cluster API's MachineDeployments.
package clusterapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodetide/nodetide/internal/model/clusterapi"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/controller"
)

var errNotInstalled = errors.New("the management cluster does not serve cluster.x-k8s.io/v1beta2; install Cluster API 1.11 or later, or name its cluster with --management-kubeconfig")

type driver struct {
	api controller.API
	now func() time.Time
}

// New returns the adapter for a management cluster.
func New(api controller.API, now func() time.Time) *controller.Adapter {
	return controller.New(driver{api, now}, now)
}

func path(namespace, resource, name string) string {
	return strings.TrimSuffix("/apis/cluster.x-k8s.io/v1beta2/namespaces/"+namespace+"/"+resource+"/"+name, "/")
}

func (d driver) Read(ctx context.Context, query world.CloudQuery) (groups []controller.Group, err error) {
	names := map[clusterapi.Ref][]string{}
	for _, asked := range query.Groups {
		ref := clusterapi.RefOf(asked.Name)
		of := clusterapi.Ref{Namespace: ref.Namespace, Cluster: ref.Cluster}
		names[of] = append(names[of], ref.Name)
	}
	for _, of := range slices.SortedFunc(maps.Keys(names), func(x, y clusterapi.Ref) int { return cmp.Compare(x.GroupName(), y.GroupName()) }) {
		all, err := d.readCluster(ctx, of)
		if err == nil {
			err = all.checkIsThis(query.ProviderIDs)
		}
		if err != nil {
			return nil, fmt.Errorf("reading Cluster API's cluster %s/%s: %w", of.Namespace, of.Cluster, err)
		}
		for _, deployment := range all.deployments {
			if slices.Contains(names[of], deployment.Name) || slices.Contains(names[of], world.EveryGroup) {
				groups = append(groups, all.group(d, deployment))
			}
		}
	}
	return groups, nil
}

// objects are those of one cluster.
type objects struct {
	cluster     cluster
	deployments []*machineDeployment
	sets        []*machineSet
	machines    []*machine
}

// readCluster reads each kind before that of its owners, so that no object lacks its owner.
func (d driver) readCluster(ctx context.Context, of clusterapi.Ref) (all objects, err error) {
	selector := "?labelSelector=" + url.QueryEscape("cluster.x-k8s.io/cluster-name="+of.Cluster)
	all.machines, err = controller.List[machine](ctx, d.api, path(of.Namespace, "machines", "")+selector, errNotInstalled)
	if err == nil {
		all.sets, err = controller.List[machineSet](ctx, d.api, path(of.Namespace, "machinesets", "")+selector, errNotInstalled)
	}
	if err == nil {
		all.deployments, err = controller.List[machineDeployment](ctx, d.api, path(of.Namespace, "machinedeployments", "")+selector, errNotInstalled)
	}
	if err == nil {
		err = d.api.Get(ctx, path(of.Namespace, "clusters", of.Cluster), &all.cluster)
	}
	if apierrors.IsNotFound(err) {
		err = errors.New("the management cluster has no such Cluster; check spec.clusterAPI and --management-kubeconfig")
	}
	return all, err
}

// checkIsThis keeps the machines of another cluster of the same name from being taken for ones that never joined.
func (all *objects) checkIsThis(providerIDs []string) error {
	joined := false
	for _, m := range all.machines {
		if _, here := slices.BinarySearch(providerIDs, m.Spec.ProviderID); here {
			return nil
		}
		joined = joined || (m.Status.NodeRef.Name != "" && !m.leaving())
	}
	if joined {
		return errors.New("none of its Machines is a node of this cluster; check spec.clusterAPI and --management-kubeconfig")
	}
	return nil
}

func (all *objects) group(d driver, deployment *machineDeployment) *group {
	g := &group{driver: d, cluster: &all.cluster, deployment: deployment, machines: map[*machineSet][]*machine{}, entryAt: -1}
	for _, set := range all.sets {
		if !set.OwnedBy(&deployment.Object) {
			continue
		}
		g.sets = append(g.sets, set)
		for _, m := range all.machines {
			if m.OwnedBy(&set.Object) {
				g.machines[set] = append(g.machines[set], m)
			}
		}
	}
	for at, text := range all.cluster.Spec.Topology.Workers.MachineDeployments {
		var entry topologyEntry
		if json.Unmarshal(text, &entry) == nil && entry.Name != "" && entry.Name == deployment.Labels[topologyLabel] {
			g.entry, g.entryAt = entry, at
		}
	}
	return g
}
