package awsop

import (
	"fmt"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

// NetworkOp is a write to a load balancer, a security group or a DNS name. Each is safe to repeat.
type NetworkOp interface {
	op.CloudOp
	network()
}

type onNetwork struct{}

func (onNetwork) OnCloud() {}
func (onNetwork) network() {}

// PartKind is a kind of part of a load balancer.
type PartKind string

// The kinds of parts.
const (
	NLBPart         PartKind = "load balancer"
	ListenerPart    PartKind = "listener"
	TargetGroupPart PartKind = "target group"
	FirewallPart    PartKind = "security group"
)

// Part is a part of the balancer so named. An op on one is rejected unless its world.OwnerTag is Owner.
type Part struct {
	onNetwork
	Kind     PartKind
	Balancer string
	// ID is empty in an op that creates it.
	Name, ID string
	Owner    string
}

// OnPart is an op on a Part.
type OnPart interface{ Subject() Part }

// Subject returns p, for the ops that embed it.
func (p Part) Subject() Part { return p }

// PartsTarget begins the target of every op on a balancer's parts.
func PartsTarget(balancer string) string { return "nlb/" + balancer + "/" }

func (p Part) Target() string { return PartsTarget(p.Balancer) + p.Label() }

// Label is the part in words.
func (p Part) Label() string { return string(p.Kind) + " " + p.Name }

// CreateFirewall creates a security group that admits nothing.
type CreateFirewall struct {
	Part
	VPC  string
	Tags map[string]string
}

func (o CreateFirewall) String() string { return "create " + o.Label() }

// CreateNLB creates a Network Load Balancer.
type CreateNLB struct {
	Part
	Scheme   spec.Scheme
	Subnets  []string
	Firewall string
	Tags     map[string]string
}

func (o CreateNLB) String() string { return "create " + o.Label() }

// ConfigureNLB sets the first of its settings that is not nil.
type ConfigureNLB struct {
	Part
	Firewalls, Subnets []string
	CrossZone          *bool
}

func (o ConfigureNLB) String() string { return "configure " + o.Label() }

// CreateTargetGroup creates a target group with its kind's default settings.
type CreateTargetGroup struct {
	Part
	TargetKind awsworld.TargetKind
	Check      awsworld.Check
	Tags       map[string]string
}

func (o CreateTargetGroup) String() string { return "create " + o.Label() }

// SetCheck sets a target group's health check.
type SetCheck struct {
	Part
	Check awsworld.Check
}

func (o SetCheck) String() string { return "set the health check of " + o.Label() }

// ConfigureTargets sets the attributes in which To differs from From.
type ConfigureTargets struct {
	Part
	From, To awsworld.TargetSettings
}

func (o ConfigureTargets) String() string { return "set the attributes of " + o.Label() }

// SetMembers registers targets, or deregisters them.
type SetMembers struct {
	Part
	Members    []awsworld.Member
	Registered bool
}

func (o SetMembers) String() string {
	var ids []string
	for _, member := range o.Members {
		ids = append(ids, member.ID)
	}
	if o.Registered {
		return "register " + report.Some(ids) + " with " + o.Label()
	}
	return "deregister " + report.Some(ids) + " from " + o.Label()
}

// SetListener points a listener at a target group. With no ID, it creates the listener on the NLB.
type SetListener struct {
	Part
	// NLB and TargetGroup are IDs.
	NLB, TargetGroup string
	Port             int
	Protocol         spec.Protocol
	Tags             map[string]string
}

func (o SetListener) String() string {
	if o.ID == "" {
		return "create " + o.Label()
	}
	return "switch the target group of " + o.Label()
}

// SetIdleTimeout sets how long a TCP listener keeps a silent connection.
type SetIdleTimeout struct {
	Part
	Idle time.Duration
}

func (o SetIdleTimeout) String() string { return "set the idle timeout of " + o.Label() }

// TagPart sets tags or, if it sets none, removes some.
type TagPart struct {
	Part
	Set    map[string]string
	Remove []string
}

func (o TagPart) String() string { return "edit the tags of " + o.Label() }

// DeletePart deletes a part. It is stale while that is in use. An NLB takes its listeners with it.
type DeletePart struct{ Part }

func (o DeletePart) String() string { return "delete " + o.Label() }

// FirewallTarget is the target of the ops on a security group's rules.
func FirewallTarget(id string) string { return "firewall/" + id }

// SetRules adds rules to a security group, or removes them. A removal is rejected unless the group or the rule is Owner's.
type SetRules struct {
	onNetwork
	Firewall, Owner string
	Rules           []awsworld.Rule
	Present         bool
}

func (o SetRules) Target() string { return FirewallTarget(o.Firewall) }
func (o SetRules) String() string {
	if o.Present {
		return "admit " + DescribeRules(o.Rules) + " in security group " + o.Firewall
	}
	return "stop admitting " + DescribeRules(o.Rules) + " in security group " + o.Firewall
}

// DescribeRules puts rules in words.
func DescribeRules(rules []awsworld.Rule) string {
	var words []string
	for _, rule := range rules {
		switch {
		case rule.Protocol == awsworld.AnyProtocol:
			words = append(words, "all from "+rule.Source)
		case rule.From == rule.To:
			words = append(words, fmt.Sprintf("%d/%s from %s", rule.From, rule.Protocol, rule.Source))
		default:
			words = append(words, fmt.Sprintf("%d-%d/%s from %s", rule.From, rule.To, rule.Protocol, rule.Source))
		}
	}
	return strings.Join(words, ", ")
}

// NameTarget is the target of the op that writes a DNS name.
func NameTarget(name awsworld.DNSName) string { return "name/" + name.String() }

// SetName replaces a name's records in one write. It is stale unless they are still From.
type SetName struct {
	onNetwork
	Name     awsworld.DNSName
	From, To []awsworld.RecordSet
}

func (o SetName) Target() string { return NameTarget(o.Name) }
func (o SetName) String() string {
	return fmt.Sprintf("%s the DNS record %s in zone %s", setOrDelete(len(o.To) > 0), o.Name.Name, o.Name.Zone)
}
