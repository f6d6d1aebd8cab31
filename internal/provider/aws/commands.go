package aws

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	// maxOutput is how many characters of a command's output SSM keeps.
	maxOutput = 24000
	// deliverySeconds is the least time that SSM allows for a command to start.
	deliverySeconds = 30
	// executionGrace lets a script that we have given up on put its edit back before the agent kills it.
	executionGrace      = 5 * time.Minute
	firstPoll, lastPoll = 100 * time.Millisecond, 2 * time.Second
)

// CommandsAPI is the part of Systems Manager that reaches hosts.
type CommandsAPI interface {
	SendCommand(context.Context, *ssm.SendCommandInput, ...func(*ssm.Options)) (*ssm.SendCommandOutput, error)
	GetCommandInvocation(context.Context, *ssm.GetCommandInvocationInput, ...func(*ssm.Options)) (*ssm.GetCommandInvocationOutput, error)
}

// Run runs a shell script as root through SSM Run Command, in one attempt. A script that fails is a status.
// An error is Deferred or Rejected only if the script did not start.
func (c *Cloud) Run(ctx context.Context, host world.HostRef, script string) (stdout, stderr string, status int, err error) {
	if strings.Contains(script, "{{") {
		return "", "", 0, op.Reject(errors.New("SSM would take the {{ in this script for a parameter"))
	}
	instance, err := c.findInstance(ctx, host)
	if err != nil {
		return "", "", 0, err
	}
	command, err := c.sendCommand(ctx, instance, script)
	if err != nil {
		return "", "", 0, err
	}
	out, err := c.awaitCommand(ctx, instance, command)
	if err != nil {
		return "", "", 0, err
	}
	stdout, details := sdk.ToString(out.StandardOutputContent), sdk.ToString(out.StatusDetails)
	switch reason := strings.ReplaceAll(details, " ", ""); {
	case reason == "DeliveryTimedOut" || reason == "Undeliverable":
		return "", "", 0, op.Defer(fmt.Errorf("SSM could not deliver a command to %s (%s); check that its agent runs", instance, details))
	case out.ResponseCode < 0 || (out.Status != ssmtypes.CommandInvocationStatusSuccess && out.Status != ssmtypes.CommandInvocationStatusFailed):
		return "", "", 0, fmt.Errorf("a command on %s did not finish: %s", instance, details)
	case utf8.RuneCountInString(stdout) >= maxOutput || strings.HasSuffix(strings.TrimRight(stdout, "-\n"), "--output truncated"):
		return "", "", 0, fmt.Errorf("SSM cut the output of a command on %s at %d characters; use transport ssh", instance, maxOutput)
	}
	return stdout, sdk.ToString(out.StandardErrorContent), int(out.ResponseCode), nil
}

// findInstance asks anew each time, since an address passes from one instance to another.
func (c *Cloud) findInstance(ctx context.Context, host world.HostRef) (string, error) {
	if host.Instance != "" {
		return host.Instance, nil
	}
	field := "private-dns-name"
	if _, err := netip.ParseAddr(host.Key()); err == nil {
		field = "private-ip-address"
	}
	var ids []string
	err := c.eachInstance(ctx, []ec2types.Filter{filter(field, host.Key()), filter("instance-state-name", "running")}, func(instance ec2types.Instance) {
		ids = append(ids, sdk.ToString(instance.InstanceId))
	})
	switch {
	case err != nil:
		return "", beforeWrite(err)
	case len(ids) == 0:
		return "", op.Reject(fmt.Errorf("no running instance in %s has the private address %s; name it by that, or use transport ssh", c.region, host.Key()))
	case len(ids) > 1:
		return "", op.Reject(fmt.Errorf("instances %s all have the private address %s; give its Node a provider ID, or use transport ssh", strings.Join(ids, ", "), host.Key()))
	}
	return ids[0], nil
}

func (c *Cloud) sendCommand(ctx context.Context, instance, script string) (id string, err error) {
	parameters := map[string][]string{"commands": {script}}
	if deadline, ok := ctx.Deadline(); ok {
		parameters["executionTimeout"] = []string{strconv.Itoa(int((time.Until(deadline) + executionGrace).Seconds()))}
	}
	out, err := c.clients.SSM.SendCommand(ctx, &ssm.SendCommandInput{
		DocumentName: new("AWS-RunShellScript"), InstanceIds: []string{instance}, Parameters: parameters,
		TimeoutSeconds: new(int32(deliverySeconds)), Comment: new("nodetide"),
	}, func(o *ssm.Options) { o.Retryer = sdk.NopRetryer{} })
	if errorCode(err) == "InvalidInstanceId" {
		return "", op.Reject(fmt.Errorf("SSM does not manage instance %s (InvalidInstanceId); check that it runs the SSM agent, "+
			"that its role has the policy AmazonSSMManagedInstanceCore, and that it can reach SSM", instance))
	}
	if err != nil {
		return "", afterWrite("ssm:SendCommand", err)
	}
	if out.Command == nil {
		return "", errors.New("ssm:SendCommand returned no command")
	}
	return sdk.ToString(out.Command.CommandId), nil
}

// awaitCommand polls until the command has ended. Its errors are unmarked, for the command is on its way.
func (c *Cloud) awaitCommand(ctx context.Context, instance, command string) (*ssm.GetCommandInvocationOutput, error) {
	for pause := firstPoll; ; pause = min(2*pause, lastPoll) {
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for a command on %s: %w", instance, ctx.Err())
		case <-time.After(pause):
		}
		out, err := c.clients.SSM.GetCommandInvocation(ctx, &ssm.GetCommandInvocationInput{CommandId: &command, InstanceId: &instance})
		if isFinal(err) && errorCode(err) != "InvocationDoesNotExist" {
			return nil, explain("ssm:GetCommandInvocation", err)
		}
		if err != nil {
			continue
		}
		switch out.Status {
		case ssmtypes.CommandInvocationStatusSuccess, ssmtypes.CommandInvocationStatusFailed,
			ssmtypes.CommandInvocationStatusTimedOut, ssmtypes.CommandInvocationStatusCancelled:
			return out, nil
		}
	}
}
