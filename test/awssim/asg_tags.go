package awssim

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func withTags(current []groupTag, added []asgtypes.Tag) ([]groupTag, error) {
	tags := withoutTags(current, added)
	for _, t := range added {
		tag := groupTag{aws.ToString(t.Key), aws.ToString(t.Value), aws.ToBool(t.PropagateAtLaunch)}
		if len(tag.key) == 0 || len(tag.key) > 128 || len(tag.value) > 256 || strings.HasPrefix(tag.key, "aws:") {
			return nil, invalid("The tag %q is invalid: a key has 1 to 128 characters and no aws: prefix, and a value at most 256", tag.key)
		}
		tags = append(tags, tag)
	}
	if len(tags) > 50 {
		return nil, &asgtypes.LimitExceededFault{Message: new("An Auto Scaling group cannot have more than 50 tags")}
	}
	slices.SortFunc(tags, func(a, b groupTag) int { return strings.Compare(a.key, b.key) })
	return tags, nil
}

func withoutTags(current []groupTag, removed []asgtypes.Tag) []groupTag {
	return where(current, func(have groupTag) bool {
		return !slices.ContainsFunc(removed, func(t asgtypes.Tag) bool { return aws.ToString(t.Key) == have.key })
	})
}

// editTags changes the tags of every group that is named, or of none.
func (st *state) editTags(tags []asgtypes.Tag, edit func([]groupTag, []asgtypes.Tag) ([]groupTag, error)) error {
	if len(tags) > 25 {
		return invalid("The number of tags that may be passed in is limited to 25")
	}
	results := map[*group][]groupTag{}
	for _, t := range tags {
		g, err := st.writableGroup(t.ResourceId)
		if err != nil {
			return err
		}
		if aws.ToString(t.ResourceType) != "auto-scaling-group" {
			return invalid("Incomplete tags information for these tags: the only resource type is auto-scaling-group")
		}
		results[g], err = edit(g.tags, where(tags, func(t asgtypes.Tag) bool { return aws.ToString(t.ResourceId) == g.name }))
		if err != nil {
			return err
		}
	}
	for g, tags := range results {
		g.tags = tags
	}
	return nil
}

func (a AutoScaling) CreateOrUpdateTags(ctx context.Context, in *autoscaling.CreateOrUpdateTagsInput, _ ...func(*autoscaling.Options)) (*autoscaling.CreateOrUpdateTagsOutput, error) {
	return write(ctx, a.front, in, func(*autoscaling.CreateOrUpdateTagsOutput) error { return a.sim.editTags(in.Tags, withTags) })
}

func (a AutoScaling) DeleteTags(ctx context.Context, in *autoscaling.DeleteTagsInput, _ ...func(*autoscaling.Options)) (*autoscaling.DeleteTagsOutput, error) {
	return write(ctx, a.front, in, func(*autoscaling.DeleteTagsOutput) error {
		return a.sim.editTags(in.Tags, func(current []groupTag, removed []asgtypes.Tag) ([]groupTag, error) {
			return withoutTags(current, removed), nil
		})
	})
}

func (a AutoScaling) DescribeTags(ctx context.Context, in *autoscaling.DescribeTagsInput, _ ...func(*autoscaling.Options)) (*autoscaling.DescribeTagsOutput, error) {
	return read(ctx, a.front, in, func(st *state, out *autoscaling.DescribeTagsOutput) (err error) {
		var tags []asgtypes.TagDescription
		for _, g := range st.groups {
			tags = append(tags, g.describeTags()...)
		}
		for _, filter := range in.Filters {
			field, ok := tagFields[aws.ToString(filter.Name)]
			if !ok {
				return invalid("Filter type %s is not correct.", aws.ToString(filter.Name))
			}
			tags = where(tags, func(t asgtypes.TagDescription) bool { return selected(filter.Values, field(t)) })
		}
		key := func(t asgtypes.TagDescription) string { return *t.ResourceId + " " + *t.Key }
		out.Tags, out.NextToken, err = page(a.front, tags, key, in.NextToken, in.MaxRecords, pageLimits{1, 50, 100})
		return err
	})
}

var tagFields = map[string]func(asgtypes.TagDescription) string{
	"auto-scaling-group":  func(t asgtypes.TagDescription) string { return *t.ResourceId },
	"key":                 func(t asgtypes.TagDescription) string { return *t.Key },
	"value":               func(t asgtypes.TagDescription) string { return *t.Value },
	"propagate-at-launch": func(t asgtypes.TagDescription) string { return strconv.FormatBool(*t.PropagateAtLaunch) },
}

func (g *group) describeTags() []asgtypes.TagDescription {
	var tags []asgtypes.TagDescription
	for _, t := range g.tags {
		tags = append(tags, asgtypes.TagDescription{
			Key: new(t.key), Value: new(t.value), PropagateAtLaunch: new(t.propagate),
			ResourceId: new(g.name), ResourceType: new("auto-scaling-group"),
		})
	}
	return tags
}

// tagFilter returns the test that a filter of DescribeAutoScalingGroups makes of each tag.
func tagFilter(filter asgtypes.Filter) (func(groupTag) bool, error) {
	name := aws.ToString(filter.Name)
	switch key, byKey := strings.CutPrefix(name, "tag:"); {
	case byKey:
		return func(t groupTag) bool { return t.key == key && selected(filter.Values, t.value) }, nil
	case name == "tag-key":
		return func(t groupTag) bool { return selected(filter.Values, t.key) }, nil
	case name == "tag-value":
		return func(t groupTag) bool { return selected(filter.Values, t.value) }, nil
	}
	return nil, invalid("Filter type %s is not correct. Allowed Filter types are: tag-key tag-value tag:<key>", name)
}
