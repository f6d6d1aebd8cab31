package network

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// route is a role on an NLB: its listener and target group.
type route struct {
	*nlb
	role traffic.Role
	// kind and groupName are those of the target group that it should have, and group is that, once it exists.
	kind      awsworld.TargetKind
	groupName string
	group     *awsworld.TargetGroup
	// listener may be nil. former is the other target group of ours that it still forwards to, or nil.
	listener *awsworld.Listener
	former   *awsworld.TargetGroup
}

func (n *nlb) newRoute(declared traffic.Role) *route {
	r := &route{nlb: n, role: declared, listener: n.live.Listener(declared.Port)}
	r.kind = awsworld.TargetKind{VPC: n.vpc, Protocol: declared.Protocol, Port: declared.TargetPort, ByAddress: n.byAddress(declared)}
	if r.listener != nil {
		r.former = n.live.TargetGroup(r.listener.TargetGroup)
	}
	if declared.Kept && r.former != nil {
		r.kind = r.former.TargetKind
	}
	// The name follows from all that cannot change, so that a change of that makes a new group.
	identity := fmt.Sprintf("%s %s %d %t", r.kind.VPC, r.kind.Protocol, r.kind.Port, r.kind.ByAddress)
	r.groupName = fmt.Sprintf("%s-%d-%.5s", n.name, declared.Port, fmt.Sprintf("%x", sha256.Sum256([]byte(identity))))
	r.group = n.live.TargetGroup(r.groupName)
	if r.former == r.group {
		r.former = nil
	}
	return r
}

// byAddress reports whether a role may have machines that are no instances of a group.
func (b *Planner) byAddress(r traffic.Role) bool {
	return r.Kept || slices.ContainsFunc(b.Pools, func(pool *snapshot.Pool) bool {
		return pool.Spec != nil && pool.Spec.Provider == spec.ProviderStatic && slices.Contains(r.NodeGroups, pool.Name)
	})
}

func (r *route) keep() {
	port := report.Topic(strconv.Itoa(r.role.Port))
	r.advance("port-"+port, r.action(r.listener != nil), "role "+r.role.Name, r.createGroup, r.check, r.attributes, r.try, r.listen, r.idle, r.serve)
	if r.group != nil {
		r.keepMembers("targets-"+port, r.group, r.memberEdits)
	}
	if r.former != nil {
		r.keepMembers("former-targets-"+port, r.former, r.departures)
	}
	if !r.forwards() || r.serve() != nil {
		r.lb.Lacks = cmp.Or(r.lb.Lacks, "role "+r.role.Name+" of balancer "+r.lb.Name+" to have a healthy target")
	}
}

func (r *route) forwards() bool {
	return r.group != nil && r.listener != nil && r.listener.TargetGroup == r.group.ID
}

func (r *route) wantedCheck() awsworld.Check {
	h := r.role.HealthCheck
	return awsworld.Check{Protocol: h.Protocol, Path: h.Path, Port: h.Port, Interval: h.Interval.Std(), Healthy: h.Threshold, Unhealthy: h.Threshold}
}

func describeCheck(c awsworld.Check) string {
	return fmt.Sprintf("%s :%d%s every %s, %d up and %d down", c.Protocol, c.Port, c.Path, spec.Duration(c.Interval), c.Healthy, c.Unhealthy)
}

func describeKind(kind awsworld.TargetKind) string {
	if kind.ByAddress {
		return fmt.Sprintf("%d/%s of addresses", kind.Port, kind.Protocol)
	}
	return fmt.Sprintf("%d/%s of instances", kind.Port, kind.Protocol)
}

func (r *route) createGroup() *procedure.Gap {
	if r.group != nil {
		return nil
	}
	var targets []string
	for _, m := range r.role.Targets {
		targets = append(targets, m.Name())
	}
	create := awsop.CreateTargetGroup{Part: r.ref(awsop.TargetGroupPart, awsworld.Part{Name: r.groupName}), TargetKind: r.kind, Check: r.wantedCheck(), Tags: r.tags()}
	return write(create).Showing("target group", "", r.groupName).Showing("healthCheck", "", describeCheck(create.Check)).Showing("targets", "", report.Some(targets))
}

func (r *route) check() *procedure.Gap {
	want := r.wantedCheck()
	if r.group == nil || r.group.Check == want {
		return nil
	}
	return write(awsop.SetCheck{Part: r.ref(awsop.TargetGroupPart, r.group.Part), Check: want}).Showing("healthCheck", describeCheck(r.group.Check), describeCheck(want))
}

func (r *route) wantedSettings() awsworld.TargetSettings {
	want := r.kind.Defaults()
	want.Sticky, want.ProxyProtocol = r.role.StickySessions, r.role.ProxyProtocol
	// With the client's address kept, a target that calls its own balancer is never answered.
	want.KeepsClientIP = want.KeepsClientIP && !r.role.APIServer
	if delay := r.role.DeregistrationDelay; delay != nil {
		want.DeregistrationDelay = delay.Std()
	}
	if cut := r.role.TerminateUnhealthyConnections; cut != nil {
		want.CutUnhealthy = *cut
	}
	return want
}

