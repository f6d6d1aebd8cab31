package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
)

func (c *Cloud) setName(ctx context.Context, o awsop.SetName) (networkEdit, error) {
	current, err := c.readName(ctx, o.Name)
	if err != nil {
		return nil, beforeWrite(err)
	}
	if current.Routed || !reflect.DeepEqual(current.Records, o.From) {
		return nil, op.Stale("the records of %s are not as they were read", o.Name.Name)
	}
	out, err := c.clients.Route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: new(o.Name.Zone), ChangeBatch: &dnstypes.ChangeBatch{Changes: batchOf(o)},
	}, func(o *route53.Options) { o.Retryer = sdk.NopRetryer{} })
	if err == nil && out.ChangeInfo == nil {
		err = errEmptyReply
	}
	if err != nil {
		return nil, afterBatch(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes.names[o.Name] = nameChange{id: sdk.ToString(out.ChangeInfo.Id)}
	return func(n *awsworld.Network) {
		if shown := n.Names[o.Name]; shown != nil {
			shown.Records = o.To
		}
	}, nil
}

// batchOf overwrites only the types that were there, so that a record which has appeared since fails the batch.
func batchOf(o awsop.SetName) (batch []dnstypes.Change) {
	hasType := func(sets []awsworld.RecordSet, set awsworld.RecordSet) bool {
		return slices.ContainsFunc(sets, func(other awsworld.RecordSet) bool { return other.Type == set.Type })
	}
	for _, set := range o.From {
		if !hasType(o.To, set) {
			batch = append(batch, recordChange(dnstypes.ChangeActionDelete, o.Name, set))
		}
	}
	for _, set := range o.To {
		action := dnstypes.ChangeActionCreate
		if hasType(o.From, set) {
			action = dnstypes.ChangeActionUpsert
		}
		batch = append(batch, recordChange(action, o.Name, set))
	}
	return batch
}

func recordChange(action dnstypes.ChangeAction, name awsworld.DNSName, set awsworld.RecordSet) dnstypes.Change {
	out := &dnstypes.ResourceRecordSet{Name: new(name.Name + "."), Type: dnstypes.RRType(set.Type)}
	if set.Alias.Name == "" {
		out.TTL = new(int64(set.TTL))
	} else {
		out.AliasTarget = &dnstypes.AliasTarget{HostedZoneId: new(set.Alias.Zone), DNSName: new(set.Alias.Name + "."), EvaluateTargetHealth: set.FollowsHealth}
	}
	for _, value := range set.Values {
		out.ResourceRecords = append(out.ResourceRecords, dnstypes.ResourceRecord{Value: &value})
	}
	return dnstypes.Change{Action: action, ResourceRecordSet: out}
}

// afterBatch is afterWrite for Route 53, which has one code for every fault of a batch and may list them apart from its message.
func afterBatch(err error) error {
	const action = "route53:ChangeResourceRecordSets"
	refusal, ok := errors.AsType[*dnstypes.InvalidChangeBatch](err)
	if !ok {
		return afterWrite(action, err)
	}
	faults := cmp.Or(strings.Join(refusal.Messages, "; "), refusal.ErrorMessage())
	err = fmt.Errorf("calling %s: InvalidChangeBatch: %s", action, faults)
	if outdatedBatch.MatchString(faults) {
		return op.Stale("%w", err)
	}
	return op.Reject(err)
}

var outdatedBatch = regexp.MustCompile(`but it already exists|but it was not found|do not match the current values`)
