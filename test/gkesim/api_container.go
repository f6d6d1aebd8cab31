package gkesim

import (
	"context"
	"fmt"
	"slices"

	container "google.golang.org/api/container/v1"
)

// API is the front for direct calls, as a client makes them about one cluster.
type API struct {
	sim                        *Sim
	project, location, cluster string
}

// API returns the calls about that cluster, which need not be the one that is there.
func (s *Sim) API(project, location, cluster string) API { return API{s, project, location, cluster} }

func (a API) found() error {
	if a.location != a.sim.Location() || a.cluster != Cluster {
		return notFound(fmt.Sprintf("projects/%s/locations/%s/clusters/%s", a.project, a.location, a.cluster))
	}
	return nil
}

// GetCluster is clusters.get.
func (a API) GetCluster(context.Context) (*container.Cluster, error) {
	return read(a, func() (*container.Cluster, error) {
		s := a.sim
		if err := a.found(); err != nil {
			return nil, err
		}
		cluster := &container.Cluster{Name: Cluster, Id: "0f3a5c7e9b1d4f6a", Location: s.Location(), Status: "RUNNING", Autopilot: &container.Autopilot{Enabled: s.config.Autopilot}}
		for _, p := range s.pools {
			described := *p.NodePool
			for _, g := range p.groups {
				described.InstanceGroupUrls = append(described.InstanceGroupUrls, g.url())
			}
			cluster.NodePools = append(cluster.NodePools, &described)
		}
		return cluster, nil
	}, "container.clusters.get")
}

// ListOperations is operations.list. It has those that are done too, and another cluster's.
func (a API) ListOperations(context.Context) (*container.ListOperationsResponse, error) {
	return read(a, func() (*container.ListOperationsResponse, error) {
		list := &container.ListOperationsResponse{Operations: []*container.Operation{{
			Name: "operation-0", OperationType: "UPGRADE_NODES", Status: "RUNNING",
			TargetLink: "https://container.googleapis.com/v1/projects/" + projectNumber + "/locations/" + a.location + "/clusters/" + Cluster + "-2/nodePools/default-pool",
		}}}
		for _, o := range slices.Backward(a.sim.operations) {
			list.Operations = append(list.Operations, new(o.Operation))
		}
		return list, nil
	}, "container.operations.list")
}

func (a API) operate(what string, start func() (*operation, error), permissions ...string) (*container.Operation, error) {
	return write(a, what, func() (*container.Operation, error) {
		if err := a.found(); err != nil {
			return nil, err
		}
		o, err := start()
		if err != nil {
			return nil, err
		}
		return new(o.Operation), nil
	}, append(permissions, "container.clusters.update")...)
}

func (a API) setAutoscaling(pool string, settings *container.NodePoolAutoscaling) (*container.Operation, error) {
	what := fmt.Sprintf("setAutoscaling %s, enabled %t", pool, onlyEnabled(settings) != nil)
	return a.operate(what, func() (*operation, error) { return a.sim.setAutoscaling(pool, settings) })
}

func (a API) createNodePool(pool *container.NodePool) (*container.Operation, error) {
	return a.operate("create node pool "+pool.Name, func() (*operation, error) { return a.sim.createPool(pool) }, "iam.serviceAccounts.actAs")
}

func (a API) deleteNodePool(pool string) (*container.Operation, error) {
	return a.operate("delete node pool "+pool, func() (*operation, error) { return a.sim.deletePool(pool) })
}

// SetAutoscaling is nodePools.setAutoscaling.
func (a API) SetAutoscaling(_ context.Context, pool string, settings *container.NodePoolAutoscaling) error {
	_, err := a.setAutoscaling(pool, settings)
	return err
}

// CreateNodePool is nodePools.create.
func (a API) CreateNodePool(_ context.Context, pool *container.NodePool) error {
	_, err := a.createNodePool(pool)
	return err
}

// DeleteNodePool is nodePools.delete.
func (a API) DeleteNodePool(_ context.Context, pool string) error {
	_, err := a.deleteNodePool(pool)
	return err
}
