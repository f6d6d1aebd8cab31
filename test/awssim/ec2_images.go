package awssim

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// ImageName is what the simulator calls an image that was not published. Any that an instance was launched from exists.
func ImageName(id string) string { return "sandbox-node-" + strings.TrimPrefix(id, "ami-") }

// Image is one that the account may launch. A name is unique only for one owner, which is this account by default.
type Image struct {
	ID, Name, Owner string
	Created         time.Time
	// Pending means that it is still being made or copied.
	Pending bool
}

// RegisterImage adds one to the region.
func (s *Sim) RegisterImage(image Image) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beginChange(s.config.Now())
	s.published = append(slices.Clone(s.published), image)
}

func (e EC2) DescribeImages(ctx context.Context, in *ec2.DescribeImagesInput, _ ...func(*ec2.Options)) (*ec2.DescribeImagesOutput, error) {
	return read(ctx, e.front, in, func(st *state, out *ec2.DescribeImagesOutput) error {
		if err := simulatesOnly(in, "Filters", "Owners", "IncludeDeprecated", "IncludeDisabled"); err != nil {
			return err
		}
		images := slices.Clone(st.published)
		for _, i := range st.instances {
			if !slices.ContainsFunc(images, func(image Image) bool { return image.ID == i.Image }) {
				images = append(images, Image{ID: i.Image, Name: ImageName(i.Image)})
			}
		}
		fields := map[string]func(Image) string{"image-id": func(i Image) string { return i.ID }, "name": func(i Image) string { return i.Name }}
		found, err := filtered(images, in.Filters, fields, func(Image) map[string]string { return nil })
		for _, image := range found {
			owner, state := cmp.Or(image.Owner, Account), map[bool]ec2types.ImageState{false: ec2types.ImageStateAvailable, true: ec2types.ImageStatePending}[image.Pending]
			if len(in.Owners) == 0 || slices.Contains(in.Owners, owner) || (owner == Account && slices.Contains(in.Owners, "self")) {
				out.Images = append(out.Images, ec2types.Image{
					ImageId: &image.ID, Name: &image.Name, OwnerId: &owner, State: state, Architecture: ec2types.ArchitectureValuesX8664,
					CreationDate: new(image.Created.UTC().Format("2006-01-02T15:04:05.000Z")),
				})
			}
		}
		return err
	})
}
