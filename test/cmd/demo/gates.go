package main

import (
	"fmt"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
)

func gatesScene(s *stage) {
	const good, bad = "ami-01111111111111111", "ami-0bad0bad0bad0bad0"
	s.box.AWS.AddCluster("dev")
	s.box.AWS.AddInstanceProfile("dev-nodes", "arn:aws:iam::"+awssim.Account+":role/dev-nodes")

	s.say("A commit creates four nodes, and a gate on the error rate. A real Prometheus scrapes the application.")
	s.do(func() error {
		prometheus, err := s.box.StartPrometheus(s.ctx, bad)
		if err == nil {
			s.env = append(s.env, "NODETIDE_PROMETHEUS_URL="+prometheus.URL)
		}
		return err
	})
	s.commitExample("gates")
	s.nodetide("apply $REPO --yes --bind", 0)
	s.shop(8, 6, invariant.Limits{MaxUnavailable: invariant.Count(1)})
	s.startDaemon()
	s.statusSays("checkout-errors passes")

	s.say("On the next image every pod is Ready, and fails its users.")
	s.edit("Bad image", "image: "+good, "image: "+bad)
	s.statusSays("Bad image", "checkout-errors fails")
	s.kubectl("get", "deployments", "--namespace=shop")
	s.nodetide("status", 0)

	s.say("The gate passed before the first drain and keeps failing after it, so the group goes back.")
	s.follow("was rolled back", "checkout-errors passes", "1 change: 1 blocked.")
	s.nodetide("status", 0)
	s.do(func() error { return sandbox.WaitFor(s.ctx, "web", s.box.DeploymentReady("shop", "web")) })
	s.do(func() error {
		if launched := len(s.box.AWS.Instances()); launched != 5 {
			return fmt.Errorf("%d machines were launched, and not the four and one canary", launched)
		}
		return nil
	})
	s.verdict("no invariant broken. The bad image had one node's pods, and the four nodes that served still do.")
}
