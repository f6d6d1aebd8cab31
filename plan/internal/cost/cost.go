// Package cost works out what a plan does to the bill, and what a Turndown saves.
package cost

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

const (
	hoursInMonth = 730
	notCounted   = "discounts, tax, licences, disks, traffic, load balancers, warm pools, surge, " +
		"nodes that an autoscaler or a NodeLifecycle adds or removes, and nodes that stay up during a sleep"
)

// pricer adds up prices, and keeps a list of those that it lacks.
type pricer struct {
	prices   world.Prices
	unpriced []world.Offer
}

// Estimate works out what the plan does to the monthly bill, and what each Turndown saves. The snapshot's record is the plan's.
func Estimate(s *snapshot.Snapshot, cloud provider.Cloud, prices world.Prices) (*report.Cost, []world.Offer) {
	if !s.World.Cloud.HasAccount() {
		return nil, nil
	}
	t, cost := &pricer{prices: prices}, &report.Cost{Currency: "USD", Change: new(0.0), NotCounted: notCounted}
	accounts := groupAccounts(s, cloud)
	for _, a := range accounts {
		if !a.owned || (a.before.unknown == "" && a.before.String() == a.after.String()) {
			continue
		}
		group := report.GroupCost{Group: a.name, Before: t.bill(a.before, hoursInMonth), After: t.bill(a.after, hoursInMonth)}
		if before, after := group.Before.Monthly, group.After.Monthly; before != nil && after != nil {
			group.Change = toCents(*after - *before)
		}
		cost.Groups = append(cost.Groups, group)
		if group.Change == nil || cost.Change == nil {
			cost.Change = nil
		} else {
			cost.Change = toCents(*cost.Change + *group.Change)
		}
	}
	for i := range s.Source.Turndowns {
		cost.Savings = append(cost.Savings, t.saving(&s.Source.Turndowns[i], accounts, s.Now))
	}
	if len(cost.Groups)+len(cost.Savings) == 0 {
		return nil, nil
	}
	return cost, t.unpriced
}

func (t *pricer) saving(turndown *spec.Turndown, accounts []groupAccount, now time.Time) report.Saving {
	var asleep purchase
	for _, a := range accounts {
		selection := turndown.Spec.NodeGroups
		if a.sleeps && selection.Includes(a.name) && (a.declared || selection.All) {
			asleep.unknown = cmp.Or(asleep.unknown, a.after.unknown)
			for _, l := range a.after.lots {
				asleep.add(l)
			}
		}
	}
	hours := hoursAsleep(&turndown.Spec, now)
	saving := report.Saving{Turndown: turndown.Metadata.Name, HoursAsleep: math.Round(hours*10) / 10, Bill: t.bill(asleep, hours)}
	if len(turndown.Spec.KarpenterNodePools) > 0 {
		known := ""
		if saving.Monthly != nil {
			known = fmt.Sprintf("; its groups alone save $%.2f", *saving.Monthly)
		}
		saving.Monthly, saving.Unknown = nil, cmp.Or(saving.Unknown, "Karpenter's nodes are not priced"+known)
	}
	return saving
}

// hoursAsleep is a twelfth of the coming year's, so that holidays and short months even out.
func hoursAsleep(turndown *spec.TurndownSpec, now time.Time) float64 {
	const months = 12
	schedule, end := turndown.Schedule(), now.Add(months*hoursInMonth*time.Hour)
	var total time.Duration
	since, asleep := now, schedule.Contains(now)
	for _, edge := range schedule.Transitions(now, end) {
		if asleep {
			total += max(0, edge.Time.Sub(since)-turndown.WakeAhead.Std())
		}
		since, asleep = edge.Time, edge.Opens
	}
	if asleep {
		total += end.Sub(since)
	}
	return total.Hours() / months
}

// bill has no amount if the price of any part is unknown.
func (t *pricer) bill(p purchase, hours float64) report.Bill {
	bill := report.Bill{Machines: p.String(), Unknown: p.unknown}
	if p.unknown != "" {
		return bill
	}
	hourly := 0.0
	for _, l := range p.lots {
		for _, instanceType := range l.types {
			offer := world.Offer{Type: instanceType, Spot: l.spot}
			price, asked := t.prices[offer]
			if !asked {
				price.Problem = "no price was read for " + instanceType
				if !slices.Contains(t.unpriced, offer) {
					t.unpriced = append(t.unpriced, offer)
				}
			}
			bill.Unknown = cmp.Or(bill.Unknown, price.Problem)
			hourly += price.Hourly * float64(l.count) / float64(len(l.types))
		}
	}
	if bill.Unknown == "" {
		bill.Monthly = toCents(hourly * hours)
	}
	return bill
}

func toCents(dollars float64) *float64 { return new(math.Round(dollars*100) / 100) }

// purchase is a number of machines, or with unknown why they cannot be told.
type purchase struct {
	lots    []lot
	unknown string
}

// lot is machines that are bought alike. With several types the cloud chooses among them, and they count at their mean.
type lot struct {
	count int
	types []string
	spot  bool
}

func (p *purchase) add(more lot) {
	at := slices.IndexFunc(p.lots, func(l lot) bool { return l.spot == more.spot && slices.Equal(l.types, more.types) })
	if at >= 0 {
		p.lots[at].count += more.count
	} else if more.count > 0 {
		p.lots = append(p.lots, more)
	}
}

func (p *purchase) String() string {
	if p.unknown != "" {
		return "unknown machines"
	}
	var parts []string
	for _, l := range p.lots {
		switch types := strings.Join(l.types, ", "); {
		case len(l.types) > 1:
			parts = append(parts, fmt.Sprintf("%d spot (mean of %s)", l.count, types))
		case l.spot:
			parts = append(parts, fmt.Sprintf("%d spot %s", l.count, types))
		default:
			parts = append(parts, fmt.Sprintf("%d %s", l.count, types))
		}
	}
	return cmp.Or(strings.Join(parts, " + "), "no machines")
}
