package network

import (
	"slices"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

// retire plans for a name that no manifest has us keep any more.
func (d *dnsName) retire() {
	lb := d.Find(d.entry.Balancer)
	if lb != nil {
		d.entry.Deleting = lb.Deleting || lb.Spec != nil
	}
	declared := lb != nil && lb.Spec != nil
	inUse := slices.ContainsFunc(d.FrontsInUse(), func(front state.Front) bool { return front.Address.Host == d.id.Name })
	switch {
	case d.World.Operator.Dismantle || (d.Record.Balancers[d.entry.Balancer] == nil && !d.entry.Deleting):
		d.release("its balancer stays as it is")
	case slices.ContainsFunc(d.Balancers, func(other *traffic.Balancer) bool {
		return other.Spec != nil && traffic.Canonical(other.Spec.Address) == d.id.Name
	}):
		d.release("it is still a balancer's address, but no longer nodetide's to keep")
	case inUse && declared && lb.Spec.DNS != nil:
		d.keep(lb)
	case inUse || !d.entry.Deleting:
	case declared && lb.Lacks != "":
		d.Add(lb, d.change(report.Remove, report.ByCommit, "it is no longer the balancer's address").With(*d.AwaitBalancer(lb, lb.Lacks)))
	default:
		d.remove(lb)
	}
}

func (d *dnsName) release(why string) {
	d.Wants.Add(d.change(report.Update, report.ByCommit, why).With(report.Do("drop it from the inventory")))
	delete(d.Record.Names, d.id.String())
}

// remove takes the name's balancer, which is nil once that is deleted.
func (d *dnsName) remove(lb *traffic.Balancer) {
	if d.entry.DeletingSince.IsZero() {
		d.entry.DeletingSince = d.Now
	}
	var gap *procedure.Gap
	switch {
	case d.live == nil:
		gap = procedure.Hold(*d.unread("the record", d.network.NamesRead))
	case len(d.live.Records) > 0 && (d.live.Routed || !d.written()):
		d.release("someone else has changed it")
		return
	case len(d.live.Records) > 0:
		gap = write(awsop.SetName{Name: d.id, From: d.live.Records}).Showing("leads to", describeRecords(d.live.Records), "")
	case d.World.Unsettled[awsop.NameTarget(d.id)] || d.live.Sync == awsworld.Spreading:
		gap = procedure.Await("Route 53 to spread the deletion", "check the change's status in Route 53")
	case !d.shows(d.entry.DeletingSince):
		gap = d.awaitAbsence()
	default:
		d.release("it is deleted")
		return
	}
	change := procedure.Advance(d.Snapshot, d.change(report.Remove, report.ByCommit, "no balancer has this address any more"), gap, &d.entry.Waiting)
	if lb != nil {
		d.Add(lb, change)
	} else {
		d.Wants.Add(change)
	}
}
