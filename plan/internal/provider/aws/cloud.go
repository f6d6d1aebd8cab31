// Package aws is the pure half of the providers of Auto Scaling groups and of EKS's managed node groups.
package aws

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/provider/aws/network"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
	"github.com/nodetide/nodetide/plan/internal/provider/static"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// Cloud is what the two share.
type Cloud struct{}

// account is one pass's view of what we own in AWS.
type account struct {
	*snapshot.Snapshot
	wants *intent.Wants
	facts *awsworld.Owned
}

func newAccount(s *snapshot.Snapshot, wants *intent.Wants) *account {
	return &account{Snapshot: s, wants: wants, facts: &awsworld.Of(s.World.Cloud).Owned}
}

func (Cloud) Name() string { return "AWS" }

func (Cloud) Provider(manifest *spec.NodeGroupSpec, g *world.Group) group.Planner {
	switch {
	case manifest != nil && manifest.Provider == spec.ProviderEKSManaged, manifest == nil && g != nil && g.Managed != nil:
		return EKSManaged{}
	case manifest != nil && manifest.Provider == spec.ProviderAutoScaling, g != nil:
		return AutoScaling{}
	}
	return static.Planner{}
}

func (Cloud) Settings(source *spec.Source) provider.Settings {
	settings := provider.Settings{Section: "spec.aws", AccountField: "spec.aws.accountID", RegionField: "spec.aws.region", Credentials: "AWS_PROFILE"}
	if given := source.Cluster.Spec.AWS; given != nil {
		settings.Given, settings.Account = true, given.AccountID
	}
	return settings
}

// Misplaced has nothing to add to the account and the region.
func (Cloud) Misplaced(*snapshot.Snapshot) string { return "" }

func (Cloud) Owner(entry *state.Owned) provider.Owner {
	if entry.Cluster != "" {
		return EKSManaged{}
	}
	return AutoScaling{}
}

func (c Cloud) Entry(source *spec.Source, name string, manifest *spec.NodeGroupSpec) state.Owned {
	return c.entry(source, name, manifest.Provider == spec.ProviderEKSManaged)
}

func (c Cloud) EntryOf(source *spec.Source, name string, g *world.Group) state.Owned {
	return c.entry(source, name, g.Managed != nil)
}

func (c Cloud) entry(source *spec.Source, name string, managed bool) state.Owned {
	cluster := c.ClusterName(source)
	if managed {
		return state.Owned{Manifest: name, Name: name, Cluster: cluster, Template: cluster + "-" + name + "-managed"}
	}
	return state.Owned{Manifest: name, Name: cluster + "-" + name, Template: cluster + "-" + name}
}

func (Cloud) ClusterName(source *spec.Source) string {
	if settings := source.Cluster.Spec.AWS; settings != nil {
		return settings.ClusterName
	}
	return source.Cluster.Metadata.Name
}

func (Cloud) MachineID(node *world.Node) string { return awsworld.InstanceID(node) }

func (Cloud) VirtualOwner(node *world.Node) string {
	if awsworld.OnFargate(node) {
		return "Fargate"
	}
	return ""
}

func (Cloud) ControlPlane(source *spec.Source) *snapshot.ControlPlane {
	if source.Cluster.Spec.Platform != spec.PlatformEKS {
		return nil
	}
	timings := snapshot.NamedTimings(spec.ProfileDefault)
	timings.Lease, timings.Grace = spec.Duration(40*time.Second), spec.Duration(50*time.Second)
	return &snapshot.ControlPlane{Service: "EKS", Timings: timings, RollbackTime: 7 * 24 * time.Hour, ExtendedSupport: 0.50}
}

// TakesTuning leaves out Bottlerocket, which has no such settings.
func (Cloud) TakesTuning(template *spec.Template) bool {
	return template.Bootstrap == spec.BootstrapAL2023
}

func (Cloud) Finish(s *snapshot.Snapshot, wants *intent.Wants) {
	r := newAccount(s, wants)
	for _, pool := range s.Pools {
		r.unprotect(pool)
	}
	r.admitRoles()
}

func (Cloud) Queue(source *spec.Source) string {
	if settings := source.Cluster.Spec.AWS; settings != nil {
		return settings.InterruptionQueue
	}
	return ""
}

// OwnsHook leaves out any hook that may be for a backup, which we must not cut short.
func (c Cloud) OwnsHook(source *spec.Source, pool *snapshot.Pool, name string) bool {
	if managed := pool.Group.Managed; strings.HasPrefix(name, "nodetide") || (managed != nil && name == managed.Hook) {
		return true
	}
	return pool.Spec != nil && slices.ContainsFunc(pool.Spec.LifecycleHooks, func(hook spec.LifecycleHook) bool {
		target := hook.NotificationARN
		return hook.Name == name && (target == "" || (strings.Contains(target, ":sqs:") && strings.HasSuffix(target, ":"+path.Base(c.Queue(source)))))
	})
}

func (Cloud) Network(balancers *traffic.Set) provider.Network {
	return network.NewPlanner(balancers, readLag)
}
