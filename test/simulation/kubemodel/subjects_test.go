package kubemodel_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const nodeName = "only"

// subject is a cluster under test, with its own way of letting time pass.
type subject struct {
	reconcile.Cluster
	await func(t *testing.T, what string, holds func() bool)
}

func model(*testing.T) subject {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	cluster := kubemodel.New(func() time.Time { return now })
	cluster.AddNode(world.Node{Name: nodeName, CreatedAt: now})
	cluster.Run(kubemodel.Workload{Name: "web", Replicas: 2, MinAvailable: 1})
	return subject{cluster, func(t *testing.T, what string, holds func() bool) {
		for cluster.Step(); !holds(); cluster.Step() {
			now = cluster.NextEvent()
			require.NotZero(t, now, "nothing more will happen, and we wait for %s", what)
		}
	}}
}

func genuine(t *testing.T) subject {
	box := sandbox.New(t, sandbox.Options{})
	require.NoError(t, box.AddNode(t.Context(), sandbox.Machine{Name: nodeName}))
	require.NoError(t, box.Create(t.Context(), sandbox.Deployment("default", "web", 2), sandbox.PodDisruptionBudget("default", "web", 1)))
	client, err := kube.Connect(t.Context(), kube.Options{Kubeconfig: box.Kubeconfig})
	require.NoError(t, err)
	cluster, err := client.Watch(t.Context(), func() {})
	require.NoError(t, err)
	return subject{cluster, func(t *testing.T, what string, holds func() bool) {
		require.NoError(t, sandbox.WaitFor(t.Context(), what, func(context.Context) error {
			if !holds() {
				return errors.New("not yet")
			}
			return nil
		}))
	}}
}
