package aws

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/nodetide/nodetide/internal/k8stext"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// offersTTL is how long EKS's lists of versions, and its insights, are used before they are read again.
const offersTTL = 5 * time.Minute

// offers is what changes slowly about one cluster at one version, with one target.
type offers struct {
	of      world.ControlPlaneQuery
	version string
	at      time.Time
	support map[string]world.Support
	// addons holds Offered and Default, by name.
	addons     map[string]world.Addon
	deprecated []world.DeprecatedAPI
	insights   []world.Insight
}

func (c *Cloud) readControlPlane(ctx context.Context, q world.ControlPlaneQuery) (world.ManagedControlPlane, error) {
	if q.Cluster == "" {
		return world.ManagedControlPlane{}, nil
	}
	facts, err := c.describeControlPlane(ctx, q)
	if err != nil {
		facts = world.ManagedControlPlane{}
	}
	facts.Read = outcome(err)
	return facts, err
}

func (c *Cloud) describeControlPlane(ctx context.Context, q world.ControlPlaneQuery) (facts world.ManagedControlPlane, err error) {
	// The updates come first, so that one which has just ended is never seen with the version from before it.
	updates, err := c.readUpdates(ctx, managedKey{cluster: q.Cluster}, time.Time{})
	if err != nil {
		return facts, err
	}
	cluster, err := c.describeCluster(ctx, q.Cluster)
	if err != nil {
		return facts, err
	}
	c.cluster = describedCluster{cluster, c.now()}
	facts.Version, facts.Busy = sdk.ToString(cluster.Version), cluster.Status != ekstypes.ClusterStatusActive
	for _, u := range updates {
		facts.Busy = facts.Busy || u.Running
		if u.kind != ekstypes.UpdateTypeVersionUpdate && u.kind != ekstypes.UpdateTypeVersionRollback {
			continue
		}
		facts.Update = world.VersionUpdate{ID: u.ID, To: u.to, Running: u.Running, Failure: u.Failure}
		if u.Failure == "" && u.to == facts.Version {
			facts.Upgraded = time.Time{}
			if u.kind == ekstypes.UpdateTypeVersionUpdate {
				facts.Upgraded = u.created
			}
		}
	}
	if o := c.offers; o.of != q || o.version != facts.Version || c.now().Sub(o.at) >= offersTTL {
		c.offers, err = c.readOffers(ctx, q, facts.Version)
		if err != nil {
			return facts, err
		}
	}
	facts.Support, facts.Deprecated, facts.Insights = c.offers.support, c.offers.deprecated, c.offers.insights
	facts.Addons, err = c.readAddons(ctx, q)
	return facts, err
}

