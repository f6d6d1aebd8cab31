package promote

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// hold is why a value does not move now. Unless it stands, an open request for it is withdrawn.
type hold struct {
	state  report.PromotionState
	why    string
	stands bool
}

func waiting(format string, args ...any) *hold {
	return &hold{state: report.PromotionWaiting, why: fmt.Sprintf(format, args...)}
}

func unknown(format string, args ...any) *hold {
	return &hold{state: report.PromotionUnknown, why: fmt.Sprintf(format, args...), stands: true}
}

func mistaken(format string, args ...any) *hold {
	return &hold{state: report.PromotionFailed, why: fmt.Sprintf(format, args...), stands: true}
}

// or prefers what speaks against a release to what only leaves it in doubt.
func (h *hold) or(other *hold) *hold {
	if h == nil || (h.stands && other != nil && !other.stands) {
		return other
	}
	return h
}

// wave is a group that is followed, and for how long it must have run a release.
type wave struct {
	spec.GroupRef
	after spec.Duration
}

// soaked is a release that a wave has run for long enough.
type soaked struct {
	wave
	report.Release
	evidence string
}

// agreed returns what the waves have all soaked, if that is alike in one respect.
func (f *Fleet) agreed(waves []wave, respect func(*report.Release) string) (all []soaked, held *hold) {
	for _, w := range waves {
		one, h := f.soakedIn(w)
		all, held = append(all, one), held.or(h)
	}
	if held != nil {
		return nil, held
	}
	for _, other := range all[1:] {
		if a, b := respect(&all[0].Release), respect(&other.Release); a != b {
			return nil, waiting("%s runs %s, and %s runs %s", all[0].GroupRef, a, other.GroupRef, b)
		}
	}
	return all, nil
}

func (f *Fleet) soakedIn(w wave) (soaked, *hold) {
	c := f.cluster(w.Cluster)
	if c == nil || c.group(w.Name) == nil {
		return soaked{}, mistaken("the repository has no group %s; correct spec.follows.groups", w.GroupRef)
	}
	status, err := c.status()
	switch {
	case err != nil:
		return soaked{}, unknown("%s cannot be read: %v", c.name, err)
	case status.Writer == "" || status.Unheard:
		return soaked{}, unknown("no daemon keeps the status of %s current", c.name)
	}
	group := cmp.Or(status.Plan.Group(w.Name), &report.Group{})
	if held := f.unproven(w, c, group); held != nil {
		return soaked{}, held
	}
	release, gates := *group.Release, []string{}
	for _, gate := range status.Plan.GatesOf(w.Name) {
		// A Job is not run during the soak, and may never have met this release.
		if gate.Limit() != "" {
			gates = append(gates, gate.Name)
		}
	}
	return soaked{w, release, fmt.Sprintf("%s has run %s since %s, now on %s: %s healthy and awake, of the %s needed; gates: %s",
		w.GroupRef, describe(&release), release.First.UTC().Format(time.RFC3339), report.Plural(group.Ready, "node"),
		roughly(release.InService(f.config.Now)), w.after, cmp.Or(strings.Join(gates, ", "), "none"))}, nil
}

// unproven binds a group's health to what Git pins for it, since its daemon may not have seen that yet.
func (f *Fleet) unproven(w wave, c *cluster, group *report.Group) *hold {
	release, image, version := group.Release, c.group(w.Name).PinnedImage(), c.source.Cluster.Spec.Version()
	switch {
	case group.Failure() != "":
		return waiting("the rollout of %s failed: %s", w.GroupRef, group.Failure())
	case release == nil && group.Rollout != nil:
		return waiting("%s is rolling, with %s replaced", w.GroupRef, group.Rollout)
	case release == nil || release.Kubernetes == "":
		return waiting("the nodes of %s do not all run one release", w.GroupRef)
	case image != "" && image != release.Image:
		return waiting("%s has yet to run %s", w.GroupRef, image)
	case version != "" && world.MinorOf(version) != world.MinorOf(release.Kubernetes), strings.Count(version, ".") > 1 && version != release.Kubernetes:
		return waiting("%s has yet to run Kubernetes %s", w.GroupRef, version)
	}
	ran := release.InService(f.config.Now)
	held := waiting("%s has run %s for %s of %s", w.GroupRef, describe(release), roughly(ran), w.after)
	switch {
	case release.Paused != "":
		held.why, held.stands = held.why+", and "+release.Paused, ran >= w.after.Std() && !release.Failing
	case release.Since.IsZero():
		return unknown("the status of %s does not say since when", w.GroupRef)
	case ran >= w.after.Std():
		return nil
	}
	return held
}

func describe(release *report.Release) string {
	return cmp.Or(release.ImageName, release.Image, "Kubernetes "+release.Kubernetes)
}

func roughly(span time.Duration) spec.Duration {
	if span >= time.Hour {
		return spec.Duration(span.Truncate(time.Minute))
	}
	return spec.Duration(span.Truncate(time.Second))
}

func evidenceOf(all []soaked) (evidence []string) {
	for _, one := range all {
		evidence = append(evidence, one.evidence)
	}
	return evidence
}
