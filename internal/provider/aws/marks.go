package aws

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

type markKey struct{ group, key string }

// markWrite is the value that we last gave a tag, which is empty if we removed it.
type markWrite struct {
	at    time.Time
	value string
}

func (c *Cloud) markGroup(ctx context.Context, o op.MarkGroup) (err error) {
	tags := []asgtypes.Tag{{ResourceId: &o.Group, ResourceType: new("auto-scaling-group"), Key: &o.Key, Value: optional(o.Value), PropagateAtLaunch: new(false)}}
	if o.Value != "" {
		err = c.putTags(ctx, tags)
	} else {
		_, err = c.clients.AutoScaling.DeleteTags(ctx, &autoscaling.DeleteTagsInput{Tags: tags}, onceInAutoScaling)
		err = afterDeletion("autoscaling:DeleteTags", err)
	}
	if err == nil {
		c.update(func() { c.writes.marks[markKey{o.Group, o.Key}] = markWrite{c.now(), o.Value} })
	}
	return err
}

// marked returns a group's tags as they are once our marks show.
func (w *ownWrites) marked(g world.Group) map[string]string {
	tags := g.Tags
	for key, write := range w.marks {
		if key.group == g.Name {
			tags = op.MapEdit{key.key: optional(write.value)}.Apply(tags)
		}
	}
	return tags
}
