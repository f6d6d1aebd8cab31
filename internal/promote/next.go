package promote

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// promotionsOf puts the version first, since an image may have to wait for it.
func (f *Fleet) promotionsOf(ctx context.Context, c *cluster) (promotions []report.Promotion) {
	var followed []wave
	for i := range c.source.NodeGroups {
		group := &c.source.NodeGroups[i]
		follows := group.Spec.Follows
		if follows == nil {
			continue
		}
		var waves []wave
		for _, ref := range follows.Groups {
			waves = append(waves, wave{ref, follows.After})
		}
		followed = append(followed, waves...)
		if pinned := group.Spec.PinnedImage(); pinned != "" {
			p := report.Promotion{Cluster: c.name, Group: group.Metadata.Name, From: pinned}
			held := f.nextImage(ctx, c, &p, follows, waves)
			promotions = append(promotions, settle(p, held))
		}
	}
	if pinned := c.source.Cluster.Spec.Version(); pinned != "" && len(followed) > 0 {
		p := report.Promotion{Cluster: c.name, From: pinned}
		held := f.nextVersion(c, &p, followed)
		promotions = append([]report.Promotion{settle(p, held)}, promotions...)
	}
	return promotions
}

func settle(p report.Promotion, held *hold) report.Promotion {
	switch {
	case held != nil:
		p.State, p.Detail, p.Stands, p.To, p.ToName, p.Evidence = held.state, held.why, held.stands, "", "", nil
	case p.To == p.From:
		p.State, p.To, p.ToName, p.Evidence = report.PromotionCurrent, "", "", nil
	default:
		p.State = report.PromotionDue
	}
	return p
}

// nextVersion never lowers one.
func (f *Fleet) nextVersion(c *cluster, p *report.Promotion, waves []wave) *hold {
	written := func(release *report.Release) string {
		if c.source.Cluster.Spec.Platform == spec.PlatformEKS {
			return world.MinorVersion(world.MinorOf(release.Kubernetes))
		}
		return release.Kubernetes
	}
	all, held := f.agreed(waves, written)
	if held != nil {
		return held
	}
	p.To, p.Evidence = written(&all[0].Release), evidenceOf(all)
	next, err := version.ParseGeneric(p.To)
	switch minor := world.MinorOf(p.From); {
	case err != nil || !version.MustParseGeneric(p.From).LessThan(next):
		p.To = p.From
	case world.MinorOf(p.To) > minor+1:
		return waiting("%s runs Kubernetes %s, which would skip %s; pin that by hand first", waves[0].GroupRef, p.To, world.MinorVersion(minor+1))
	}
	return nil
}

func parameterOf(c *cluster, follows *spec.Follows) string {
	minor := world.MinorVersion(world.MinorOf(c.source.Cluster.Spec.Version()))
	return strings.ReplaceAll(strings.TrimPrefix(follows.Image, "ssm:"), spec.VersionVariable, minor)
}
