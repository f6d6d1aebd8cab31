package main

import (
	"fmt"
	"io"
	"os/exec"
	"reflect"
	"time"

	container "google.golang.org/api/container/v1"

	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/resident"
	"github.com/nodetide/nodetide/test/sandbox"
)

func gkeScene(s *stage) {
	const pool, night = "default-pool", 45 * time.Second
	s.say("A regional node pool has 2, 1 and 0 nodes in its zones, and an autoscaler. One node is 40 days old.")
	s.do(func() error {
		_, err := s.box.AddPool(s.ctx, gkesim.PoolSpec{
			Name: pool, Sizes: []int{2, 1, 0}, Ages: []time.Duration{day, day, 40 * day},
			Autoscaling: &container.NodePoolAutoscaling{Enabled: true, TotalMinNodeCount: 2, TotalMaxNodeCount: 6},
		})
		return err
	})
	s.shop(6, 5, invariant.Limits{MaxUnavailable: invariant.Count(1), MaxSurge: invariant.Count(1)})
	evening := s.box.GKE.Pools()
	asBefore := func() bool { return reflect.DeepEqual(evening, s.box.GKE.Pools()) && len(s.box.GKE.Jobs()) == 0 }
	s.commitExample("gke")
	s.nodetide("plan $REPO --detailed-exitcode", 2)
	s.say("Its replacement comes up first, in its own zone.")
	s.nodetide("apply $REPO --yes --bind", 0)
	s.nodetide("nodes", 0)
	s.until("the pool to have its sizes", asBefore)

	s.say("Now nodetide runs on the pool itself, and a commit declares a night of %s.", night)
	s.do(func() error { return s.box.Create(s.ctx, resident.Deployment()) })
	kubelet := resident.Start(s.ctx, s.box, io.Discard, func() *exec.Cmd { return s.command("run $REPO") })
	defer kubelet.Stop()
	s.until("the daemon", func() bool { return kubelet.Node() != "" })
	s.statusSays("No changes.")
	now := time.Now().UTC()
	s.do(func() error {
		s.watcher.SetLimits(invariant.Limits{
			Asleep: []invariant.Interval{{From: now, To: now.Add(night)}}, Morning: time.Minute, Force: true,
			Groups: map[string]invariant.GroupLimits{"nodetide-nights-host": {Size: &invariant.Size{}}},
		})
		return nil
	})
	s.add(fmt.Sprintf("---\napiVersion: nodetide.dev/v1alpha1\nkind: Turndown\nmetadata: {name: nights}\nspec:\n  strategy: masterless\n  nodeGroups: all\n"+
		"  host: {instanceType: e2-small}\n  sleep: [{start: %s, end: %s}]\n", now.Format(time.RFC3339), now.Add(night).Format(time.RFC3339)))
	s.commit("Sleep at night")
	s.tracePools(now, "the night", func() bool { p := s.box.GKE.Pool(pool); return p.Size() == 0 && p.Autoscaling == nil })
	s.do(func() error { return sandbox.WaitFor(s.ctx, "the host alone", s.box.NodesReady("", 1)) })
	s.say("nodetide runs on a small pool of its own. Should it die, Cloud Scheduler has the morning.")
	s.kubectl("get", "nodes")
	s.do(func() error {
		for _, job := range s.box.GKE.Jobs() {
			fmt.Println("job", job)
		}
		return nil
	})
	s.tracePools(now, "the morning", asBefore)
	s.statusSays("No changes.")
	s.kubectl("get", "deployments", "--all-namespaces")
	s.verdict("no VM ended undrained, and the pool has its zones' sizes, its autoscaler and its initialNodeCount as before.")
}

// tracePools prints the node pools whenever they change, until they are as wanted.
func (s *stage) tracePools(began time.Time, what string, wanted func() bool) {
	var shown string
	s.until(what, func() bool {
		done, line := wanted(), ""
		for _, p := range s.box.GKE.Pools() {
			line += fmt.Sprintf("  %s %v", p.Name, p.Sizes)
			if a := p.Autoscaling; a != nil {
				line += fmt.Sprintf(", autoscaled from %d to %d", a.TotalMinNodeCount, a.TotalMaxNodeCount)
			}
		}
		if line != shown {
			fmt.Printf("%5s%s\n", time.Since(began).Round(time.Second), line)
			shown = line
		}
		return done
	})
}
