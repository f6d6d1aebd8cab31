package network

import (
	"slices"
	"strconv"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

const renameCure = "give the LoadBalancer a new name as well, which makes a new balancer and moves the clients to it"

func (n *nlb) checkScheme() {
	if live, want := n.live.NLB, n.lb.Spec.NLB.Scheme; live != nil && live.Scheme != want {
		gap := procedure.Hold(report.Refuse("AWS cannot change a balancer's scheme; %s", renameCure)).Showing("scheme", string(live.Scheme), string(want))
		n.pursue(n.lb.Change("scheme", report.Replace, "its scheme differs"), "scheme", gap)
	}
}

func (n *nlb) create() *procedure.Gap {
	if n.live.NLB != nil {
		return nil
	}
	want := n.lb.Spec.NLB
	return write(awsop.CreateNLB{Part: n.ref(awsop.NLBPart, awsworld.Part{Name: n.name}), Scheme: want.Scheme, Subnets: want.Subnets, Firewall: n.live.Firewall, Tags: n.tags()}).
		Showing("name", "", n.name).Showing("scheme", "", string(want.Scheme)).Showing("subnets", "", traffic.List(want.Subnets))
}

func (n *nlb) configure() *procedure.Gap {
	live, want := n.live.NLB, n.lb.Spec.NLB
	if live == nil {
		return nil
	}
	part, subnets, firewalls := n.ref(awsop.NLBPart, live.Part), traffic.SortedSet(slices.Clone(want.Subnets)), []string{n.live.Firewall}
	switch {
	case !slices.Equal(live.Firewalls, firewalls):
		return write(awsop.ConfigureNLB{Part: part, Firewalls: firewalls}).Showing("security groups", traffic.List(live.Firewalls), traffic.List(firewalls))
	case live.CrossZone != want.CrossZone:
		return write(awsop.ConfigureNLB{Part: part, CrossZone: new(want.CrossZone)}).Showing("crossZone", strconv.FormatBool(live.CrossZone), strconv.FormatBool(want.CrossZone))
	case !slices.Equal(live.Subnets, subnets) && !live.Provisioning:
		return write(awsop.ConfigureNLB{Part: part, Subnets: subnets}).Showing("subnets", traffic.List(live.Subnets), traffic.List(subnets))
	}
	return nil
}

func (n *nlb) provisioned() *procedure.Gap {
	switch live := n.live.NLB; {
	case live == nil:
	case live.Failure != "":
		return procedure.Block("AWS failed to provision it (%s); delete load balancer %s, and it is made again", live.Failure, n.name)
	case live.Provisioning:
		return procedure.Await("AWS to provision it", "check load balancer "+n.name)
	}
	return nil
}
