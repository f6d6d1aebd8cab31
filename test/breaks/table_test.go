package breaks

import "github.com/nodetide/nodetide/test/invariant"

// A defect replaces the one occurrence of a text in a file of the product.
type defect struct {
	// invariant is the number in docs/reliability.md.
	invariant      int
	name           string
	file, old, new string
	// The simulation must report this rule, with a detail that has this text.
	rule   invariant.Rule
	detail string
	// life names the test to play, if not the random life of a whole cluster.
	life string
}

var defects = []defect{
	{
		invariant: 1, name: "the budget has one slot too many",
		file: "plan/internal/disruption/budget.go",
		old:  "case l.out()+cost > l.allowed:",
		new:  "case l.out()+cost > l.allowed+1:",
		rule: invariant.Budget, detail: "nodes out where",
	},
	{
		invariant: 2, name: "connections get no time to drain",
		file: "plan/internal/disruption/drain.go",
		old:  "d.deregistrar.awaitConnections, ",
		rule: invariant.DrainFirst, detail: "while in a target group",
	},
	{
		invariant: 3, name: "the record is kept in memory",
		file: "reconcile/reconciler.go",
		old:  "r.config.Cluster.SaveRecord(ctx, p.Record, r.recordVersion)",
		new:  "r.recordVersion, error(nil)",
		rule: invariant.SaveFirst, detail: "the stored record does not name",
	},
	{
		invariant: 4, name: "any cordon is taken for ours",
		file: "plan/internal/snapshot/join.go",
		old:  "s.classify(m)",
		new:  "if node.Cordoned && m.Marks.DrainSince.IsZero() {\n\tm.Marks.Cordon, m.Marks.DrainSince = true, s.Now\n}\ns.classify(m)",
		rule: invariant.OnlyOurOwn, detail: "someone else's cordon",
	},
	{
		invariant: 5, name: "a failed read is an empty list",
		file: "internal/provider/aws/read.go",
		old:  "c.readMachines(ctx, asked, machines); err != nil {\n\t\treturn reading{}, err",
		new:  "c.readMachines(ctx, asked, machines); err != nil {\n\t\tr := join(asked, nil, nil)\n\t\tr.Account = c.account\n\t\treturn r, nil",
		rule: invariant.Doubt, detail: "whose instance runs",
	},
	{
		invariant: 6, name: "a pause stops the wake-up",
		file: "plan/internal/stage/turndown/wake.go",
		old:  "func (w *waker) wake() {",
		new:  "func (w *waker) wake() {\n\tif w.Paused(nil) != nil {\n\t\treturn\n\t}",
		rule: invariant.Morning, detail: "still",
	},
	{
		invariant: 6, name: "the stored source is not used",
		file: "reconcile/source.go",
		old:  "return r.fallBack(ctx)",
		new:  "return nil",
		rule: invariant.Morning, detail: "no source is in force",
	},
	{
		invariant: 7, name: "another controller's roll is ignored",
		file: "plan/internal/snapshot/join.go",
		old:  "pool.RolledBy, pool.RolledAtOnce = group.RolledBy, group.RolledAtOnce", new: "_ = pool",
		rule: invariant.NoFights, detail: "someone else rolls", life: "TestRandomRefreshes",
	},
	{
		invariant: 8, name: "the time of a plan counts as news",
		file: "reconcile/status.go",
		old:  "status.At, status.Plan.At = time.Time{}, time.Time{}",
		new:  "status.At = time.Time{}",
		rule: invariant.Silent, detail: "save the status",
	},
	{
		invariant: 9, name: "a wait for a turn is not dated",
		file: "plan/internal/disruption/disruption.go",
		old:  "\tx.reporter.dateTurns()\n",
		rule: invariant.Deadlines, detail: "a wait has no deadline",
	},
	{
		invariant: 10, name: "a task does not ask for the Lease",
		file: "apply/executor.go",
		old:  "errNotWriter\n\t\tif e.config.MayWrite()",
		new:  "errNotWriter\n\t\tif true",
		rule: invariant.OneWriter, detail: "a deposed writer wrote",
	},
	{
		invariant: 10, name: "a preview stores its record",
		file: "reconcile/preview.go",
		old:  "r.previewed = previewed{source, w}",
		new:  "r.previewed = previewed{source, w}\n\t_, _ = r.config.Cluster.SaveRecord(ctx, p.Record, r.recordVersion)",
		rule: invariant.OneWriter, detail: "`plan` wrote",
	},
	{
		invariant: 1, name: "control-plane nodes do not take turns",
		file: "plan/internal/disruption/admit.go",
		old:  "if !j.Machine.ControlPlane() ||",
		new:  "if true ||",
		rule: invariant.Quorum, detail: "is out", life: "TestRandomControlPlane",
	},
	{
		invariant: 1, name: "etcd may lose its quorum",
		file: "plan/internal/disruption/checks.go",
		old:  "case healthy <= members/2:",
		new:  "case healthy < 0:",
		rule: invariant.Quorum, detail: "members healthy", life: "TestRandomControlPlane",
	},
	{
		invariant: 1, name: "a group surges past maxSurge",
		file: "plan/internal/disruption/group.go",
		old:  "limit, total := g.maxSurge, g.refills",
		new:  "limit, total := g.maxSurge+1, g.refills",
		rule: invariant.MaxSurge, detail: "has a surge of",
	},
	{
		invariant: 1, name: "a delegated roll starts on any terms",
		file: "plan/internal/disruption/handover.go",
		old:  "wait := a.holdsBack(h); wait != nil",
		new:  "wait := a.holdsBack(h); false",
		rule: invariant.Delegated, detail: "",
	},
	{
		invariant: 2, name: "a size is written without protection",
		file: "plan/internal/disruption/guard.go",
		old:  "if !g.Can.Protects ||",
		new:  "if true ||",
		rule: invariant.DrainFirst, detail: "ended by a scale-in", life: "TestRandomRaises",
	},
	{
		invariant: 2, name: "volumes get no time to detach",
		file: "plan/internal/disruption/drain.go",
		old:  "d.awaitVolumes, ",
		rule: invariant.DetachFirst, detail: "attached",
	},
	{
		invariant: 2, name: "do-not-disrupt is not heeded",
		file: "internal/model/world/cluster.go",
		old:  `return p.DoNotDisrupt != "" && !p.Finished &&`,
		new:  "return false &&",
		rule: invariant.DoNotDisrupt, detail: "asks not to be disrupted",
	},
	{
		invariant: 5, name: "a node is dead as soon as it is silent",
		file: "plan/internal/stage/lifecycle/repair.go",
		old:  "request.Veto == nil && !l.Reached(found.due)",
		new:  "request.Veto == nil && found.due.IsZero()",
		rule: invariant.Silence, detail: "NotReady, not",
	},
	{
		invariant: 5, name: "any number of nodes may be silent",
		file: "plan/internal/snapshot/silence.go",
		old:  "if counts.cluster.notReady == 0 {",
		new:  "if counts.cluster.notReady >= 0 {",
		rule: invariant.Silence, detail: "nodes were silent", life: "TestRandomPartitions",
	},
	{
		invariant: 5, name: "a deleted Node is a machine that never joined",
		file: "plan/internal/snapshot/joined.go",
		old:  "m.Vanished = m.Node == nil || (",
		new:  "m.Vanished = false && (",
		rule: invariant.Silence, detail: "was deleted",
	},
	{
		invariant: 11, name: "a local volume is not an only copy",
		file: "plan/internal/snapshot/data.go",
		old:  "user, consents := s.consent(m, volume); !consents",
		new:  "user, consents := s.consent(m, volume); !consents && false",
		rule: invariant.DataStays, detail: "the only copy of volume",
	},
	{
		invariant: 11, name: "a bare pod is not an only copy",
		file: "plan/internal/snapshot/data.go",
		old:  "if pod.Owner.Kind == \"\" && !pod.Terminating() {",
		new:  "if false {",
		rule: invariant.DataStays, detail: "copy",
	},
	{
		invariant: 11, name: "a StatefulSet that deletes its claims is scaled",
		file: "plan/internal/stage/turndown/workloads.go",
		old:  " && !a.DeletesClaims}",
		new:  "}",
		rule: invariant.DataStays, detail: "was deleted",
	},
	{
		invariant: 11, name: "a drain does not look for room",
		file: "plan/internal/disruption/room.go",
		old:  "if j.Lost || j.Involuntary || j.Sleep {",
		new:  "if true {",
		rule: invariant.DataStays, detail: "no other in zone", life: "TestRandomMoves",
	},
	{
		invariant: 12, name: "a canary does not soak",
		file: "plan/internal/stage/rollout/load.go",
		old:  "soaked := t.record.Healthy.Add(t.pool.Rollout().Soak.Std())",
		new:  "soaked := t.record.Healthy",
		rule: invariant.CanaryFirst, detail: "had soaked",
	},
	{
		invariant: 12, name: "the last pod is evicted before another runs",
		file: "plan/internal/disruption/floor.go",
		old:  "if !pod.Ready || !e.follows(j, pod) ||",
		new:  "if true ||",
		rule: invariant.ComeBack, detail: "the last of",
	},
	{
		invariant: 12, name: "a drain does not await the pods of the last",
		file: "plan/internal/disruption/admit.go",
		old:  "wait := a.awaitArrivals(g, j); wait != nil",
		new:  "wait := a.awaitArrivals(g, j); false",
		rule: invariant.ComeBack, detail: "were Ready again", life: "TestRandomMoves",
	},
	{
		invariant: 2, name: "a node that is still Ready counts as rebooted",
		file: "plan/internal/procedure/reboot.go",
		old:  "case !record.Done.IsZero():",
		new:  "case !record.Done.IsZero() || m.Ready():\n\trecord.Done = r.Now",
		rule: invariant.InPlace, detail: "before the work on it was over", life: "TestRandomMaintenance",
	},
	{
		invariant: 2, name: "the scheduled wake forgets the nodes that stayed",
		file: "plan/internal/stage/turndown/backstop.go",
		old:  "size.Desired, size.Max = max(size.Desired, pool.Group.Size.Desired), max(size.Max, pool.Group.Size.Desired)",
		rule: invariant.DrainFirst, detail: "ended by a scale-in", life: "TestASleepThatKeepsEveryNodeGivesASurgeBack",
	},
	{
		invariant: 14, name: "a template takes the version before the control plane",
		file: "plan/internal/snapshot/version.go",
		old:  "world.MinorOf(s.Record.NodeVersion())",
		new:  "world.MinorOf(s.Source.Cluster.Spec.Version())",
		rule: invariant.Skew, detail: "group sim-pool has kubelet 1.35, ahead", life: "TestRandomUpgrades",
	},
	{
		invariant: 14, name: "kubelets follow the newest API server",
		file: "plan/internal/stage/upgrade/kubeadm.go",
		old:  "if len(k.control) == 0 {",
		new:  "if all.oldest = all.newest; len(k.control) == 0 {",
		rule: invariant.Skew, detail: "node w1 has kubelet 1.34, ahead", life: "TestRandomUpgrades",
	},
	{
		invariant: 14, name: "the control plane goes back under newer nodes",
		file: "plan/internal/stage/upgrade/findings.go",
		old:  "return u.noRollback()",
		new:  "return nil",
		rule: invariant.Skew, detail: "ahead of an API server", life: "TestALaterRevertIsRefused",
	},
	{
		invariant: 1, name: "a machine ends and its etcd member stays",
		file: "plan/internal/disruption/terminate.go",
		old:  "if !t.leaveEtcd(j) {",
		new:  "if false {",
		rule: invariant.Quorum, detail: "its etcd member stays", life: "TestRandomEtcd",
	},
	{
		invariant: 1, name: "etcd's members are not counted",
		file: "plan/internal/snapshot/etcd.go",
		old:  "{ return m.Healthy && !m.Learner }",
		new:  "{ return true }",
		rule: invariant.Quorum, detail: "etcd member", life: "TestRandomEtcd",
	},
	{
		invariant: 2, name: "kubeadm runs on a node that is in the balancer",
		file: "plan/internal/stage/upgrade/kubeadm_steps.go",
		old:  "next.Name(), api.Balanced",
		new:  "next.Name(), false",
		rule: invariant.WithdrawFirst, detail: "restarts while", life: "TestRandomUpgrades",
	},
	{
		invariant: 13, name: "a workload that is down is left out of the plan",
		file: "plan/internal/disruption/disruption.go",
		old:  "\tx.reporter.showMoves()\n",
		rule: invariant.NoComfort, detail: "is still down", life: "TestRandomMoves",
	},
	{
		invariant: 15, name: "no gate holds a drain",
		file: "plan/internal/snapshot/gates.go",
		old:  "passes < g.Spec.Passes",
		new:  "false",
		rule: invariant.Gates, detail: "while a gate has been shut", life: "TestRandomGates",
	},
	{
		invariant: 15, name: "an unknown answer rolls back",
		file: "plan/internal/snapshot/gates.go",
		old:  "g.Answer == report.GateFails &&",
		new:  "g.Answer != report.GatePasses &&",
		rule: invariant.Gates, detail: "a good image was not rolled out", life: "TestRandomGates",
	},
	{
		invariant: 15, name: "no gate fails a rollout",
		file: "plan/internal/disruption/gates.go",
		old:  "if !slices.Contains(group.Rollout.Gates, g.Key) {",
		new:  "if slices.Contains(group.Rollout.Gates, g.Key) {",
		rule: invariant.Gates, detail: "was not rolled back", life: "TestRandomGates",
	},
}