func (r *route) attributes() *procedure.Gap {
	have, want, part := r.kind.Defaults(), r.wantedSettings(), awsworld.Part{Name: r.groupName}
	if r.group != nil {
		have, part = r.group.Settings, r.group.Part
	}
	if r.kind.Protocol == spec.ProtocolUDP {
		// AWS fixes these.
		want.CutUnhealthy, want.KeepsClientIP = have.CutUnhealthy, have.KeepsClientIP
	}
	if have == want {
		return nil
	}
	show := strconv.FormatBool
	return write(awsop.ConfigureTargets{Part: r.ref(awsop.TargetGroupPart, part), From: have, To: want}).
		Showing("deregistrationDelay", spec.Duration(have.DeregistrationDelay).String(), spec.Duration(want.DeregistrationDelay).String()).
		Showing("stickySessions", show(have.Sticky), show(want.Sticky)).Showing("proxyProtocol", show(have.ProxyProtocol), show(want.ProxyProtocol)).
		Showing("terminateUnhealthyConnections", show(have.CutUnhealthy), show(want.CutUnhealthy)).
		Showing("client IP preservation", show(have.KeepsClientIP), show(want.KeepsClientIP))
}

// try proves a new target group before it replaces one that serves. AWS checks only the groups
// that a listener forwards to, so it gets one on a spare port, which the security group keeps shut.
func (r *route) try() *procedure.Gap {
	if r.group == nil || r.former == nil || !r.former.Has(awsworld.Healthy) || len(r.role.Targets) == 0 || (r.group.Has(awsworld.Healthy) && !r.coming(r.group)) {
		return nil
	}
	if slices.ContainsFunc(r.live.Listeners, func(l *awsworld.Listener) bool { return l.TargetGroup == r.group.ID }) {
		return r.awaitHealth()
	}
	port := math.MaxUint16 - slices.Index(r.routes, r)
	for r.live.Listener(port) != nil || r.routeOn(port) != nil {
		port -= len(r.routes)
	}
	return r.forward(port, awsworld.Part{Name: r.listenerName(port)})
}

func (n *nlb) routeOn(port int) *route {
	if at := slices.IndexFunc(n.routes, func(r *route) bool { return r.role.Port == port }); at >= 0 {
		return n.routes[at]
	}
	return nil
}

func (n *nlb) listenerName(port int) string { return n.name + ":" + strconv.Itoa(port) }

func (r *route) forward(port int, listener awsworld.Part) *procedure.Gap {
	if r.live.NLB == nil || r.group == nil {
		return r.after("the balancer to be created")
	}
	return write(awsop.SetListener{Part: r.ref(awsop.ListenerPart, listener), NLB: r.live.NLB.ID, TargetGroup: r.group.ID, Port: port, Protocol: r.role.Protocol, Tags: r.tags()})
}

func (r *route) listen() *procedure.Gap {
	if r.forwards() {
		return nil
	}
	listener, before := awsworld.Part{Name: r.listenerName(r.role.Port)}, ""
	if r.listener != nil {
		listener, before = r.listener.Part, r.listener.TargetGroup
	}
	if r.former != nil {
		before = describeKind(r.former.TargetKind)
	}
	return r.forward(r.role.Port, listener).Showing(r.role.PortName(), before, describeKind(r.kind))
}

func (r *route) idle() *procedure.Gap {
	want := cmp.Or(r.role.IdleTimeout.Std(), awsworld.DefaultIdleTimeout)
	if r.listener == nil || r.role.Protocol != spec.ProtocolTCP || r.listener.IdleTimeout == want {
		return nil
	}
	return write(awsop.SetIdleTimeout{Part: r.ref(awsop.ListenerPart, r.listener.Part), Idle: want}).
		Showing("idleTimeout", spec.Duration(r.listener.IdleTimeout).String(), spec.Duration(want).String())
}

// serve requires a healthy target only of the API role. What is behind another may not be deployed yet.
func (r *route) serve() *procedure.Gap {
	switch {
	case !r.forwards() || len(r.role.Targets) == 0 || r.group.Has(awsworld.Healthy):
		return nil
	case r.role.APIServer || r.coming(r.group):
		return r.awaitHealth()
	}
	r.NoteOnce("no target of role %s of LoadBalancer %s is healthy; %s", r.role.Name, r.lb.Name, r.healthCure())
	return nil
}

func (r *route) awaitHealth() *procedure.Gap {
	return procedure.Await("a healthy target in "+r.groupName, r.healthCure())
}

func (r *route) healthCure() string {
	h := r.role.HealthCheck
	return strings.TrimSpace(fmt.Sprintf("check that the nodes answer %s probes on port %d %s", h.Protocol, h.Port, h.Path))
}

// unsteady reports whether a withdrawn target has yet to drain, or another to pass its health checks.
func (r *route) unsteady() bool {
	if !r.forwards() {
		return r.listener != nil
	}
	return slices.ContainsFunc(r.role.Members, func(m *snapshot.Machine) bool {
		id := memberID(r.group, m)
		health := r.group.Member(id)
		if r.Withdrawn(m) {
			return health != ""
		}
		return id != "" && slices.Contains(r.role.Targets, m) && health != awsworld.Healthy && health != awsworld.Unused
	})
}
