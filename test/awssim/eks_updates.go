package awssim

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

type update struct {
	id      string
	created time.Time
	receipt receipt
	status  ekstypes.UpdateStatus
	params  []ekstypes.UpdateParam
	errors  []ekstypes.ErrorDetail
	// config is nil in a version update.
	config *eks.UpdateNodegroupConfigInput
	roll
}

func (n *nodeGroup) running() *update {
	return first(n.updates, func(u *update) bool { return u.status == ekstypes.UpdateStatusInProgress })
}

func (n *nodeGroup) busy() bool { return n.updating || n.running() != nil }

func (n *nodeGroup) rolling() bool {
	return n.updating || n.running() != nil && n.running().config == nil
}

func (u *update) fail(code ekstypes.ErrorCode, message string, resources []string) {
	u.status, u.errors = ekstypes.UpdateStatusFailed, []ekstypes.ErrorDetail{{ErrorCode: code, ErrorMessage: &message, ResourceIds: resources}}
}

func (u *update) describe() *ekstypes.Update {
	out := &ekstypes.Update{Id: &u.id, CreatedAt: timestamp(u.created), Status: u.status, Type: ekstypes.UpdateTypeVersionUpdate, Params: u.params, Errors: u.errors}
	if u.config != nil {
		out.Type = ekstypes.UpdateTypeConfigUpdate
	}
	return deepCopy(out)
}

// startUpdate answers a repeated call with the update that it started, whatever came of that.
func (s *Sim) startUpdate(cluster, name *string, r receipt, draft func(*nodeGroup, *group, *update) error) (*ekstypes.Update, error) {
	n, err := s.existingNodeGroup(cluster, name)
	if err != nil {
		return nil, err
	}
	for _, earlier := range n.updates {
		if repeat, err := r.repeats(earlier.receipt); repeat || err != nil {
			return earlier.describe(), err
		}
	}
	g := s.group(n.group)
	if n.busy() || n.status != ekstypes.NodegroupStatusActive || g == nil {
		return nil, inUse("Nodegroup cannot be updated as it is currently not in Active State")
	}
	u := &update{created: s.now, receipt: r, status: ekstypes.UpdateStatusInProgress}
	if err := draft(n, g, u); err != nil {
		return nil, err
	}
	u.id = s.newUUID()
	n.updates = append(n.updates, u)
	s.checkSoon(n)
	return u.describe(), nil
}

func (e EKS) UpdateNodegroupConfig(ctx context.Context, in *eks.UpdateNodegroupConfigInput, _ ...func(*eks.Options)) (*eks.UpdateNodegroupConfigOutput, error) {
	return write(ctx, e.front, in, func(out *eks.UpdateNodegroupConfigOutput) (err error) {
		out.Update, err = e.sim.startUpdate(in.ClusterName, in.NodegroupName, receiptOf(in, in.ClientRequestToken), func(_ *nodeGroup, g *group, u *update) error {
			u.config = deepCopy(in)
			u.config.Labels, u.config.Taints = cmp.Or(u.config.Labels, &ekstypes.UpdateLabelsPayload{}), cmp.Or(u.config.Taints, &ekstypes.UpdateTaintsPayload{})
			return cmp.Or(
				simulatesOnly(in, "ClusterName", "NodegroupName", "ClientRequestToken", "Labels", "Taints", "ScalingConfig", "UpdateConfig"),
				checkEdits(u.config), checkScaling(resized(g.min, g.max, g.desired, in.ScalingConfig)), checkUpdateConfig(in.UpdateConfig))
		})
		return err
	})
}

func checkEdits(in *eks.UpdateNodegroupConfigInput) error {
	labels, set, remove := in.Labels, taintsFrom(in.Taints.AddOrUpdateTaints), taintsFrom(in.Taints.RemoveTaints)
	switch {
	case len(labels.AddOrUpdateLabels)+len(labels.RemoveLabels)+len(set)+len(remove) == 0 && in.ScalingConfig == nil && in.UpdateConfig == nil:
		return badParameter("No changes were specified for the node group.")
	case len(edited(labels.AddOrUpdateLabels, nil, labels.RemoveLabels)) < len(labels.AddOrUpdateLabels), len(editedTaints(set, nil, remove)) < len(set):
		return badParameter("A label or taint cannot be both set and removed.")
	}
	return cmp.Or(checkLabels(labels.AddOrUpdateLabels), checkTaints(set), checkTaints(remove))
}

func (e EKS) UpdateNodegroupVersion(ctx context.Context, in *eks.UpdateNodegroupVersionInput, _ ...func(*eks.Options)) (*eks.UpdateNodegroupVersionOutput, error) {
	return write(ctx, e.front, in, func(out *eks.UpdateNodegroupVersionOutput) (err error) {
		out.Update, err = e.sim.startUpdate(in.ClusterName, in.NodegroupName, receiptOf(in, in.ClientRequestToken), func(n *nodeGroup, _ *group, u *update) (err error) {
			u.image, err = e.sim.nextImage(n, in.LaunchTemplate, in.Version, in.ReleaseVersion)
			u.force, u.params = in.Force, []ekstypes.UpdateParam{
				{Type: ekstypes.UpdateParamTypeVersion, Value: new(u.image.version)}, {Type: ekstypes.UpdateParamTypeReleaseVersion, Value: new(u.image.release)},
			}
			if source := u.image.source; source != nil {
				u.params = append(u.params, ekstypes.UpdateParam{Type: ekstypes.UpdateParamTypeLaunchTemplateName, Value: source.Name},
					ekstypes.UpdateParam{Type: ekstypes.UpdateParamTypeLaunchTemplateVersion, Value: source.Version})
			}
			return err
		})
		return err
	})
}

