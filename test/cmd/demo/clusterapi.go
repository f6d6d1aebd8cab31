package main

import (
	"fmt"
	"time"

	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/neighbour"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

func clusterAPIScene(s *stage) {
	const deployment, first, second, night = "lab-md-0", "image-1", "image-2", 40 * time.Second
	var capi *neighbour.ClusterAPI
	machines := func() {
		s.kubectl("get", "machines", "--namespace=fleet", "-o", "custom-columns=MACHINE:.metadata.name,SET:.metadata.ownerReferences[0].name,PHASE:.status.phase")
	}
	awaitNodes := func(count int, selector string) {
		s.do(func() error { return sandbox.WaitFor(s.ctx, "the nodes", s.box.NodesReady(selector, count)) })
	}

	s.say("Cluster API %s runs here for real, with its in-memory provider. A MachineDeployment has three Machines.", tools.ClusterAPIVersion)
	s.do(func() (err error) {
		capi, err = neighbour.StartClusterAPI(s.ctx, s.box, s.box)
		return err
	})
	s.do(func() error {
		return capi.AddDeployments(s.ctx, neighbour.Deployment{Name: deployment, Replicas: 3, Image: first, Strategy: "OnDelete"})
	})
	awaitNodes(3, "")
	s.shop(6, 5, invariant.Limits{MaxUnavailable: invariant.Count(1), MaxSurge: invariant.Count(1)})
	s.do(func() error {
		s.watcher.Follow(s.ctx, capi.Truth)
		return nil
	})
	machines()
	s.commitExample("cluster-api")
	s.nodetide("apply $REPO --yes --bind", 0)

	s.say("Someone points it at a new machine template. Its strategy is OnDelete, so the pace is nodetide's.")
	s.do(func() error { return capi.SetImage(s.ctx, deployment, second) })
	s.nodetide("plan $REPO --detailed-exitcode", 2)
	s.startDaemon()
	s.statusSays("the canary to stay healthy")
	s.say("One node's pods try the canary, and that node is kept until the soak ends.")
	s.nodetide("nodes", 0)
	awaitNodes(3, sandbox.ImageLabel+"="+second)
	s.statusSays("No changes.")
	machines()

	s.say("A commit declares a night of %s.", night)
	now := time.Now().UTC()
	s.do(func() error {
		s.watcher.SetLimits(invariant.Limits{Asleep: []invariant.Interval{{From: now, To: now.Add(night)}}, Morning: time.Minute, Force: true})
		return nil
	})
	s.add(fmt.Sprintf("---\napiVersion: nodetide.dev/v1alpha1\nkind: Turndown\nmetadata: {name: nights}\nspec:\n  nodeGroups: all\n  sleep: [{start: %s, end: %s}]\n",
		now.Format(time.RFC3339), now.Add(night).Format(time.RFC3339)))
	s.commit("Sleep at night")
	awaitNodes(0, "")
	s.kubectl("get", "machinedeployments,deployments", "--all-namespaces", "-o", "custom-columns=KIND:.kind,NAME:.metadata.name,REPLICAS:.spec.replicas")

	s.say("The morning comes.")
	awaitNodes(3, "")
	s.statusSays("No changes.")
	machines()
	s.kubectl("get", "deployments", "--namespace=shop")
	s.verdict("never more than one node out by day, no Machine deleted undrained, and the MachineDeployment has its size again.")
}
