package reconcile

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// releases holds each group's, as last published. The status carries them from one writer to the next.
type releases map[string]seenRelease

type seenRelease struct {
	*report.Release
	// stored is when an earlier writer last told of it, until this one has seen the group.
	stored time.Time
}

func releasesOf(r *report.Report, stored time.Time) releases {
	all := releases{}
	for i := range r.Groups {
		all[r.Groups[i].Name] = seenRelease{r.Groups[i].Release, stored}
	}
	return all
}

// carryOn gives each release of a report the time that it has been in service, and returns them.
func (earlier releases) carryOn(r *report.Report) releases {
	// An earlier pass may have shown the same groups to a watcher.
	r.Groups = slices.Clone(r.Groups)
	for i, g := range r.Groups {
		if g.Release != nil {
			r.Groups[i].Release = new(*g.Release)
		}
	}
	all := releasesOf(r, time.Time{})
	for i := range r.Groups {
		g := &r.Groups[i]
		now, before, until := g.Release, earlier[g.Name], r.At
		if now == nil {
			continue
		}
		// A group with no node, as at night, keeps what it had.
		if now.Kubernetes == "" && before.Release != nil {
			now.Image, now.ImageName, now.Kubernetes = before.Image, before.ImageName, before.Kubernetes
		}
		// Nobody saw when it ceased to be whole.
		if now.Paused != "" && !before.stored.IsZero() {
			until = before.stored
		}
		now.Continue(before.Release, until)
		if g.Unknown && !before.stored.IsZero() {
			all[g.Name] = before
		}
	}
	return all
}