func (c *Cloud) readOffers(ctx context.Context, q world.ControlPlaneQuery, version string) (offers, error) {
	o := offers{of: q, version: version, at: c.now(), support: map[string]world.Support{}, addons: map[string]world.Addon{}}
	err := eachPage("eks:DescribeClusterVersions", func(token *string) (*string, error) {
		out, err := c.clients.EKS.DescribeClusterVersions(ctx, &eks.DescribeClusterVersionsInput{NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, v := range out.ClusterVersions {
			o.support[sdk.ToString(v.ClusterVersion)] = world.Support{Ends: sdk.ToTime(v.EndOfStandardSupportDate), ExtendedEnds: sdk.ToTime(v.EndOfExtendedSupportDate)}
		}
		return out.NextToken, nil
	})
	if err == nil && version != q.Target {
		err = c.readInsights(ctx, &o)
	}
	if err != nil {
		return offers{}, err
	}
	return o, nil
}

// readInsights takes those that fail. An API that is called is named as the API server's own metric would name it.
func (c *Cloud) readInsights(ctx context.Context, o *offers) error {
	filter := &ekstypes.InsightsFilter{Categories: []ekstypes.Category{ekstypes.CategoryUpgradeReadiness}, Statuses: []ekstypes.InsightStatusValue{ekstypes.InsightStatusValueError}}
	if world.MinorOf(o.of.Target) < world.MinorOf(o.version) {
		filter.Categories[0] = ekstypes.CategoryRollbackReadiness
	}
	var failing []ekstypes.InsightSummary
	err := eachPage("eks:ListInsights", func(token *string) (*string, error) {
		out, err := c.clients.EKS.ListInsights(ctx, &eks.ListInsightsInput{ClusterName: &o.of.Cluster, Filter: filter, NextToken: token})
		if err != nil {
			return nil, err
		}
		failing = append(failing, out.Insights...)
		return out.NextToken, nil
	})
	for _, summary := range failing {
		if world.MinorOf(sdk.ToString(summary.KubernetesVersion)) > max(world.MinorOf(o.of.Target), world.MinorOf(o.version)) {
			continue
		}
		out, err := c.clients.EKS.DescribeInsight(ctx, &eks.DescribeInsightInput{ClusterName: &o.of.Cluster, Id: summary.Id})
		if err != nil {
			return explain("eks:DescribeInsight", err)
		}
		insight := cmp.Or(out.Insight, &ekstypes.Insight{})
		called := calledAPIs(insight)
		o.deprecated = append(o.deprecated, called...)
		if len(called) == 0 {
			name := strings.Join(strings.Fields(strings.ToLower(sdk.ToString(summary.Name))), "-")
			reason := sdk.ToString(cmp.Or(insight.InsightStatus, &ekstypes.InsightStatus{}).Reason)
			o.insights = append(o.insights, world.Insight{Name: name, Reason: reason, Cure: sdk.ToString(insight.Recommendation)})
		}
	}
	return err
}

var apiPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/([^/]+)/([^/]+)`)

func calledAPIs(insight *ekstypes.Insight) (apis []world.DeprecatedAPI) {
	for _, detail := range cmp.Or(insight.CategorySpecificSummary, &ekstypes.InsightCategorySpecificSummary{}).DeprecationDetails {
		path := apiPath.FindStringSubmatch(sdk.ToString(detail.Usage))
		if path == nil || len(detail.ClientStats) == 0 {
			continue
		}
		api := world.DeprecatedAPI{Name: k8stext.APIName(path[1], path[2], path[3]), RemovedIn: world.MinorOf(sdk.ToString(detail.StopServingVersion))}
		for _, client := range detail.ClientStats {
			api.Callers = append(api.Callers, sdk.ToString(client.UserAgent))
		}
		apis = append(apis, api)
	}
	return apis
}

func (c *Cloud) setClusterVersion(ctx context.Context, o op.SetClusterVersion) (update string, err error) {
	cluster, err := c.describeCluster(ctx, o.Cluster)
	if err != nil {
		return "", beforeWrite(err)
	}
	if version := sdk.ToString(cluster.Version); version != o.From || cluster.Status != ekstypes.ClusterStatusActive {
		return "", op.Stale("cluster %s is now %s at %s", o.Cluster, cluster.Status, version)
	}
	out, err := c.clients.EKS.UpdateClusterVersion(ctx, &eks.UpdateClusterVersionInput{
		Name: &o.Cluster, Version: &o.To, Force: o.Force, ClientRequestToken: clientToken(o.Cluster, o.To, strconv.FormatBool(o.Force), o.Token),
	}, onceInEKS)
	if err != nil {
		return "", afterWrite("eks:UpdateClusterVersion", err)
	}
	return updateID(out.Update), nil
}

// shownByControlPlane is shownBy for the ops on a control plane and its add-ons.
func (a awaited) shownByControlPlane(facts world.ManagedControlPlane) bool {
	if o, ofAddon := a.op.(op.SetAddonVersion); ofAddon {
		return slices.ContainsFunc(facts.Addons, func(addon world.Addon) bool {
			return addon.Name == o.Addon && (addon.Busy || (addon.Version == o.To && !addon.Failed))
		})
	}
	return facts.Update.ID == a.update
}

func (a awaited) layOverControlPlane(facts *world.ManagedControlPlane) {
	switch o := a.op.(type) {
	case op.SetClusterVersion:
		facts.Busy, facts.Update = true, world.VersionUpdate{ID: a.update, To: o.To, Running: true}
	case op.SetAddonVersion:
		facts.Addons = slices.Clone(facts.Addons)
		for i := range facts.Addons {
			facts.Addons[i].Busy = facts.Addons[i].Busy || facts.Addons[i].Name == o.Addon
		}
	}
}
