package aws

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

const (
	latestAlias  = "$Latest"
	defaultAlias = "$Default"
)

// templateRef is a template and version as Auto Scaling holds them. It is zero where there is none.
type templateRef struct{ id, name, version string }

func refOf(in *asgtypes.LaunchTemplateSpecification) templateRef {
	if in == nil {
		return templateRef{}
	}
	return templateRef{sdk.ToString(in.LaunchTemplateId), sdk.ToString(in.LaunchTemplateName), sdk.ToString(in.Version)}
}

// is tells a template from an earlier one of its name.
func (r templateRef) is(t *template) bool { return r.id == t.id || r.id == "" && r.name == t.name }

// source is what an instance was launched from, or one of the things that a group may launch.
type source struct {
	template      templateRef
	configuration string
	// instanceType is empty where a group takes any.
	instanceType string
}

func sourceOf(in asgtypes.Instance) source {
	return source{refOf(in.LaunchTemplate), sdk.ToString(in.LaunchConfigurationName), sdk.ToString(in.InstanceType)}
}

func choicesOf(in asgtypes.AutoScalingGroup) []source {
	if in.MixedInstancesPolicy == nil || in.MixedInstancesPolicy.LaunchTemplate == nil {
		return []source{{template: refOf(in.LaunchTemplate), configuration: sdk.ToString(in.LaunchConfigurationName)}}
	}
	mixed := in.MixedInstancesPolicy.LaunchTemplate
	if len(mixed.Overrides) == 0 {
		return []source{{template: refOf(mixed.LaunchTemplateSpecification)}}
	}
	var choices []source
	for _, override := range mixed.Overrides {
		ref := refOf(cmp.Or(override.LaunchTemplateSpecification, mixed.LaunchTemplateSpecification))
		choices = append(choices, source{template: ref, instanceType: sdk.ToString(override.InstanceType)})
	}
	return choices
}

// choice is one thing that a group may launch, with its version resolved.
type choice struct {
	source
	// resolved is nil for a launch configuration.
	resolved *template
	number   int
}

func (c catalogue) resolve(s source) (choice, error) {
	ref := s.template
	if ref == (templateRef{}) {
		if s.configuration == "" {
			return choice{}, errors.New("the group has neither a launch template nor a launch configuration")
		}
		return choice{source: s}, nil
	}
	t := c.byName[ref.name]
	switch {
	case c.err != nil:
		return choice{}, c.err
	case t == nil || !ref.is(t):
		return choice{}, fmt.Errorf("launch template %s (%s) does not exist", ref.name, ref.id)
	case t.versionsErr != nil:
		return choice{}, t.versionsErr
	}
	number := t.number(ref.version)
	if number < 1 || number > t.latest || t.versions != nil && !t.isListed(number) {
		return choice{}, fmt.Errorf("launch template %s has no version %s", ref.name, cmp.Or(ref.version, defaultAlias))
	}
	return choice{s, t, number}, nil
}

// number resolves a version, to 0 if it makes no sense.
func (t *template) number(version string) int {
	switch version {
	case latestAlias:
		return t.latest
	case defaultAlias, "":
		return t.byDefault
	}
	number, _ := strconv.Atoi(version)
	return number
}

func (c choice) String() string {
	if c.resolved == nil {
		return "launch configuration " + c.configuration
	}
	return fmt.Sprintf("%s version %d", c.resolved.name, c.number)
}

// gives reports whether an instance is what this choice would launch, its type aside.
func (c choice) gives(instance source) bool {
	if c.resolved == nil {
		return instance.configuration == c.configuration
	}
	if !instance.template.is(c.resolved) {
		return false
	}
	number, err := strconv.Atoi(instance.template.version)
	// An instance of unknown version is not replaced on a guess. One that is newer than the latest
	// version shows that the reading of the template lags.
	return err != nil || c.resolved.alike(number, c.number) || c.template.version == latestAlias && number > c.number
}

// revision is everything that a group may launch.
type revision []choice

func (c catalogue) revisionOf(g *group) (revision, error) {
	var r revision
	for _, s := range g.choices {
		resolved, err := c.resolve(s)
		if err != nil {
			return nil, err
		}
		r = append(r, resolved)
	}
	return r, nil
}

// String changes with whatever can put an instance behind, and not with weights or the order of types.
func (r revision) String() string {
	types := map[string][]string{}
	for _, c := range r {
		types[c.String()] = append(types[c.String()], c.instanceType)
	}
	var parts []string
	for _, part := range sortedKeys(types) {
		if listed := without(sortedSet(types[part]), []string{""}); len(listed) > 0 {
			part += " (" + strings.Join(listed, ", ") + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " and ")
}

// behind says how an instance differs from what the group would launch.
func (r revision) behind(instance source) string {
	ofType := slices.DeleteFunc(slices.Clone(r), func(c choice) bool {
		return c.instanceType != "" && instance.instanceType != "" && c.instanceType != instance.instanceType
	})
	switch {
	case len(ofType) == 0:
		return fmt.Sprintf("launched as %s, which the group no longer uses", instance.instanceType)
	case slices.ContainsFunc(ofType, func(c choice) bool { return c.gives(instance) }):
		return ""
	case instance.configuration != "":
		return "launched from launch configuration " + instance.configuration
	case instance.template == templateRef{}:
		return "not launched from a template that still exists"
	case ofType[0].template.name == instance.template.name && ofType[0].template.id != instance.template.id:
		return "launched from an earlier template named " + instance.template.name
	}
	return fmt.Sprintf("launched from %s version %s", cmp.Or(instance.template.name, instance.template.id), instance.template.version)
}

// compare sets each group's revision, and marks the instances that are behind it.
func (r reading) compare(templates catalogue) {
	for _, g := range r.groups {
		current, err := templates.revisionOf(g)
		if err != nil {
			g.RevisionProblem = err.Error()
			continue
		}
		g.Revision = current.String()
		for id, launched := range g.sources {
			if instance := r.Instances[id]; instance.Group == g.Name {
				instance.Behind = current.behind(launched)
			}
		}
	}
}
