package aws

import (
	"context"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodetide/nodetide/internal/model/world"
)

// Parameter returns nothing for one that does not exist.
func (c *Cloud) Parameter(ctx context.Context, path string) (string, error) {
	values, err := c.readParameters(ctx, []string{path})
	return values[path], err
}

// Image is zero for one that cannot be launched, or that this account cannot see.
func (c *Cloud) Image(ctx context.Context, id string) (world.Image, error) {
	found, err := c.findImages(ctx, filter("image-id", id), nil)
	if len(found) == 0 {
		return world.Image{}, err
	}
	return found[0], nil
}

// ImagesNamed looks only among the images of this account and of those owners, since anyone may publish one under any name.
func (c *Cloud) ImagesNamed(ctx context.Context, name string, owners []string) ([]world.Image, error) {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`).Replace(name)
	return c.findImages(ctx, filter("name", literal), append([]string{"self"}, owners...))
}

func (c *Cloud) findImages(ctx context.Context, by ec2types.Filter, owners []string) (images []world.Image, err error) {
	out, err := c.clients.EC2.DescribeImages(ctx, &ec2.DescribeImagesInput{Filters: []ec2types.Filter{by}, Owners: owners, IncludeDeprecated: new(true)})
	if err != nil {
		return nil, explain("ec2:DescribeImages", err)
	}
	for _, image := range out.Images {
		created, _ := time.Parse(time.RFC3339, sdk.ToString(image.CreationDate)) // Without a date it has no age, and waits.
		if image.State == ec2types.ImageStateAvailable {
			images = append(images, world.Image{
				ID: sdk.ToString(image.ImageId), Name: sdk.ToString(image.Name), Owner: sdk.ToString(image.OwnerId), Architecture: string(image.Architecture), Created: created,
			})
		}
	}
	return images, nil
}
