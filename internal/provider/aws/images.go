package aws

import (
	"context"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodetide/nodetide/internal/model/world"
)

// imagesRetry is how long the names of images go unasked after a failure.
const imagesRetry = 10 * time.Minute

// imageNames remembers each image in use, since a name never changes. One that is deregistered has an empty name.
type imageNames struct {
	byID  map[string]string
	retry time.Time
}

// nameImages never fails a reading: nothing is decided by a name.
func (c *Cloud) nameImages(ctx context.Context, instances map[string]*world.Instance) {
	names, unknown := map[string]string{}, map[string]bool{}
	for _, instance := range instances {
		if name, known := c.images.byID[instance.Image]; known {
			names[instance.Image] = name
		} else if instance.Image != "" && !c.now().Before(c.images.retry) {
			unknown[instance.Image] = true
		}
	}
	for batch := range slices.Chunk(sortedKeys(unknown), maxFilterValues) {
		out, err := c.clients.EC2.DescribeImages(ctx, &ec2.DescribeImagesInput{
			Filters: []ec2types.Filter{filter("image-id", batch...)}, IncludeDeprecated: new(true), IncludeDisabled: new(true),
		})
		if err != nil {
			c.images.retry = c.now().Add(imagesRetry)
			break
		}
		for _, id := range batch {
			names[id] = ""
		}
		for _, image := range out.Images {
			names[sdk.ToString(image.ImageId)] = sdk.ToString(image.Name)
		}
	}
	c.images.byID = names
	for _, instance := range instances {
		instance.ImageName = names[instance.Image]
	}
}
