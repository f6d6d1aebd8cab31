package awssim

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

type template struct {
	id, name       string
	tags           map[string]string
	defaultVersion int
	// versions only grows. Version n is at index n-1.
	versions []templateVersion
}

type templateVersion struct {
	data        *ec2types.ResponseLaunchTemplateData
	description string
	created     time.Time
	// token and request recognise a repeated call.
	token, request string
}

func (s *Sim) addTemplate(name string, tags map[string]string, version templateVersion) *template {
	t := &template{id: s.newID("lt"), name: name, tags: tags, defaultVersion: 1, versions: []templateVersion{version}}
	s.templates = append(s.templates, t)
	return t
}

func (st *state) template(id, name *string) *template {
	return first(st.templates, func(t *template) bool {
		if id != nil {
			return t.id == *id
		}
		return t.name == aws.ToString(name)
	})
}

// resolve turns a version number, $Latest or $Default into a number.
func (t *template) resolve(version string) (int, bool) {
	switch version {
	case "", "$Default":
		return t.defaultVersion, true
	case "$Latest":
		return len(t.versions), true
	}
	n, err := strconv.Atoi(version)
	return n, err == nil && n >= 1 && n <= len(t.versions)
}

// launchChoice is what a group would launch now.
type launchChoice struct {
	template     *template
	version      int
	image        string
	instanceType string
	// weight is zero in a group without weights.
	weight int
	spot   bool
}

func (c launchChoice) data() *ec2types.ResponseLaunchTemplateData {
	return c.template.versions[c.version-1].data
}

func (c launchChoice) asksForSpot() bool {
	market := c.data().InstanceMarketOptions
	return market != nil && market.MarketType == ec2types.MarketTypeSpot
}

func (c launchChoice) hibernates() bool {
	options := c.data().HibernationOptions
	return options != nil && aws.ToBool(options.Configured)
}

func userDataOf(data *ec2types.ResponseLaunchTemplateData) string {
	decoded, _ := base64.StdEncoding.DecodeString(aws.ToString(data.UserData)) // checked on creation
	return string(decoded)
}

// chooseLaunch resolves a group's template. Unless they have an order, any instance type may come.
func (s *Sim) chooseLaunch(g *group) (launchChoice, error) {
	spec, override := g.template, asgtypes.LaunchTemplateOverrides{}
	spot := s.lacksSpot(g)
	if g.mixed != nil {
		if overrides := g.mixed.LaunchTemplate.Overrides; len(overrides) > 0 {
			override = overrides[s.ids.IntN(len(overrides))]
			if g.prioritizes(spot) {
				override = overrides[0]
			}
		}
		spec = cmp.Or(override.LaunchTemplateSpecification, g.mixed.LaunchTemplate.LaunchTemplateSpecification)
	}
	choice, err := s.resolveSpec(spec)
	if err != nil {
		return choice, err
	}
	choice.spot = spot || choice.asksForSpot()
	choice.image = aws.ToString(cmp.Or(override.ImageId, choice.data().ImageId))
	choice.instanceType = cmp.Or(aws.ToString(override.InstanceType), string(choice.data().InstanceType), "m1.small")
	choice.weight, _ = strconv.Atoi(aws.ToString(override.WeightedCapacity)) // absent, or checked on creation
	if choice.image == "" {
		return choice, errors.New("the request must contain the parameter ImageId")
	}
	return choice, nil
}

func (st *state) resolveSpec(spec *asgtypes.LaunchTemplateSpecification) (launchChoice, error) {
	t := st.template(spec.LaunchTemplateId, spec.LaunchTemplateName)
	if t == nil {
		return launchChoice{}, errors.New("the specified launch template does not exist")
	}
	version, ok := t.resolve(aws.ToString(spec.Version))
	if !ok {
		return launchChoice{}, fmt.Errorf("launch template version %s does not exist", aws.ToString(spec.Version))
	}
	return launchChoice{template: t, version: version}, nil
}

func instanceTags(g *group, choice launchChoice) map[string]string {
	tags := map[string]string{
		"aws:autoscaling:groupName":     g.name,
		"aws:ec2launchtemplate:id":      choice.template.id,
		"aws:ec2launchtemplate:version": strconv.Itoa(choice.version),
	}
	for _, spec := range choice.data().TagSpecifications {
		if spec.ResourceType == ec2types.ResourceTypeInstance {
			for _, t := range spec.Tags {
				tags[aws.ToString(t.Key)] = aws.ToString(t.Value)
			}
		}
	}
	for _, t := range g.tags {
		if t.propagate {
			tags[t.key] = t.value
		}
	}
	return tags
}
