package network

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

// aliasTTL is the time to live that Route 53 gives an alias of a load balancer, in seconds.
const aliasTTL = 60

// dnsName is a name that a manifest or the inventory has, in this pass.
type dnsName struct {
	*Planner
	id awsworld.DNSName
	// entry is in the inventory only from the first write on.
	entry *state.Name
	// live is nil while it is not known.
	live *awsworld.Name
}

func (b *Planner) nameOf(id awsworld.DNSName) *dnsName {
	return &dnsName{b, id, cmp.Or(b.Record.Names[id.String()], &state.Name{Zone: id.Zone, Name: id.Name}), b.network.Names[id]}
}

func (b *Planner) KeepNames() {
	declared := map[string]bool{}
	for _, lb := range b.Balancers {
		if id, kept := recordName(lb.Spec); kept {
			declared[id.String()] = true
			b.nameOf(id).keep(lb)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(b.Record.Names)) {
		if entry := b.Record.Names[key]; !declared[key] {
			b.nameOf(awsworld.DNSName{Zone: entry.Zone, Name: entry.Name}).retire()
		}
	}
}

func recordsDigest(records []awsworld.RecordSet) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, records)))
}

func (d *dnsName) change(action report.Action, cause report.Cause, why string) intent.Change {
	return intent.NewChange(report.LoadBalancer, "dns", action, report.Object{Kind: "record", Name: d.id.String()}, cause, why)
}

// written reports whether the records are ones that we have written.
func (d *dnsName) written() bool {
	digest := recordsDigest(d.live.Records)
	return digest == d.entry.Synced || slices.Contains(d.entry.Written, digest)
}

func (d *dnsName) keep(lb *traffic.Balancer) {
	d.entry.Deleting, d.entry.DeletingSince = false, time.Time{}
	gap := d.lead(lb)
	if gap == nil {
		d.entry.Waiting = state.Waiting{}
		d.awaitPassing(lb)
		return
	}
	action := report.Update
	if d.live != nil && len(d.live.Records) == 0 {
		action = report.Create
	}
	d.Add(lb, procedure.Advance(d.Snapshot, d.change(action, lb.Cause, "the address of LoadBalancer "+lb.Name), gap, &d.entry.Waiting))
	if d.id.Name == lb.Address {
		lb.Lacks = cmp.Or(lb.Lacks, "the DNS record "+d.id.Name)
	}
}

// lead is the gap between the name's records and those of a balancer.
func (d *dnsName) lead(lb *traffic.Balancer) *procedure.Gap {
	switch {
	case d.live == nil:
		return procedure.Hold(*d.unread("the record", d.network.NamesRead))
	case d.live.NoZone:
		return procedure.Block("there is no hosted zone %s in this account; check dns.zoneID", d.id.Zone)
	case d.live.Routed:
		return procedure.Hold(report.Refuse("the record has a routing policy or a health check, which nodetide does not keep; remove dns, or choose another address"))
	}
	have := d.live.Records
	want, wait := d.recordsOf(lb, have)
	same, digest := reflect.DeepEqual(have, want), recordsDigest(want)
	switch {
	case len(have) > 0 && d.entry.Synced == "" && !d.written() && !same && (wait == nil || foreseeable(lb, have)):
		return procedure.Hold(report.Refuse("the record leads to %s, and nodetide did not make it; delete it, make it lead to this balancer, or choose another address", describeRecords(have))).
			Showing("leads to", describeRecords(have), describeRecords(want))
	case wait != nil:
		return wait
	case same && d.entry.Balancer == lb.Key() && digest == d.entry.Synced && len(d.entry.Written) == 0:
		return nil
	case same && d.entry.Balancer == lb.Key() && d.live.Sync == awsworld.InSync && !d.World.Unsettled[awsop.NameTarget(d.id)]:
		d.entry.Synced, d.entry.Written = digest, nil
		return nil
	case same && d.entry.Balancer == lb.Key() && d.live.Sync != awsworld.Unwritten:
		return procedure.Await("Route 53 to spread the record", "check the change's status in Route 53")
	}
	// Records that match are written too if that is the only way to learn when they have spread, as after a restart.
	gap := write(awsop.SetName{Name: d.id, From: have, To: want}).Showing("leads to", describeRecords(have), describeRecords(want)).Then(func() { d.enter(lb, digest) })
	if unfit := d.unfit(lb); unfit != nil && len(have) > 0 && !same && d.entry.Balancer != lb.Key() {
		return gap.Unless(unfit)
	}
	return gap
}

func (d *dnsName) enter(lb *traffic.Balancer, digest string) {
	e := d.entry
	if e.Balancer != "" && e.Balancer != lb.Key() {
		e.Passing = &state.Passing{From: e.Balancer, TTL: aliasTTL}
		for _, set := range d.live.Records {
			e.Passing.TTL = max(e.Passing.TTL, set.TTL)
		}
	}
	e.Balancer, e.Written, e.Waiting = lb.Key(), traffic.SortedSet(append(e.Written, digest)), state.Waiting{}
	d.Record.Names[d.id.String()] = e
}

// awaitPassing lets resolvers forget the balancer that had the name before.
func (d *dnsName) awaitPassing(lb *traffic.Balancer) {
	passing := d.entry.Passing
	if passing == nil {
		return
	}
	if passing.Until.IsZero() {
		passing.Until = d.Now.Add(time.Duration(passing.TTL) * time.Second)
	}
	change := d.change(report.Update, report.ByCommit, "it has passed from balancer "+passing.From)
	if d.Reached(passing.Until) {
		d.entry.Passing = nil
		d.Add(lb, change.With(report.Do("let that balancer go")))
	} else {
		d.Add(lb, change.With(report.Await(report.Timer, "resolvers to forget the old record", passing.Until, "that balancer is let go")))
	}
}
