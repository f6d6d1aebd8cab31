package aws

import (
	"context"
	"maps"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	maxTemplatesPerCall = 200
	// versionsTTL bounds how long the deletion of an old version goes unnoticed.
	versionsTTL = time.Minute
)

// template is a launch template. Its versions are read only if it has an owner, or if EKS has edited it under running machines.
type template struct {
	id, name, owner   string
	latest, byDefault int
	versions          map[int]version
	versionsAt        time.Time
	versionsErr       error
}

// alike reports whether two versions start the same machines.
func (t *template) alike(a, b int) bool {
	return a == b || t.versions[a].likeness != "" && t.versions[a].likeness == t.versions[b].likeness
}

// ours returns the template as the planner knows it, given the control plane's certificate authorities.
func (t *template) ours(authorities string) *awsworld.Template {
	ours := &awsworld.Template{ID: t.id, Owner: t.owner}
	for _, number := range slices.Sorted(maps.Keys(t.versions)) {
		if v := t.versions[number]; v.Fingerprint != "" {
			v.Untrusting = v.authorities != "" && !trustsAll(v.authorities, authorities)
			ours.Versions = append(ours.Versions, v.TemplateVersion)
		}
	}
	return ours
}

// catalogue holds the launch templates of one reading, or why they are unknown.
type catalogue struct {
	byName map[string]*template
	err    error
}

// readCatalogue reads the named templates and those of the groups. It must follow the reading of the
// groups, so that it is no older than their instances.
func (c *Cloud) readCatalogue(ctx context.Context, groups map[string]*group, names []string) catalogue {
	names = slices.Clone(names)
	for _, g := range groups {
		for _, choice := range g.choices {
			names = append(names, choice.template.name)
		}
	}
	templates, err := c.describeTemplates(ctx, without(sortedSet(names), []string{""}))
	if err != nil {
		return catalogue{err: err}
	}
	for _, name := range sortedKeys(templates) {
		t, old := templates[name], c.templates[name]
		if old != nil && old.id == t.id && old.latest == t.latest && old.isListed(t.latest) && c.now().Sub(old.versionsAt) < versionsTTL {
			t.versions, t.versionsAt = old.versions, old.versionsAt
		} else if t.owner != "" || editedByEKS(t, groups) {
			t.versionsAt = c.now()
			t.versions, t.versionsErr = c.describeVersions(ctx, t)
		}
	}
	c.templates = templates
	return catalogue{byName: templates}
}

func editedByEKS(t *template, groups map[string]*group) bool {
	for _, g := range groups {
		if current := g.choices[0].template; g.Managed != nil && current.is(t) {
			for _, launched := range g.sources {
				if t.number(launched.template.version) != t.number(current.version) {
					return true
				}
			}
		}
	}
	return false
}

func (t *template) isListed(number int) bool {
	_, listed := t.versions[number]
	return listed
}

// describeTemplates asks by filter, since one unknown name fails a request by name.
func (c *Cloud) describeTemplates(ctx context.Context, names []string) (map[string]*template, error) {
	templates := map[string]*template{}
	for batch := range slices.Chunk(names, maxFilterValues) {
		err := eachPage("ec2:DescribeLaunchTemplates", func(token *string) (*string, error) {
			out, err := c.clients.EC2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{
				Filters: []ec2types.Filter{{Name: new("launch-template-name"), Values: batch}}, MaxResults: new(int32(maxTemplatesPerCall)), NextToken: token,
			})
			if err != nil {
				return nil, err
			}
			for _, described := range out.LaunchTemplates {
				t := templateOf(described)
				templates[t.name] = t
			}
			return out.NextToken, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return templates, nil
}

func templateOf(in ec2types.LaunchTemplate) *template {
	t := &template{
		id: sdk.ToString(in.LaunchTemplateId), name: sdk.ToString(in.LaunchTemplateName),
		latest: int(sdk.ToInt64(in.LatestVersionNumber)), byDefault: int(sdk.ToInt64(in.DefaultVersionNumber)),
	}
	for _, tag := range in.Tags {
		if sdk.ToString(tag.Key) == world.OwnerTag {
			t.owner = sdk.ToString(tag.Value)
		}
	}
	return t
}

func (c *Cloud) describeVersions(ctx context.Context, t *template) (map[int]version, error) {
	versions := map[int]version{}
	err := eachPage("ec2:DescribeLaunchTemplateVersions", func(token *string) (*string, error) {
		out, err := c.clients.EC2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{
			LaunchTemplateId: &t.id, MaxResults: new(int32(maxTemplatesPerCall)), NextToken: token,
		})
		if err != nil {
			return nil, err
		}
		for _, described := range out.LaunchTemplateVersions {
			v := versionOf(described, t.owner != "")
			versions[v.Number] = v
		}
		return out.NextToken, nil
	})
	if err != nil {
		return nil, err
	}
	return versions, nil
}
