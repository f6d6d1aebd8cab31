package promote

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// candidate is an image in the follower's region. minor is that of its kubelet, or 0 if that is not known.
type candidate struct {
	world.Image
	minor    int
	evidence []string
}

func (f *Fleet) nextImage(ctx context.Context, c *cluster, p *report.Promotion, follows *spec.Follows, waves []wave) *hold {
	catalog, err := f.config.Catalog(ctx, c.region())
	var present world.Image
	if err == nil {
		present, err = catalog.Image(ctx, p.From)
	}
	var next candidate
	var held *hold
	switch {
	case err != nil:
		// What was rolled back upstream is withdrawn all the same.
		if len(waves) > 0 {
			_, held = f.agreed(waves, describe)
		}
		return unknown("%v", err).or(held)
	case len(waves) > 0:
		next, held = f.fromWaves(ctx, c, catalog, present, waves)
	default:
		next, held = f.fromParameter(ctx, catalog, parameterOf(c, follows), p.From, follows.After)
	}
	p.FromName, p.To, p.ToName, p.Evidence = present.Name, next.ID, next.Name, next.evidence
	if held != nil || p.To == p.From {
		return held
	}
	if next.Created.Before(present.Created) {
		p.Evidence = append(p.Evidence, "it is older than the image that it replaces, as after a recall or a hotfix")
	}
	return unsuited(c, p.Group, present, next)
}

// fromParameter goes by the parameter and not by dates, since a recall moves that backwards.
func (f *Fleet) fromParameter(ctx context.Context, catalog Catalog, parameter, pinned string, after spec.Duration) (next candidate, held *hold) {
	id, err := catalog.Parameter(ctx, parameter)
	switch {
	case err != nil:
		return next, unknown("%v", err)
	case id == "":
		return next, mistaken("parameter %s does not exist; correct spec.follows.image", parameter)
	case id == pinned:
		return candidate{Image: world.Image{ID: id}}, nil
	}
	next.Image, err = catalog.Image(ctx, id)
	switch age := f.config.Now.Sub(next.Created); {
	case err != nil:
		return next, unknown("%v", err)
	case next.Created.IsZero():
		return next, waiting("parameter %s names %s, which is no image that can be launched", parameter, id)
	case age < after.Std():
		return next, waiting("%s is %s old, of %s", next.Name, roughly(max(0, age)), after)
	}
	next.minor = minorIn(next.Name)
	next.evidence = []string{fmt.Sprintf("parameter %s names it, and it was made at %s, more than %s ago", parameter, next.Created.UTC().Format(time.RFC3339), after)}
	return next, nil
}

func (f *Fleet) fromWaves(ctx context.Context, c *cluster, catalog Catalog, present world.Image, waves []wave) (next candidate, held *hold) {
	all, held := f.agreed(waves, describe)
	if held != nil {
		return next, held
	}
	first := all[0]
	next.minor, next.evidence = world.MinorOf(first.Kubernetes), evidenceOf(all)
	if first.ImageName == "" {
		return next, unknown("the status of %s has no name for its image", first.GroupRef)
	}
	// The first wave's image may be hidden from us. The owner of the present one is trusted in any case.
	var original world.Image
	region := f.cluster(first.Cluster).region()
	upstream, unread := f.config.Catalog(ctx, region)
	if unread == nil {
		original, unread = upstream.Image(ctx, first.Image)
	}
	if region == c.region() && original.ID != "" {
		next.Image = original
		return next, nil
	}
	owners := slices.DeleteFunc(slices.Compact([]string{present.Owner, original.Owner}), func(owner string) bool { return owner == "" })
	found, err := catalog.ImagesNamed(ctx, first.ImageName, owners)
	switch {
	case err != nil || (len(found) == 0 && unread != nil):
		return next, unknown("%v", cmp.Or(err, unread))
	case len(found) == 0:
		return next, waiting("%s has no image named %s from this account or from the owner of either image", c.region(), first.ImageName)
	case len(found) > 1:
		return next, waiting("%s has %d images named %s; pin one by hand", c.region(), len(found), first.ImageName)
	}
	next.Image = found[0]
	return next, nil
}

// Images for Kubernetes have its minor version in their names.
var namedMinor = regexp.MustCompile(`(?:^|[-_/ v])(1\.[2-9][0-9])(?:$|[-_/. ])`)

func minorIn(name string) int {
	if match := namedMinor.FindStringSubmatch(name); match != nil {
		return world.MinorOf(match[1])
	}
	return 0
}

// unsuited keeps a kubelet from getting ahead of its control plane, or going back a minor version.
func unsuited(c *cluster, group string, present world.Image, next candidate) *hold {
	runs, allowed := minorIn(present.Name), 0
	var unread error
	if next.minor != 0 && next.minor != runs {
		var status report.Status
		if status, unread = c.status(); unread == nil {
			allowed = world.MinorOf(cmp.Or(status.Plan.Kubernetes, &report.Kubernetes{}).Nodes)
			runs = cmp.Or(world.MinorOf(cmp.Or(cmp.Or(status.Plan.Group(group), &report.Group{}).Release, &report.Release{}).Kubernetes), runs)
		}
	}
	allowed = cmp.Or(max(allowed, runs), world.MinorOf(c.source.Cluster.Spec.Version()))
	switch {
	case present.Architecture != "" && present.Architecture != next.Architecture:
		return waiting("%s is for %s, and the group runs on %s", next.Name, next.Architecture, present.Architecture)
	case next.minor != 0 && next.minor < runs:
		return waiting("%s is for Kubernetes %s, and the group is past that", next.Name, world.MinorVersion(next.minor))
	case allowed != 0 && next.minor > allowed && unread != nil:
		return unknown("%s is for Kubernetes %s, and %s cannot be read: %v", next.Name, world.MinorVersion(next.minor), c.name, unread)
	case allowed != 0 && next.minor > allowed:
		return waiting("%s is for Kubernetes %s, and no status of %s shows that its nodes may run that", next.Name, world.MinorVersion(next.minor), c.name)
	}
	return nil
}
