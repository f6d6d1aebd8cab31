package aws

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// doOwned carries out an op on something that we own.
func (c *Cloud) doOwned(ctx context.Context, o op.Op) error {
	err := c.checkAwaited(o)
	if err != nil {
		return err
	}
	var update string
	switch o := o.(type) {
	case awsop.AddTemplateVersion:
		err = c.addTemplateVersion(ctx, o)
	case awsop.DeleteTemplate:
		err = c.deleteTemplate(ctx, o)
	case awsop.CreateGroup:
		err = c.createGroup(ctx, o)
	case awsop.UpdateGroup:
		err = c.updateGroup(ctx, o)
	case awsop.TagGroup:
		err = c.tagGroup(ctx, o)
	case awsop.SetHook:
		err = c.setHook(ctx, o)
	case awsop.SetWarmPool:
		err = c.setWarmPool(ctx, o)
	case awsop.DeleteGroup:
		err = c.deleteGroup(ctx, o)
	case awsop.SetAccess:
		err = c.setAccess(ctx, o)
	case awsop.CreateManaged:
		err = c.createManaged(ctx, o)
	case awsop.ConfigureManaged:
		update, err = c.configureManaged(ctx, o)
	case awsop.RollManaged:
		update, err = c.rollManaged(ctx, o)
	case op.SetClusterVersion:
		update, err = c.setClusterVersion(ctx, o)
	case op.SetAddonVersion:
		err = c.setAddonVersion(ctx, o)
	case awsop.DeleteManaged:
		err = c.deleteManaged(ctx, o)
	default:
		err = op.Reject(fmt.Errorf("cannot %s through AWS", o))
	}
	if err == nil {
		c.await(o, update)
	}
	return err
}

// checkOwner rejects a write to something that does not carry our owner tag.
func checkOwner(what, found, ours string) error {
	switch {
	case found == "":
		return op.Reject(fmt.Errorf("%s has no tag %s, so it is not nodetide's to change", what, world.OwnerTag))
	case found != ours:
		return op.Reject(fmt.Errorf("%s belongs to another cluster: its tag %s is %q, not %q", what, world.OwnerTag, found, ours))
	}
	return nil
}

// clientToken returns 64 characters that are the same for the same parts, which both EC2 and EKS accept.
func clientToken(parts ...string) *string {
	return new(fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts))))
}

// optional leaves a zero value out of a request.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// splitEdit returns the entries that an edit sets, and the sorted keys that it removes.
func splitEdit(edit op.MapEdit) (set map[string]string, removed []string) {
	for _, key := range sortedKeys(edit) {
		if edit[key] == nil {
			removed = append(removed, key)
		}
	}
	if len(removed) < len(edit) {
		set = edit.Apply(nil)
	}
	return set, removed
}
