package awssim_test

import (
	"errors"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/provider/aws/plainbody"
	"github.com/nodetide/nodetide/test/awssim"
)

var (
	epoch   = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	workers = new("workers")
)

// fixture reaches a Sim through the real SDK, with no retries, on a clock moved by hand.
type fixture struct {
	*testing.T
	sim      *awssim.Sim
	elapsed  atomic.Int64
	settings aws.Config
	asg      *autoscaling.Client
	ec2      *ec2.Client
	elb      *elb.Client
	eks      *eks.Client
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t}
	f.sim = awssim.New(awssim.Config{Now: f.now, Seed: 7})
	server := httptest.NewServer(f.sim.Handler())
	t.Cleanup(server.Close)
	f.settings = aws.Config{
		Region: f.sim.Region(), BaseEndpoint: &server.URL, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
		HTTPClient:  plainbody.Client(awshttp.NewBuildableClient()),
	}
	f.asg, f.ec2 = autoscaling.NewFromConfig(f.settings), ec2.NewFromConfig(f.settings)
	f.elb, f.eks = elb.NewFromConfig(f.settings), eks.NewFromConfig(f.settings)
	return f
}

func (f *fixture) now() time.Time { return epoch.Add(time.Duration(f.elapsed.Load())) }

func (f *fixture) wait(d time.Duration) {
	f.elapsed.Add(int64(d))
	f.sim.Step()
}

// add creates the group "workers", and returns its members.
func (f *fixture) add(spec awssim.GroupSpec) []string {
	spec.Name = *workers
	g, err := f.sim.AddGroup(spec)
	require.NoError(f, err)
	return g.Members
}

func (f *fixture) group() awssim.Group {
	g, _ := f.sim.Group(*workers)
	return g
}

func (f *fixture) ok(_ any, err error) {
	f.Helper()
	require.NoError(f, err)
}

func (f *fixture) setDesired(n int32) (any, error) {
	return f.asg.SetDesiredCapacity(f.Context(), &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: new(f.group().Name), DesiredCapacity: &n})
}

func (f *fixture) terminate(id string, decrement bool) (any, error) {
	return f.asg.TerminateInstanceInAutoScalingGroup(f.Context(), &autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &id, ShouldDecrementDesiredCapacity: &decrement})
}

// ends counts the instances by how they ended, the living under "".
func (f *fixture) ends() map[awssim.End]int {
	counts := map[awssim.End]int{}
	for _, i := range f.sim.Instances() {
		counts[i.End]++
	}
	return counts
}

// refusal returns a call's error as "code: message".
func refusal(_ any, err error) string {
	if refused, ok := errors.AsType[smithy.APIError](err); ok {
		return refused.ErrorCode() + ": " + refused.ErrorMessage()
	}
	return "no refusal"
}
