package aws_test

import (
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/test/awssim"
)

// account is a backend that the contract reaches through the SDK alone.
type account struct {
	*fixture
	clients  aws.Clients
	vpc      string
	subnets  []string
	now      func() time.Time
	addQueue func(name string) (url string)
	addZone  func(name string) (id string)
	// settle lets the backend finish what it has begun.
	settle func()
	// group has size(3), and the tag team with its own name.
	group   string
	members []string
}

// contract holds what must be true of the adapter against both the simulator and moto.
var contract = map[string]func(a *account){
	"keeps a launch template":    checkTemplates,
	"keeps a group":              checkOwnedGroup,
	"creates a mixed group":      checkMixedGroup,
	"keeps hooks and warm pools": checkHooksAndWarmPools,
	"keeps a load balancer":      checkBalancer,
	"keeps a DNS name":           checkName,
	"keeps scheduled actions":    checkScheduled,
	"reads parameters":           checkParameters,
	"listens to a queue":         checkQueue,
	"reads a group and its instances": func(a *account) {
		facts := a.observe()
		g := facts.Groups[0]
		assert.Equal(a, "123456789012", facts.Account)
		assert.Equal(a, size(3), g.Size)
		assert.Equal(a, []string{"us-east-1a"}, g.Zones)
		assert.Equal(a, map[string]string{"team": a.group}, g.Tags)
		require.Len(a, g.Members, 3)
		for _, id := range g.Members {
			i := *facts.Instances[id]
			assert.NotZero(a, i.LaunchedAt)
			assert.NotNil(a, net.ParseIP(i.PrivateIP))
			assert.Regexp(a, `^ip-[-\d]+\.ec2\.internal$`, i.PrivateName)
			assert.Regexp(a, `^ami-`, i.Image)
			i.LaunchedAt, i.PrivateIP, i.PrivateName, i.Image, i.ImageName = time.Time{}, "", "", "", ""
			assert.Equal(a, world.Instance{ID: id, Group: a.group, Phase: world.InService, Zone: "us-east-1a", Type: "m5.large", Weight: 1, Template: a.group, TemplateVersion: 1}, i)
		}
	},
	"finds a group by tag and by node": func(a *account) {
		assert.Equal(a, []string{a.group}, names(a.read(world.CloudQuery{Groups: []world.GroupRef{{Tags: map[string]string{"team": a.group}}}})))
		assert.Equal(a, []string{a.group}, names(a.read(nodes(a.members[0]))))
	},
	"finds nothing for unknown names": func(a *account) {
		query := nodes("i-0000000000000dead")
		query.Groups = []world.GroupRef{{Name: "nobody"}}
		facts := a.read(query)
		assert.Empty(a, facts.Groups)
		assert.Equal(a, world.Unlisted, facts.Instances["i-0000000000000dead"].Phase)
	},
	"resizes": func(a *account) {
		a.do(op.Resize{Group: a.group, From: size(3), To: size(4)})
		assert.Len(a, a.observe().Groups[0].Members, 4)
		a.fails(op.Outdated, op.Resize{Group: a.group, From: size(3), To: size(5)})
		wider := world.Size{Min: 2, Max: 12, Desired: 4}
		a.do(op.Resize{Group: a.group, From: size(4), To: wider})
		assert.Equal(a, wider, a.observe().Groups[0].Size)
	},
	"terminates and shrinks": func(a *account) {
		o := op.Terminate{Group: a.group, Instance: a.members[0], Shrink: true, Size: size(3)}
		a.do(o)
		facts := a.observe(a.members[0])
		assert.Equal(a, size(2), facts.Groups[0].Size)
		assert.Equal(a, a.members[1:], facts.Groups[0].Members)
		assert.Equal(a, world.Terminated, facts.Instances[a.members[0]].Phase)
		a.fails(op.Outdated, o)
	},
	"terminates to replace": func(a *account) {
		a.do(op.Terminate{Group: a.group, Instance: a.members[0]})
		g := a.observe().Groups[0]
		assert.Len(a, g.Members, 3)
		assert.NotContains(a, g.Members, a.members[0])
	},
	"suspends and resumes": func(a *account) {
		a.do(op.SetProcess{Group: a.group, Process: awsworld.ProcessRebalance, Suspended: true})
		assert.Equal(a, []world.Process{awsworld.ProcessRebalance}, a.observe().Groups[0].Suspended)
		a.do(op.SetProcess{Group: a.group, Process: awsworld.ProcessRebalance})
		assert.Empty(a, a.observe().Groups[0].Suspended)
	},
	"registers and deregisters": func(a *account) {
		out, err := elb.NewFromConfig(a.settings).CreateTargetGroup(a.Context(), &elb.CreateTargetGroupInput{
			Name: &a.group, Port: new(int32(80)), Protocol: "TCP", TargetType: "instance", VpcId: &a.vpc,
		})
		require.NoError(a, err)
		id, arn := a.members[0], *out.TargetGroups[0].TargetGroupArn
		a.do(op.SetTarget{TargetGroup: arn, Instance: id, Port: 30080, Registered: true})
		assert.Equal(a, []world.Target{{Group: arn, Port: 30080}}, a.observe(id).Targets[id])
		a.do(op.SetTarget{TargetGroup: arn, Instance: id, Port: 30080})
		assert.Empty(a, a.observe(id).Targets[id])
		a.do(op.SetTarget{TargetGroup: arn + "0", Instance: id, Port: 30080})
	},
}