func (s *Sim) continueUpdate(n *nodeGroup, u *update, told answers) {
	g := s.group(n.group)
	current, intact := s.currentCopy(g)
	switch {
	case !intact:
		u.fail(ekstypes.ErrorCodeUnknown, "The Auto Scaling group or its launch template was changed outside EKS", []string{n.group})
		return
	case u.config != nil:
		s.applyConfig(n, g, u.config)
		u.status = ekstypes.UpdateStatusSuccessful
	case u.to == 0:
		s.beginRoll(n, g, u, current)
	default:
		s.continueRoll(n, g, u, told)
	}
	s.reviewSoon(g)
	if n.running() != nil {
		s.checkSoon(n)
	} else {
		s.syncNodeGroup(n)
	}
}

// currentCopy returns the version of EKS's template that a group launches, if it is as EKS left it.
func (st *state) currentCopy(g *group) (launchChoice, bool) {
	if g == nil || g.deleting || g.mixed == nil {
		return launchChoice{}, false
	}
	current, err := st.resolveSpec(g.mixed.LaunchTemplate.LaunchTemplateSpecification)
	return current, err == nil && current.template.name == g.name
}

// applyConfig also relabels running instances. A lower size ends nodes undrained.
func (s *Sim) applyConfig(n *nodeGroup, g *group, in *eks.UpdateNodegroupConfigInput) {
	g.min, g.max, g.desired = resized(g.min, g.max, g.desired, in.ScalingConfig)
	g.desired = min(max(g.desired, g.min), g.max)
	n.updateConfig = cmp.Or(in.UpdateConfig, n.updateConfig)
	n.labels = edited(n.labels, in.Labels.AddOrUpdateLabels, in.Labels.RemoveLabels)
	n.taints = editedTaints(n.taints, taintsFrom(in.Taints.AddOrUpdateTaints), taintsFrom(in.Taints.RemoveTaints))
	if len(in.Labels.AddOrUpdateLabels)+len(in.Labels.RemoveLabels)+len(in.Taints.AddOrUpdateTaints)+len(in.Taints.RemoveTaints) > 0 {
		// They are in the user data of EKS's own template, which gets a version for them. The nodes stay.
		current, _ := s.currentCopy(g)
		current.template.versions = append(current.template.versions, templateVersion{data: current.data(), created: s.now})
		g.pointAt(current.template, len(current.template.versions))
	}
	for _, i := range s.counted(g) {
		s.label(i, n)
	}
}

// updatesOf returns a node group's updates. Without a node group they are the cluster's.
func (st *state) updatesOf(cluster, name *string) (updates []*ekstypes.Update, err error) {
	if name == nil {
		c, err := st.existingCluster(cluster)
		for _, u := range cmp.Or(c, &Cluster{}).updates {
			updates = append(updates, u.describe())
		}
		return updates, err
	}
	n, err := st.existingNodeGroup(cluster, name)
	for _, u := range cmp.Or(n, &nodeGroup{}).updates {
		updates = append(updates, u.describe())
	}
	return updates, err
}

// ListUpdates does not list by age, as EKS promises no order.
func (e EKS) ListUpdates(ctx context.Context, in *eks.ListUpdatesInput, _ ...func(*eks.Options)) (*eks.ListUpdatesOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *eks.ListUpdatesOutput) error {
		updates, err := st.updatesOf(in.Name, in.NodegroupName)
		if err := cmp.Or(simulatesOnly(in, "Name", "NodegroupName", "MaxResults", "NextToken"), err); err != nil {
			return err
		}
		var ids []string
		for _, u := range updates {
			ids = append(ids, *u.Id)
		}
		slices.Sort(ids)
		out.UpdateIds, out.NextToken, err = page(e.front, ids, strings.Clone, in.NextToken, in.MaxResults, pageLimits{1, 100, 100})
		return err
	})
}

func (e EKS) DescribeUpdate(ctx context.Context, in *eks.DescribeUpdateInput, _ ...func(*eks.Options)) (*eks.DescribeUpdateOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *eks.DescribeUpdateOutput) error {
		updates, err := st.updatesOf(in.Name, in.NodegroupName)
		if err := cmp.Or(simulatesOnly(in, "Name", "NodegroupName", "UpdateId"), err); err != nil {
			return err
		}
		u := first(updates, func(u *ekstypes.Update) bool { return *u.Id == aws.ToString(in.UpdateId) })
		if u == nil {
			return notFound("No update found for ID: %s", aws.ToString(in.UpdateId))
		}
		out.Update = u
		return nil
	})
}
