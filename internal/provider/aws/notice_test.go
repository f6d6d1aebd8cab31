package aws

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/nodetide/nodetide/internal/model/world"
)

func TestMessagesBecomeNotices(t *testing.T) {
	event := func(source, kind, detail string) string {
		return `{"version":"0","source":"` + source + `","detail-type":"` + kind + `","resources":["arn:aws:ec2:::instance/i-0f"],"detail":{` + detail + `}}`
	}
	health := func(service, category, status string) string {
		return event("aws.health", "AWS Health Event", `"service":"`+service+`","eventTypeCategory":"`+category+`","statusCode":"`+status+
			`","affectedEntities":[{"entityValue":"i-0b"},{"entityValue":"vol-0c"},{"entityValue":"i-0a"}]`)
	}
	const held = `"EC2InstanceId":"i-0a","LifecycleHookName":"drain"`
	one, noise := []string{"i-0a"}, world.Notice{Kind: world.Noise}
	hook := world.Notice{Kind: world.TerminationHook, Instances: one, Hook: "drain"}
	for _, tc := range []struct {
		body string
		want world.Notice
	}{
		{event("aws.ec2", "EC2 Spot Instance Interruption Warning", `"instance-id":"i-0a"`), world.Notice{Kind: world.SpotInterruption, Instances: one}},
		{event("aws.ec2", "EC2 Instance Rebalance Recommendation", `"instance-id":"i-0a"`), world.Notice{Kind: world.RebalanceAdvice, Instances: one}},
		{event("aws.autoscaling", "EC2 Instance-terminate Lifecycle Action", held), hook},
		{`{"Service":"AWS Auto Scaling","LifecycleTransition":"autoscaling:EC2_INSTANCE_TERMINATING",` + held + `}`, hook},
		{health("EC2", "scheduledChange", "upcoming"), world.Notice{Kind: world.Maintenance, Instances: []string{"i-0a", "i-0b"}}},
		{health("EC2", "scheduledChange", "closed"), noise},
		{health("EC2", "issue", "open"), noise},
		{health("RDS", "scheduledChange", "upcoming"), noise},
		{event("aws.autoscaling", "EC2 Instance-launch Lifecycle Action", held), noise},
		{event("aws.autoscaling", "EC2 Instance-terminate Lifecycle Action", `"EC2InstanceId":"i-0a"`), noise},
		{event("aws.ec2", "EC2 Instance State-change Notification", `"instance-id":"i-0a","state":"terminated"`), noise},
		{event("aws.ec2", "EC2 Spot Instance Interruption Warning", ``), noise},
		{event("my.app", "EC2 Spot Instance Interruption Warning", `"instance-id":"i-0a"`), noise},
		{`{"LifecycleTransition":"autoscaling:EC2_INSTANCE_LAUNCHING",` + held + `}`, noise},
		{`{"Event":"autoscaling:TEST_NOTIFICATION"}`, noise},
		{`{"detail":7}`, noise},
		{`{"Type":"Notification","Message":` + strconv.Quote(event("aws.autoscaling", "EC2 Instance-terminate Lifecycle Action", held)) + `}`, hook},
		{`{"Type":"Notification","Message":"rubbish"}`, noise},
		{`null`, noise},
		{`rubbish`, noise},
	} {
		assert.Equal(t, tc.want, noticeOf(tc.body), tc.body)
	}
}

func TestTheShippedRulesSendEveryKindOfNotice(t *testing.T) {
	text, err := os.ReadFile("../../../deploy/events/interruptions.yaml")
	require.NoError(t, err)
	var stack struct {
		Resources map[string]struct {
			Properties struct {
				EventPattern struct {
					Source []string
					Types  []string `json:"detail-type"`
				}
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &stack))
	var kinds []world.NoticeKind
	for _, resource := range stack.Resources {
		for _, kind := range resource.Properties.EventPattern.Types {
			kinds = append(kinds, noticeOf(fmt.Sprintf(`{"source":%q,"detail-type":%q,"resources":["i-0a"],"detail":{"instance-id":"i-0a",`+
				`"EC2InstanceId":"i-0a","LifecycleHookName":"nodetide","service":"EC2","eventTypeCategory":"scheduledChange"}}`, resource.Properties.EventPattern.Source[0], kind)).Kind)
		}
	}
	assert.ElementsMatch(t, []world.NoticeKind{world.SpotInterruption, world.RebalanceAdvice, world.Maintenance, world.TerminationHook}, kinds)
}
