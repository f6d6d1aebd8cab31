package aws

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

func (c *Cloud) doNetwork(ctx context.Context, o awsop.NetworkOp) error {
	if on, ok := o.(awsop.OnPart); ok && on.Subject().ID != "" {
		if err := c.checkPart(ctx, on.Subject()); err != nil {
			return err
		}
	}
	edit, err := c.writeNetwork(ctx, o)
	if err == nil {
		c.update(func() { c.writes.network = append(c.writes.network, networkWrite{c.now(), edit}) })
	}
	return err
}

func (c *Cloud) writeNetwork(ctx context.Context, o awsop.NetworkOp) (networkEdit, error) {
	switch o := o.(type) {
	case awsop.CreateFirewall:
		return c.createFirewall(ctx, o)
	case awsop.SetRules:
		return c.setRules(ctx, o)
	case awsop.CreateNLB:
		return c.createNLB(ctx, o)
	case awsop.ConfigureNLB:
		return c.configureNLB(ctx, o)
	case awsop.SetListener:
		return c.setListener(ctx, o)
	case awsop.SetIdleTimeout:
		return c.setIdleTimeout(ctx, o)
	case awsop.CreateTargetGroup:
		return c.createTargetGroup(ctx, o)
	case awsop.SetCheck:
		return c.setCheck(ctx, o)
	case awsop.ConfigureTargets:
		return c.configureTargets(ctx, o)
	case awsop.SetMembers:
		return c.setMembers(ctx, o)
	case awsop.TagPart:
		return c.tagPart(ctx, o)
	case awsop.DeletePart:
		return removePart(o.Part), c.deletePart(ctx, o.Part)
	case awsop.SetName:
		return c.setName(ctx, o)
	}
	return nil, op.Reject(fmt.Errorf("cannot %s through AWS", o))
}

// checkPart reads a part's owner anew. One that is not found may be too new to show, so the op is stale either way.
func (c *Cloud) checkPart(ctx context.Context, part awsop.Part) error {
	found := &awsworld.Part{ID: part.ID}
	if part.Kind == awsop.FirewallPart {
		f, err := c.rereadFirewall(ctx, part.ID)
		if err != nil {
			return err
		}
		found = &f.Part
	} else if err := c.readPartTags(ctx, []*awsworld.Part{found}); isPartGone(err) {
		return op.Stale("AWS does not show %s", part.Label())
	} else if err != nil {
		return beforeWrite(err)
	}
	return checkOwner(part.Label(), found.Tags[world.OwnerTag], part.Owner)
}

func elbTags(tags map[string]string) (list []elbtypes.Tag) {
	for _, key := range sortedKeys(tags) {
		list = append(list, elbtypes.Tag{Key: &key, Value: new(tags[key])})
	}
	return list
}

func (c *Cloud) tagPart(ctx context.Context, o awsop.TagPart) (networkEdit, error) {
	edit, ids := op.MapEdit{}, []string{o.ID}
	for key, value := range o.Set {
		edit[key] = &value
	}
	var keys []ec2types.Tag
	if len(o.Set) == 0 {
		for _, key := range o.Remove {
			edit[key], keys = nil, append(keys, ec2types.Tag{Key: &key})
		}
	}
	var action string
	var err error
	switch {
	case len(edit) == 0:
		// With no keys, DeleteTags would remove every tag.
	case o.Kind == awsop.FirewallPart && keys == nil:
		action = "ec2:CreateTags"
		_, err = c.clients.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: ec2Tags(o.Set)}, onceInEC2)
	case o.Kind == awsop.FirewallPart:
		action = "ec2:DeleteTags"
		_, err = c.clients.EC2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: keys}, onceInEC2)
	case keys == nil:
		action = "elasticloadbalancing:AddTags"
		_, err = c.clients.ELB.AddTags(ctx, &elb.AddTagsInput{ResourceArns: ids, Tags: elbTags(o.Set)}, onceInELB)
	default:
		action = "elasticloadbalancing:RemoveTags"
		_, err = c.clients.ELB.RemoveTags(ctx, &elb.RemoveTagsInput{ResourceArns: ids, TagKeys: o.Remove}, onceInELB)
	}
	return retag(o.ID, edit), afterWrite(action, err)
}

func (c *Cloud) deletePart(ctx context.Context, part awsop.Part) (err error) {
	var action string
	switch part.Kind {
	case awsop.NLBPart:
		action = "elasticloadbalancing:DeleteLoadBalancer"
		_, err = c.clients.ELB.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &part.ID}, onceInELB)
	case awsop.ListenerPart:
		action = "elasticloadbalancing:DeleteListener"
		_, err = c.clients.ELB.DeleteListener(ctx, &elb.DeleteListenerInput{ListenerArn: &part.ID}, onceInELB)
	case awsop.TargetGroupPart:
		action = "elasticloadbalancing:DeleteTargetGroup"
		_, err = c.clients.ELB.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &part.ID}, onceInELB)
	case awsop.FirewallPart:
		action = "ec2:DeleteSecurityGroup"
		_, err = c.clients.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &part.ID}, onceInEC2)
	}
	if isPartGone(err) || errorCode(err) == "InvalidGroup.NotFound" {
		return nil
	}
	return afterWrite(action, err)
}
