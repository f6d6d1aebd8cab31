package awssim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// lookBack is for how long an insight remembers a call.
const lookBack = 30 * 24 * time.Hour

// deprecatedCall is the last one to an API that a version removes.
type deprecatedCall struct {
	path, removedIn, agent string
	at                     time.Time
}

// CallDeprecated is a request for a path such as /apis/batch/v1beta1/cronjobs, which that minor version no longer serves.
func (s *Sim) CallDeprecated(cluster, path, removedIn, agent string) error {
	return s.changeCluster(cluster, func(c *Cluster) {
		c.calls = append(slices.Clip(c.calls), deprecatedCall{path, removedIn, agent, s.now})
	})
}

// FailInsight adds one that is in the state ERROR for good.
func (s *Sim) FailInsight(cluster string, category ekstypes.Category, name, reason string) error {
	return s.changeCluster(cluster, func(c *Cluster) {
		c.insights = append(slices.Clip(c.insights), &ekstypes.Insight{
			Id: new(s.newUUID()), Name: &name, Category: category, InsightStatus: &ekstypes.InsightStatus{Status: ekstypes.InsightStatusValueError, Reason: &reason},
		})
	})
}

// insightsAt has an API that the next version removes as an error, and one that a later version does as a warning.
func (c *Cluster) insightsAt(now time.Time) []*ekstypes.Insight {
	insights := slices.Clone(c.insights)
	for n, call := range c.calls {
		status, detail := ekstypes.InsightStatusValuePassing, ekstypes.DeprecationDetail{Usage: &call.path, StopServingVersion: &call.removedIn}
		if ahead := minorOf(call.removedIn) - minorOf(c.Version); now.Sub(call.at) < lookBack && ahead > 0 {
			status, detail.ClientStats = ekstypes.InsightStatusValueWarning, []ekstypes.ClientStat{{UserAgent: &call.agent, LastRequestTime: timestamp(call.at), NumberOfRequestsLast30Days: 1}}
			if ahead == 1 {
				status = ekstypes.InsightStatusValueError
			}
		}
		insights = append(insights, &ekstypes.Insight{
			Id: new(fmt.Sprint("deprecated-", n)), Name: new("Deprecated APIs removed in Kubernetes v" + call.removedIn), KubernetesVersion: &call.removedIn,
			Category: ekstypes.CategoryUpgradeReadiness, InsightStatus: &ekstypes.InsightStatus{Status: status},
			CategorySpecificSummary: &ekstypes.InsightCategorySpecificSummary{DeprecationDetails: []ekstypes.DeprecationDetail{detail}},
		})
	}
	return insights
}

func (e EKS) ListInsights(ctx context.Context, in *eks.ListInsightsInput, _ ...func(*eks.Options)) (*eks.ListInsightsOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *eks.ListInsightsOutput) error {
		c, err := st.existingCluster(in.ClusterName)
		filter := cmp.Or(in.Filter, &ekstypes.InsightsFilter{})
		if err := cmp.Or(err, simulatesOnly(filter, "Categories", "Statuses")); err != nil {
			return err
		}
		var summaries []ekstypes.InsightSummary
		for _, i := range c.insightsAt(e.sim.config.Now()) {
			if (filter.Categories == nil || slices.Contains(filter.Categories, i.Category)) && (filter.Statuses == nil || slices.Contains(filter.Statuses, i.InsightStatus.Status)) {
				summaries = append(summaries, ekstypes.InsightSummary{Id: i.Id, Name: i.Name, Category: i.Category, KubernetesVersion: i.KubernetesVersion, InsightStatus: i.InsightStatus})
			}
		}
		key := func(i ekstypes.InsightSummary) string { return *i.Id }
		out.Insights, out.NextToken, err = page(e.front, summaries, key, in.NextToken, in.MaxResults, pageLimits{1, 100, 100})
		return err
	})
}

func (e EKS) DescribeInsight(ctx context.Context, in *eks.DescribeInsightInput, _ ...func(*eks.Options)) (*eks.DescribeInsightOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *eks.DescribeInsightOutput) error {
		c, err := st.existingCluster(in.ClusterName)
		if err != nil {
			return err
		}
		out.Insight = first(c.insightsAt(e.sim.config.Now()), func(i *ekstypes.Insight) bool { return *i.Id == aws.ToString(in.Id) })
		if out.Insight == nil {
			return notFound("No insight found for ID: %s", aws.ToString(in.Id))
		}
		return nil
	})
}
