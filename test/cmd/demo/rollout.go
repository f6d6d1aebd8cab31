package main

import (
	"fmt"
	"time"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
)

func rolloutScene(s *stage) {
	const first, second, bad = "ami-01111111111111111", "ami-02222222222222222", "ami-0bad0bad0bad0bad0"
	const pods, cartPods = 24, 12
	cloud := s.box.AWS
	cloud.AddCluster("dev")
	cloud.AddInstanceProfile("dev-nodes", "arn:aws:iam::"+awssim.Account+":role/dev-nodes")

	s.say("A commit creates a group of twelve nodes.")
	s.commitExample("rollout")
	s.nodetide("apply $REPO --yes --bind", 0)
	s.say("Now they run web, whose PodDisruptionBudget needs 20 of %d pods, and cart, which has %d pods and no budget.\n"+
		"   Three more nodes, of another group, are 40 days old.", pods, cartPods)
	s.do(func() error {
		return s.box.Create(s.ctx, s.box.FailOn(s.ctx, sandbox.Deployment("shop", "cart", cartPods), bad))
	})
	s.do(func() error { return sandbox.WaitFor(s.ctx, "cart", s.box.DeploymentReady("shop", "cart")) })
	s.shop(pods, 20, invariant.Limits{MaxUnavailable: invariant.Percent(25)})
	s.watcher.AsOthers(func() {
		s.addGroup(awssim.GroupSpec{
			Name: "batch", Min: 3, Max: 3, Desired: 3, Ages: []time.Duration{40 * day, 40 * day, 40 * day},
			Taints: []awssim.Taint{{Key: "batch", Effect: "NoSchedule"}},
		})
	})

	s.say("One commit changes the image and retires old nodes. Both draw on one budget.")
	s.add("---\n{apiVersion: nodetide.dev/v1alpha1, kind: NodeLifecycle, metadata: {name: all}, spec: {expireAfter: 30d}}\n")
	s.edit("New image, and expiry", "image: "+first, "image: "+second)
	s.nodetide("plan $REPO --detailed-exitcode", 2)
	s.say("The daemon does it: a canary first, then three nodes at a time.")
	s.startDaemon()
	s.follow("New image, and expiry", "No changes.")
	s.nodetide("plan $REPO --detailed-exitcode", 0)

	s.say("On the next image the nodes are Ready, but cart never is.")
	carts := s.watcher.Evictions("shop", "cart")
	s.edit("Bad image", "image: "+second, "image: "+bad)
	s.statusSays("Bad image", "to be Ready on the canary")
	s.say("One node's pods try the canary, and that node is kept.")
	s.kubectl("get", "deployments", "--namespace=shop")
	s.follow("Bad image", "Deployment shop/cart", "was rolled back", "1 change: 1 blocked.")
	s.nodetide("status", 0)
	s.do(func() error { return sandbox.WaitFor(s.ctx, "cart", s.box.DeploymentReady("shop", "cart")) })
	s.kubectl("get", "deployments", "--namespace=shop")

	launched := map[string]int{}
	for _, instance := range cloud.Instances() {
		if instance.Image == bad || instance.End == "" {
			launched[instance.Image]++
		}
	}
	s.do(func() error {
		if launched[bad] != 1 || launched[second] != 12 || carts != cartPods {
			return fmt.Errorf("%d canaries, %d serving nodes and %d moves of cart, not 1, 12 and %d", launched[bad], launched[second], carts, cartPods)
		}
		return nil
	})
	s.verdict("no invariant broken. The bad image cost one machine and no serving node, and cart is whole again.")
}
