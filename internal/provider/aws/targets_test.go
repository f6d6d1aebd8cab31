package aws_test

import (
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
)

func (f *fixture) createTargetGroup(name, vpc string, kind elbtypes.TargetTypeEnum) string {
	out, err := f.sim.ELB().CreateTargetGroup(f.Context(), &elb.CreateTargetGroupInput{Name: &name, VpcId: &vpc, TargetType: kind, Port: new(int32(80)), Protocol: "TCP"})
	require.NoError(f, err)
	return *out.TargetGroups[0].TargetGroupArn
}

func (f *fixture) register(arn, id string, port int32) {
	_, err := f.sim.ELB().RegisterTargets(f.Context(), &elb.RegisterTargetsInput{TargetGroupArn: &arn, Targets: []elbtypes.TargetDescription{{Id: &id, Port: &port}}})
	require.NoError(f, err)
}

func TestTargetGroupsAreSweptOnlyWhenLeavingGainsAMember(t *testing.T) {
	f := newFixture(t)
	members := f.addWorkers()
	ingress, admin := f.createTargetGroup("ingress", awssim.VPC, "instance"), f.createTargetGroup("admin", awssim.VPC, "instance")
	f.createTargetGroup("idle", awssim.VPC, "instance")
	f.createTargetGroup("pods", awssim.VPC, "ip")
	f.createTargetGroup("elsewhere", "vpc-0ther", "instance")
	f.register(ingress, members[0], 30443)
	f.register(ingress, members[0], 30080)
	f.register(admin, members[1], 80)
	calls := func(leaving ...string) [2]int {
		f.sim.ResetCalls()
		f.read(workers(leaving...))
		return [2]int{f.sim.Counts()["DescribeTargetGroups"], f.sim.Counts()["DescribeTargetHealth"]}
	}

	assert.Equal(t, [2]int{0, 0}, calls())
	assert.Equal(t, [2]int{1, 3}, calls(members[0]))
	assert.Equal(t, [2]int{0, 1}, calls(members[0]))
	assert.Equal(t, map[string][]world.Target{members[0]: {{Group: ingress, Port: 30080}, {Group: ingress, Port: 30443}}}, f.cloud.Facts().Targets)
	assert.Equal(t, [2]int{1, 3}, calls(members[0], members[1]))
	assert.Equal(t, [2]int{0, 1}, calls(members[1]))
	assert.Equal(t, [2]int{1, 3}, calls(members[0]), "it had stopped leaving")

	_, err := f.sim.ELB().DeleteTargetGroup(t.Context(), &elb.DeleteTargetGroupInput{TargetGroupArn: &ingress})
	require.NoError(t, err)
	assert.Empty(t, f.read(workers(members[0])).Targets)
}

func TestATargetDrainsAndGoesWhileReadsLag(t *testing.T) {
	f := newFixture(t)
	web := f.sim.AddTargetGroup(awssim.TargetGroupSpec{Name: "web"})
	id := f.addWorkers(web)[0]
	f.sim.SetFaults(awssim.Faults{Lag: 20 * time.Second})
	before := f.read(workers(id))

	f.do(op.SetTarget{TargetGroup: web, Instance: id, Port: 80})
	draining := []world.Target{{Group: web, Port: 80, Draining: true}}
	assert.Equal(t, draining, f.cloud.Facts().Targets[id])
	assert.False(t, before.Targets[id][0].Draining, "earlier facts never change")
	for range 10 {
		assert.Equal(t, draining, f.read(workers(id)).Targets[id])
		f.wait(32 * time.Second)
	}
	assert.Empty(t, f.read(workers(id)).Targets)

	f.do(op.SetTarget{TargetGroup: web, Instance: id, Port: 80, Registered: true})
	assert.Equal(t, before.Targets, f.read(workers(id)).Targets)
}

func TestATargetThatItsGroupRegistersAfterTheSweepIsFound(t *testing.T) {
	f := newFixture(t)
	f.addWorkers(f.sim.AddTargetGroup(awssim.TargetGroupSpec{Name: "web"}))
	f.setDesired(4)
	f.wait(10 * time.Second)
	id := f.sim.Instances()[3].ID
	assert.Empty(t, f.read(workers(id)).Targets)
	f.wait(time.Minute)
	assert.Len(t, f.read(workers(id)).Targets[id], 1)
}

func TestATargetThatNoReadingHasShownStillDrains(t *testing.T) {
	f := newFixture(t)
	web, id := f.sim.AddTargetGroup(awssim.TargetGroupSpec{Name: "web"}), f.addWorkers()[0]
	f.sim.SetFaults(awssim.Faults{Lag: 20 * time.Second})
	f.read(workers(id))
	f.do(op.SetTarget{TargetGroup: web, Instance: id, Port: 80, Registered: true})
	f.do(op.SetTarget{TargetGroup: web, Instance: id, Port: 80})
	assert.Equal(t, []world.Target{{Group: web, Port: 80, Draining: true}}, f.cloud.Facts().Targets[id])
}
