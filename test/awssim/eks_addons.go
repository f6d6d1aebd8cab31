package awssim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// Addon is the true state of one that EKS installs.
type Addon struct {
	Name, Version string
	// Configuration and Role are what the API has been told, and Edited is a setting that someone changed in the cluster.
	Configuration, Role, Edited string
	// LastMinor, if set, is the last version of Kubernetes for which any release of it exists.
	LastMinor int
	// Broken is a version with which its pods do not start.
	Broken string

	status  ekstypes.AddonStatus
	to      string
	ends    time.Time
	receipt receipt
}

// AddonVersion is the default for a minor version of Kubernetes. It also runs on the next one.
func AddonVersion(minor int) string { return fmt.Sprintf("v1.%d.0-eksbuild.2", minor) }

func (a *Addon) offered(minor int) []string {
	if a.LastMinor != 0 && minor > a.LastMinor {
		return nil
	}
	return []string{fmt.Sprintf("v1.%d.0-eksbuild.10", minor), AddonVersion(minor), AddonVersion(minor - 1)}
}

func (a *Addon) finish() {
	a.status, a.ends = ekstypes.AddonStatusUpdateFailed, time.Time{}
	if a.to != a.Broken {
		a.status, a.Version = ekstypes.AddonStatusActive, a.to
	}
}

// SetAddon installs one, in place of any of its name.
func (s *Sim) SetAddon(cluster string, addon Addon) error {
	addon.status = cmp.Or(addon.status, ekstypes.AddonStatusActive)
	return s.changeCluster(cluster, func(c *Cluster) { c.addons = append(without(c.addons, c.addon(addon.Name)), &addon) })
}

func (c *Cluster) addon(name string) *Addon {
	return first(c.addons, func(a *Addon) bool { return a.Name == name })
}

// Addon returns the cluster's of that name, which it must have.
func (s *Sim) Addon(cluster, name string) Addon {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *s.cluster(cluster).addon(name)
}

func (st *state) existingAddon(cluster, name *string) (*Cluster, *Addon, error) {
	c, err := st.existingCluster(cluster)
	if err != nil {
		return nil, nil, err
	}
	if a := c.addon(aws.ToString(name)); a != nil {
		return c, a, nil
	}
	return nil, nil, notFound("No addon: %s found in cluster: %s", aws.ToString(name), c.Name)
}

func (e EKS) ListAddons(ctx context.Context, in *eks.ListAddonsInput, _ ...func(*eks.Options)) (*eks.ListAddonsOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *eks.ListAddonsOutput) error {
		c, err := st.existingCluster(in.ClusterName)
		if err != nil {
			return err
		}
		var names []string
		for _, a := range c.addons {
			names = append(names, a.Name)
		}
		out.Addons, out.NextToken, err = page(e.front, names, strings.Clone, in.NextToken, in.MaxResults, pageLimits{1, 100, 100})
		return err
	})
}

func (e EKS) DescribeAddon(ctx context.Context, in *eks.DescribeAddonInput, _ ...func(*eks.Options)) (*eks.DescribeAddonOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *eks.DescribeAddonOutput) error {
		_, a, err := st.existingAddon(in.ClusterName, in.AddonName)
		if err != nil {
			return err
		}
		out.Addon = &ekstypes.Addon{AddonName: new(a.Name), AddonVersion: new(a.Version), Status: a.status, Health: &ekstypes.AddonHealth{}}
		if a.Configuration != "" {
			out.Addon.ConfigurationValues = new(a.Configuration)
		}
		if a.Role != "" {
			out.Addon.ServiceAccountRoleArn = new(a.Role)
		}
		if a.status == ekstypes.AddonStatusUpdateFailed {
			out.Addon.Health.Issues = []ekstypes.AddonIssue{{Code: ekstypes.AddonIssueCodeInsufficientNumberOfReplicas, Message: new("The add-on does not have the desired number of replicas.")}}
		}
		return nil
	})
}

func (e EKS) DescribeAddonVersions(ctx context.Context, in *eks.DescribeAddonVersionsInput, _ ...func(*eks.Options)) (*eks.DescribeAddonVersionsOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *eks.DescribeAddonVersionsOutput) error {
		if in.AddonName == nil || in.KubernetesVersion == nil {
			return notSimulated("a list of every add-on or version")
		}
		info, minor := ekstypes.AddonInfo{AddonName: in.AddonName}, minorOf(*in.KubernetesVersion)
		known := &Addon{}
		for _, c := range st.clusters {
			known = cmp.Or(c.addon(*in.AddonName), known)
		}
		for _, version := range known.offered(minor) {
			with := []ekstypes.Compatibility{{ClusterVersion: in.KubernetesVersion, DefaultVersion: version == AddonVersion(minor)}}
			info.AddonVersions = append(info.AddonVersions, ekstypes.AddonVersionInfo{AddonVersion: &version, Compatibilities: with})
		}
		if len(info.AddonVersions) > 0 {
			out.Addons = []ekstypes.AddonInfo{info}
		}
		return simulatesOnly(in, "AddonName", "KubernetesVersion")
	})
}

// UpdateAddon keeps only the settings that it is sent, and an edit in the cluster only under PRESERVE.
func (e EKS) UpdateAddon(ctx context.Context, in *eks.UpdateAddonInput, _ ...func(*eks.Options)) (*eks.UpdateAddonOutput, error) {
	return write(ctx, e.front, in, func(out *eks.UpdateAddonOutput) error {
		c, a, err := e.sim.existingAddon(in.ClusterName, in.AddonName)
		fields := []string{"ClusterName", "AddonName", "AddonVersion", "ClientRequestToken", "ConfigurationValues", "ResolveConflicts", "ServiceAccountRoleArn"}
		if err := cmp.Or(err, simulatesOnly(in, fields...)); err != nil {
			return err
		}
		r, to := receiptOf(in, in.ClientRequestToken), cmp.Or(aws.ToString(in.AddonVersion), a.Version)
		out.Update = &ekstypes.Update{Type: ekstypes.UpdateTypeAddonUpdate, Status: ekstypes.UpdateStatusInProgress}
		switch repeat, err := r.repeats(a.receipt); {
		case repeat || err != nil:
			return err
		case !a.ends.IsZero():
			return inUse("Addon %s cannot be updated as it is currently in UPDATING state", a.Name)
		case !slices.Contains(a.offered(minorOf(c.Version)), to):
			return badParameter("Addon version specified is not supported")
		case a.Edited != "" && (in.ResolveConflicts == "" || in.ResolveConflicts == ekstypes.ResolveConflictsNone):
			a.Broken = to
		case in.ResolveConflicts == ekstypes.ResolveConflictsOverwrite:
			a.Edited = ""
		}
		a.Configuration, a.Role = aws.ToString(in.ConfigurationValues), aws.ToString(in.ServiceAccountRoleArn)
		a.status, a.to, a.ends, a.receipt = ekstypes.AddonStatusUpdating, to, e.sim.now.Add(e.sim.config.BootTime), r
		return nil
	})
}
