//go:build alltools

package aws_test

import (
	"context"
	"net"
	"net/http"
	"os/exec"
	"path"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/test/tools"
)

func TestContractAgainstMoto(t *testing.T) {
	t.Parallel()
	settings := settingsFor(startMoto(t))
	clients := clientsFor(settings)
	clients.AutoScaling = withoutRefreshes{clients.AutoScaling}
	vpcs, err := ec2.NewFromConfig(settings).DescribeVpcs(t.Context(), &ec2.DescribeVpcsInput{})
	require.NoError(t, err)
	found, err := ec2.NewFromConfig(settings).DescribeSubnets(t.Context(), &ec2.DescribeSubnetsInput{})
	require.NoError(t, err)
	runContract(t, func(t *testing.T) *account {
		addQueue := func(name string) string {
			out, err := sqs.NewFromConfig(settings).CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: &name})
			require.NoError(t, err)
			return *out.QueueUrl
		}
		addZone := func(name string) string {
			out, err := route53.NewFromConfig(settings).CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: &name, CallerReference: &name})
			require.NoError(t, err)
			return path.Base(*out.HostedZone.Id)
		}
		f := &fixture{T: t, settings: settings, cloud: aws.New(clients, region, time.Now)}
		return &account{fixture: f, clients: clients, vpc: *vpcs.Vpcs[0].VpcId, subnets: []string{*found.Subnets[0].SubnetId}, now: time.Now, addQueue: addQueue, addZone: addZone, settle: func() {}}
	})
}

// withoutRefreshes answers the one call of the adapter's that moto lacks.
type withoutRefreshes struct{ aws.AutoScalingAPI }

func (withoutRefreshes) DescribeInstanceRefreshes(context.Context, *autoscaling.DescribeInstanceRefreshesInput, ...func(*autoscaling.Options)) (*autoscaling.DescribeInstanceRefreshesOutput, error) {
	return &autoscaling.DescribeInstanceRefreshesOutput{}, nil
}

func startMoto(t *testing.T) (endpoint string) {
	program, err := tools.Path(t.Context(), tools.Moto)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	host, port, err := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, err)
	require.NoError(t, listener.Close())

	moto := exec.CommandContext(t.Context(), program, "--host", host, "--port", port)
	moto.Env = []string{"AWS_EC2_METADATA_DISABLED=true", "MOTO_EC2_LOAD_DEFAULT_AMIS=false", "HOME=" + t.TempDir()}
	require.NoError(t, moto.Start())
	t.Cleanup(func() { _ = moto.Wait() }) // the end of the test's context kills it
	endpoint = "http://" + net.JoinHostPort(host, port)
	require.Eventually(t, func() bool {
		response, err := http.Get(endpoint + "/moto-api/")
		return err == nil && response.Body.Close() == nil
	}, 2*time.Minute, 50*time.Millisecond, "moto did not start")
	return endpoint
}
