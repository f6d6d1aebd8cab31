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

const (
	// The versions on offer. Each has 14 months of standard support, and 12 more that cost extra.
	oldestMinor, newestMinor = 31, 36
	rollbackTime             = 7 * 24 * time.Hour
	// controlPlaneBoots is how many times BootTime an update of the control plane takes.
	controlPlaneBoots = 8
)

// clusterUpdate is one of a control plane's version.
type clusterUpdate struct {
	id, to        string
	kind          ekstypes.UpdateType
	status        ekstypes.UpdateStatus
	created, ends time.Time
	receipt       receipt
	failure       string
}

func minorOf(version string) (minor int) {
	_, _ = fmt.Sscanf(strings.TrimPrefix(version, "v"), "1.%d", &minor) // What is no version is 0.
	return minor
}

// BecomingVersion is the one that an update is taking it to, or else the one that it has.
func (c *Cluster) BecomingVersion() string {
	if u := c.running(); u != nil {
		return u.to
	}
	return c.Version
}

func (c *Cluster) running() *clusterUpdate {
	return first(c.updates, func(u *clusterUpdate) bool { return u.status == ekstypes.UpdateStatusInProgress })
}

// status turns to UPDATING late, since that is eventually consistent.
func (c *Cluster) status(now time.Time) ekstypes.ClusterStatus {
	if u := c.running(); u != nil && now.Sub(u.created) > u.ends.Sub(u.created)/controlPlaneBoots {
		return ekstypes.ClusterStatusUpdating
	}
	return ekstypes.ClusterStatusActive
}

func (u *clusterUpdate) describe() *ekstypes.Update {
	out := &ekstypes.Update{
		Id: new(u.id), CreatedAt: timestamp(u.created), Status: u.status, Type: u.kind,
		Params: []ekstypes.UpdateParam{{Type: ekstypes.UpdateParamTypeVersion, Value: new(u.to)}},
	}
	if u.status == ekstypes.UpdateStatusFailed {
		out.Errors = []ekstypes.ErrorDetail{{ErrorCode: ekstypes.ErrorCodeIpNotAvailable, ErrorMessage: new(u.failure)}}
	}
	return out
}

// FailUpdates has each update of the control plane that begins from now on fail with that message, until it is empty.
func (s *Sim) FailUpdates(cluster, message string) error {
	return s.changeCluster(cluster, func(c *Cluster) { c.failure = message })
}

// PublishImage says which minor version an image's kubelet has, and puts the image in a parameter.
func (s *Sim) PublishImage(parameter, image, version string) {
	s.SetParameter(parameter, image)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kubelets[image] = version
}

func ownKubelets() map[string]string {
	kubelets := map[string]string{}
	for minor := oldestMinor; minor <= newestMinor; minor++ {
		version := fmt.Sprint("1.", minor)
		kubelets[ReleaseImage(new(nodeGroup).latestRelease(version))] = version
	}
	return kubelets
}

func (e EKS) DescribeClusterVersions(ctx context.Context, in *eks.DescribeClusterVersionsInput, _ ...func(*eks.Options)) (*eks.DescribeClusterVersionsOutput, error) {
	return read(ctx, e.front, in, func(_ *state, out *eks.DescribeClusterVersionsOutput) (err error) {
		if err := simulatesOnly(in, "MaxResults", "NextToken"); err != nil {
			return err
		}
		var versions []ekstypes.ClusterVersionInformation
		for minor := oldestMinor; minor <= newestMinor; minor++ {
			released := time.Date(2025, time.Month(10+4*(minor-34)), 2, 0, 0, 0, 0, time.UTC)
			versions = append(versions, ekstypes.ClusterVersionInformation{
				ClusterVersion: new(fmt.Sprint("1.", minor)), ReleaseDate: &released,
				EndOfStandardSupportDate: new(released.AddDate(0, 14, 0)), EndOfExtendedSupportDate: new(released.AddDate(0, 26, 0)),
			})
		}
		key := func(v ekstypes.ClusterVersionInformation) string { return *v.ClusterVersion }
		out.ClusterVersions, out.NextToken, err = page(e.front, versions, key, in.NextToken, in.MaxResults, pageLimits{1, 100, 100})
		return err
	})
}

