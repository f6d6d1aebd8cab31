package reconcile

import "github.com/nodetide/nodetide/internal/model/report"

// releases holds each group's, as last published. The status carries them from one writer to the next.
type releases map[string]*report.Release

func releasesOf(r *report.Report) releases {
	all := releases{}
	for i := range r.Groups {
		all[r.Groups[i].Name] = r.Groups[i].Release
	}
	return all
}

// carryOn gives each release of a report the time that it has been in service.
func (earlier releases) carryOn(r *report.Report) {
	for i := range r.Groups {
		now, before := r.Groups[i].Release, earlier[r.Groups[i].Name]
		if now == nil {
			continue
		}
		// A group with no node, as at night, keeps what it had.
		if now.Kubernetes == "" && before != nil {
			now.Image, now.ImageName, now.Kubernetes = before.Image, before.ImageName, before.Kubernetes
		}
		now.Continue(before, r.At)
	}
}
