package aws_test

import (
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/internal/provider/aws/plainbody"
	"github.com/nodetide/nodetide/test/awssim"
)

const region = "us-east-1"

var epoch = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

type clock struct{ elapsed atomic.Int64 }

func (c *clock) now() time.Time { return epoch.Add(time.Duration(c.elapsed.Load())) }

// settingsFor returns settings with the SDK's usual retries, less the pauses between them.
func settingsFor(endpoint string) sdk.Config {
	return sdk.Config{
		Region: region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
		HTTPClient: plainbody.Client(awshttp.NewBuildableClient()),
		Retryer: func() sdk.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
			})
		},
	}
}

func clientsFor(settings sdk.Config) aws.Clients {
	return aws.Clients{
		AutoScaling: autoscaling.NewFromConfig(settings), EC2: ec2.NewFromConfig(settings),
		ELB: elb.NewFromConfig(settings), EKS: eks.NewFromConfig(settings), STS: sts.NewFromConfig(settings),
		IAM: iam.NewFromConfig(settings), SSM: ssm.NewFromConfig(settings), SQS: sqs.NewFromConfig(settings), Route53: route53.NewFromConfig(settings),
	}
}

func directClients(sim *awssim.Sim) aws.Clients {
	return aws.Clients{AutoScaling: sim.AutoScaling(), EC2: sim.EC2(), ELB: sim.ELB(), EKS: sim.EKS(), STS: sim.STS()}
}

// fixture joins the adapter to the simulator through the real SDK, on a clock moved by hand.
type fixture struct {
	*testing.T
	clock    *clock
	sim      *awssim.Sim
	settings sdk.Config
	cloud    *aws.Cloud
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, clock: &clock{}}
	f.sim = awssim.New(awssim.Config{Now: f.clock.now})
	server := httptest.NewServer(f.sim.Handler())
	t.Cleanup(server.Close)
	f.settings = settingsFor(server.URL)
	f.cloud = aws.New(clientsFor(f.settings), region, f.clock.now)
	return f
}

func (f *fixture) wait(d time.Duration) {
	f.clock.elapsed.Add(int64(d))
	f.sim.Step()
}

func (f *fixture) add(spec awssim.GroupSpec) awssim.Group {
	g, err := f.sim.AddGroup(spec)
	require.NoError(f, err)
	return g
}

// addWorkers adds the group "workers" at size(3), and returns its members.
func (f *fixture) addWorkers(targetGroups ...string) []string {
	return f.add(awssim.GroupSpec{Name: "workers", Min: 1, Max: 9, Desired: 3, TargetGroups: targetGroups}).Members
}

func size(desired int) world.Size { return world.Size{Min: 1, Max: 9, Desired: desired} }

func resize(from, to int) op.Resize {
	return op.Resize{Group: "workers", From: size(from), To: size(to)}
}

func shrink(instance string, from int) op.Terminate {
	return op.Terminate{Group: "workers", Instance: instance, Shrink: true, Size: size(from)}
}

func workers(leaving ...string) world.CloudQuery {
	return world.CloudQuery{Groups: []world.GroupRef{{Name: "workers"}}, Leaving: slices.Sorted(slices.Values(leaving))}
}

func nodes(ids ...string) world.CloudQuery {
	var query world.CloudQuery
	for _, id := range slices.Sorted(slices.Values(ids)) {
		query.ProviderIDs = append(query.ProviderIDs, "aws:///us-east-1a/"+id)
	}
	return query
}

func (f *fixture) read(query world.CloudQuery) world.Cloud {
	f.Helper()
	require.NoError(f, f.cloud.Refresh(f.Context(), query))
	return f.cloud.Facts()
}

func (f *fixture) do(o op.Op) {
	f.Helper()
	require.NoError(f, f.cloud.Do(f.Context(), o))
}

func (f *fixture) fails(class op.Failure, o op.Op) (message string) {
	f.Helper()
	err := f.cloud.Do(f.Context(), o)
	require.Error(f, err)
	require.Equal(f, class, op.Classify(err), "%v", err)
	return err.Error()
}

// setDesired resizes the workers as another tool would.
func (f *fixture) setDesired(desired int32) {
	_, err := f.sim.AutoScaling().SetDesiredCapacity(f.Context(), &autoscaling.SetDesiredCapacityInput{
		AutoScalingGroupName: new("workers"), DesiredCapacity: &desired,
	})
	require.NoError(f, err)
}

func (f *fixture) trueDesired() int {
	g, _ := f.sim.Group("workers")
	return g.Desired
}

func names(facts world.Cloud) []string {
	var found []string
	for _, g := range facts.Groups {
		found = append(found, g.Name)
	}
	return found
}