func (e EKS) UpdateClusterVersion(ctx context.Context, in *eks.UpdateClusterVersionInput, _ ...func(*eks.Options)) (*eks.UpdateClusterVersionOutput, error) {
	return write(ctx, e.front, in, func(out *eks.UpdateClusterVersionOutput) error {
		s := e.sim
		c, err := s.existingCluster(in.Name)
		if err := cmp.Or(err, simulatesOnly(in, "Name", "Version", "ClientRequestToken", "Force")); err != nil {
			return err
		}
		u := &clusterUpdate{
			to: aws.ToString(in.Version), kind: ekstypes.UpdateTypeVersionUpdate, status: ekstypes.UpdateStatusInProgress,
			created: s.now, ends: s.now.Add(controlPlaneBoots * s.config.BootTime), receipt: receiptOf(in, in.ClientRequestToken), failure: c.failure,
		}
		for _, earlier := range c.updates {
			if repeat, err := u.receipt.repeats(earlier.receipt); repeat || err != nil {
				out.Update = earlier.describe()
				return err
			}
		}
		if err := s.checkClusterUpdate(c, u, in.Force); err != nil {
			return err
		}
		u.id = s.newUUID()
		c.updates, out.Update = append(c.updates, u), u.describe()
		return nil
	})
}

// checkClusterUpdate also tells a rollback from an upgrade.
func (s *Sim) checkClusterUpdate(c *Cluster, u *clusterUpdate, force bool) error {
	from, to, category := minorOf(c.Version), minorOf(u.to), ekstypes.CategoryUpgradeReadiness
	upgraded := slices.ContainsFunc(c.updates, func(last *clusterUpdate) bool {
		return last.kind == ekstypes.UpdateTypeVersionUpdate && last.status == ekstypes.UpdateStatusSuccessful && last.to == c.Version && s.now.Sub(last.ends) < rollbackTime
	})
	behind := func(n *nodeGroup) bool {
		return n.cluster == c.Name && n.amiType != ekstypes.AMITypesCustom && n.image.version != c.Version
	}
	switch {
	case c.running() != nil:
		return inUse("Cannot VersionUpdate because cluster %s currently has an update in progress", c.Name)
	case to == from-1 && upgraded:
		u.kind, category = ekstypes.UpdateTypeVersionRollback, ekstypes.CategoryRollbackReadiness
	case to != from+1 || to > newestMinor:
		return badParameter("Unsupported Kubernetes minor version update from %s to %s", c.Version, u.to)
	case slices.ContainsFunc(s.nodeGroups, behind):
		return badParameter("Nodegroups must be updated to match cluster version %s before updating cluster version", c.Version)
	}
	blocks := func(i *ekstypes.Insight) bool {
		return i.Category == category && i.InsightStatus.Status == ekstypes.InsightStatusValueError
	}
	if !force && slices.ContainsFunc(c.insightsAt(s.now), blocks) {
		return &ekstypes.InvalidStateException{Message: new("The cluster has insights in the ERROR state; resolve them, or use force")}
	}
	return nil
}

func (c *Cluster) nextEvent() (next time.Time) {
	if u := c.running(); u != nil {
		next = u.ends
	}
	for _, a := range c.addons {
		next = earliest(next, a.ends)
	}
	return next
}

// advanceClusters moves no node and no add-on with the control plane.
func (s *Sim) advanceClusters() {
	for _, c := range s.clusters {
		if u := c.running(); u != nil && s.due(u.ends) && u.failure != "" {
			u.status = ekstypes.UpdateStatusFailed
		} else if u != nil && s.due(u.ends) {
			u.status, c.Version = ekstypes.UpdateStatusSuccessful, u.to
		}
		for _, a := range c.addons {
			if s.due(a.ends) {
				a.finish()
			}
		}
	}
}
