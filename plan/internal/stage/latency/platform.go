package latency

import (
	"cmp"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// appliedElsewhere reports whether the record is that of another platform, on which alone it can be undone.
func (l *stage) appliedElsewhere(platform spec.Platform) bool {
	switch record := l.Record.Latency; {
	case record == nil:
		return false
	case record.Managed != nil:
		return l.ControlPlane == nil
	case record.OpenShift != nil:
		return platform != spec.PlatformOpenShift
	}
	return platform != spec.PlatformKubeadm
}

// unread blocks the profile, and reports so, if the platform's facts are not known.
func (l *stage) unread(read world.Read, what string) bool {
	if !read.Known() {
		l.add(l.change("profile", "it is held until "+what+" can be read").With(report.Block("%s", cmp.Or(read.Problem, what+" have not been read"))))
	}
	return !read.Known()
}

// patchesPods reports whether running pods are to be patched, or patched back.
func (l *stage) patchesPods(record *state.Latency) bool {
	if l.profile == nil {
		return record.Patched
	}
	return l.profile.PatchRunningPods
}
