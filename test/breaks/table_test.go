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
}

var defects = []defect{
	{
		invariant: 1, name: "the budget has one slot too many",
		file: "plan/internal/fleet/budget.go",
		old:  "case l.out()+cost > l.allowed:",
		new:  "case l.out()+cost > l.allowed+1:",
		rule: invariant.Budget, detail: "nodes out where",
	},
	{
		invariant: 2, name: "connections get no time to drain",
		file: "plan/internal/fleet/drain.go",
		old:  "a.awaitConnections, ",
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
		file: "plan/internal/scene/join.go",
		old:  "s.classify(m)",
		new:  "if node.Cordoned && m.Marks.DrainSince.IsZero() {\n\tm.Marks.Cordon, m.Marks.DrainSince = true, s.Now\n}\ns.classify(m)",
		rule: invariant.OnlyOurOwn, detail: "someone else's cordon",
	},
	{
		invariant: 5, name: "a failed read is an empty list",
		file: "internal/aws/fleet.go",
		old:  "c.readMachines(ctx, asked, machines); err != nil {\n\t\treturn reading{}, err",
		new:  "c.readMachines(ctx, asked, machines); err != nil {\n\t\tr := join(asked, nil, nil)\n\t\tr.Account = c.account\n\t\treturn r, nil",
		rule: invariant.Doubt, detail: "whose instance runs",
	},
	{
		invariant: 6, name: "a pause stops the wake-up",
		file: "plan/internal/turndown/wake.go",
		old:  "func (n *night) wake() {",
		new:  "func (n *night) wake() {\n\tif n.Paused(nil) != nil {\n\t\treturn\n\t}",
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
		file: "plan/internal/scene/join.go",
		old:  "s.byGroup[group.Name].RolledBy = group.RolledBy",
		rule: invariant.NoFights, detail: "someone else rolls",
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
		file: "plan/internal/fleet/fleet.go",
		old:  "\ta.dateTurns()\n",
		rule: invariant.Deadlines, detail: "a wait has no deadline",
	},
	{
		invariant: 10, name: "a task does not ask for the Lease",
		file: "apply/executor.go",
		old:  "result.Err = errNotWriter; e.config.MayWrite()",
		new:  "result.Err = errNotWriter; true",
		rule: invariant.OneWriter, detail: "a deposed writer wrote",
	},
	{
		invariant: 10, name: "a preview stores its record",
		file: "reconcile/preview.go",
		old:  "r.previewed = previewed{source, w}",
		new:  "r.previewed = previewed{source, w}\n\t_, _ = r.config.Cluster.SaveRecord(ctx, p.Record, r.recordVersion)",
		rule: invariant.OneWriter, detail: "`plan` wrote",
	},
}