// observe reads through a new adapter, which has no writes of its own to lay over the backend's answer.
func (a *account) observe(leaving ...string) world.Cloud {
	a.Helper()
	a.settle()
	cloud := aws.New(a.clients, region, time.Now)
	require.NoError(a, cloud.Refresh(a.Context(), world.CloudQuery{Groups: []world.GroupRef{{Name: a.group}}, Leaving: leaving}))
	require.Len(a, cloud.Facts().Groups, 1)
	return cloud.Facts()
}

func runContract(t *testing.T, open func(*testing.T) *account) {
	serial := 0
	for name, check := range contract {
		serial++
		t.Run(name, func(t *testing.T) {
			a := open(t)
			a.group = fmt.Sprint("group-", serial)
			_, err := ec2.NewFromConfig(a.settings).CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{
				LaunchTemplateName: &a.group,
				LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: new(awssim.DefaultImage), InstanceType: "m5.large"},
			})
			require.NoError(t, err)
			_, err = autoscaling.NewFromConfig(a.settings).CreateAutoScalingGroup(t.Context(), &autoscaling.CreateAutoScalingGroupInput{
				AutoScalingGroupName: &a.group, MinSize: new(int32(1)), MaxSize: new(int32(9)), DesiredCapacity: new(int32(3)),
				AvailabilityZones: []string{"us-east-1a"}, Tags: []asgtypes.Tag{{Key: new("team"), Value: &a.group}},
				LaunchTemplate: &asgtypes.LaunchTemplateSpecification{LaunchTemplateName: &a.group, Version: new("$Latest")},
			})
			require.NoError(t, err)
			a.members = slices.Clone(a.observe().Groups[0].Members)
			check(a)
		})
	}
}

func TestContractAgainstTheSimulator(t *testing.T) {
	runContract(t, func(t *testing.T) *account {
		f := newFixture(t)
		f.sim.SetFaults(awssim.Faults{PageSize: 2})
		addZone := func(name string) string {
			f.sim.AddZone("Z1", name)
			return "Z1"
		}
		return &account{
			fixture: f, clients: clientsFor(f.settings), vpc: awssim.VPC, subnets: subnets, now: f.clock.now, addQueue: f.sim.AddQueue, addZone: addZone,
			settle: func() { f.wait(10 * time.Minute) },
		}
	})
}
