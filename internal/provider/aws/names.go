package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
)

// nameChange is our last write to a name.
type nameChange struct {
	id     string
	spread bool
}

func plainName(name *string) string {
	return strings.TrimSuffix(strings.ToLower(sdk.ToString(name)), ".")
}

func (c *Cloud) readNames(ctx context.Context, asked []awsworld.DNSName) (map[awsworld.DNSName]*awsworld.Name, error) {
	if len(asked) == 0 {
		return nil, nil
	}
	names := map[awsworld.DNSName]*awsworld.Name{}
	for _, name := range asked {
		found, err := c.readName(ctx, name)
		if err == nil {
			err = c.followChange(ctx, name)
		}
		if err != nil {
			return nil, err
		}
		names[name] = found
	}
	return names, nil
}

// readName starts at the name, and stops at the first page that ends past it.
func (c *Cloud) readName(ctx context.Context, name awsworld.DNSName) (*awsworld.Name, error) {
	const pageSize = 20
	found, in := &awsworld.Name{}, &route53.ListResourceRecordSetsInput{HostedZoneId: new(name.Zone), StartRecordName: new(name.Name), MaxItems: new(int32(pageSize))}
	err := eachPage("route53:ListResourceRecordSets", func(*string) (*string, error) {
		out, err := c.clients.Route53.ListResourceRecordSets(ctx, in)
		if err != nil {
			return nil, err
		}
		for _, set := range out.ResourceRecordSets {
			if plainName(set.Name) == name.Name && (set.Type == dnstypes.RRTypeA || set.Type == dnstypes.RRTypeAaaa || set.Type == dnstypes.RRTypeCname) {
				found.Records = append(found.Records, recordSetOf(set))
				found.Routed = found.Routed || set.SetIdentifier != nil || set.HealthCheckId != nil || set.TrafficPolicyInstanceId != nil
			}
		}
		if !out.IsTruncated || plainName(out.NextRecordName) != name.Name {
			return nil, nil
		}
		in.StartRecordType, in.StartRecordIdentifier = out.NextRecordType, out.NextRecordIdentifier
		return new(string(out.NextRecordType) + " " + sdk.ToString(out.NextRecordIdentifier)), nil
	})
	if errorCode(err) == "NoSuchHostedZone" {
		return &awsworld.Name{NoZone: true}, nil
	}
	slices.SortStableFunc(found.Records, func(a, b awsworld.RecordSet) int { return cmp.Compare(a.Type, b.Type) })
	return found, err
}

func recordSetOf(in dnstypes.ResourceRecordSet) awsworld.RecordSet {
	if alias := in.AliasTarget; alias != nil {
		return awsworld.RecordSet{Type: string(in.Type), Alias: awsworld.DNSName{Zone: sdk.ToString(alias.HostedZoneId), Name: plainName(alias.DNSName)}, FollowsHealth: alias.EvaluateTargetHealth}
	}
	set := awsworld.RecordSet{Type: string(in.Type), TTL: int(sdk.ToInt64(in.TTL))}
	for _, record := range in.ResourceRecords {
		set.Values = append(set.Values, sdk.ToString(record.Value))
	}
	slices.Sort(set.Values)
	return set
}

func (c *Cloud) followChange(ctx context.Context, name awsworld.DNSName) error {
	c.mu.Lock()
	change, written := c.writes.names[name]
	c.mu.Unlock()
	if !written || change.spread {
		return nil
	}
	out, err := c.clients.Route53.GetChange(ctx, &route53.GetChangeInput{Id: new(change.id)})
	if err != nil && errorCode(err) != "NoSuchChange" {
		return explain("route53:GetChange", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && out.ChangeInfo != nil && out.ChangeInfo.Status == dnstypes.ChangeStatusInsync && c.writes.names[name] == change {
		c.writes.names[name] = nameChange{change.id, true}
	}
	return nil
}

// withSync returns the names with the state of our last write to each.
func withSync(names map[awsworld.DNSName]*awsworld.Name, changes map[awsworld.DNSName]nameChange) map[awsworld.DNSName]*awsworld.Name {
	names = maps.Clone(names)
	for name, change := range changes {
		if shown := names[name]; shown != nil {
			names[name] = new(*shown)
			names[name].Sync = awsworld.Spreading
			if change.spread {
				names[name].Sync = awsworld.InSync
			}
		}
	}
	return names
}
