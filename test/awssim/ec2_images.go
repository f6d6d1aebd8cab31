package awssim

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// ImageName is what the simulator calls an image. Any that an instance was launched from exists.
func ImageName(id string) string { return "sandbox-node-" + strings.TrimPrefix(id, "ami-") }

func (e EC2) DescribeImages(ctx context.Context, in *ec2.DescribeImagesInput, _ ...func(*ec2.Options)) (*ec2.DescribeImagesOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *ec2.DescribeImagesOutput) error {
		if err := simulatesOnly(in, "Filters", "IncludeDeprecated", "IncludeDisabled"); err != nil {
			return err
		}
		var ids []string
		for _, i := range st.instances {
			ids = append(ids, i.Image)
		}
		slices.Sort(ids)
		fields := map[string]func(string) string{"image-id": func(id string) string { return id }}
		found, err := filtered(slices.Compact(ids), in.Filters, fields, func(string) map[string]string { return nil })
		for _, id := range found {
			out.Images = append(out.Images, ec2types.Image{ImageId: &id, Name: new(ImageName(id))})
		}
		return err
	})
}
