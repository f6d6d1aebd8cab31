package balancer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// nginx plans the balancers that run on machines.
type nginx struct{ *traffic.Set }

// keep plans one change for each machine, since the balancers there share its ports and its reloads.
func (b nginx) keep() {
	hosts := b.gatherNginxHosts()
	for _, host := range hosts {
		b.markInBalancer(host)
		b.keepNginxHost(host)
	}
	for _, lb := range b.Balancers {
		switch {
		case lb.Provider != spec.BalancerNginx:
		case lb.Doubt != nil:
			lb.Lacks = "its targets to be known"
			b.Add(lb, lb.Change("targets", report.Update, "it is left as it is until its targets are known").With(*lb.Doubt))
		case lb.Deleting && len(lb.Hosts) == 0:
			b.Forget(lb, "it is deleted")
		}
	}
}

func (b nginx) keepNginxHost(host *nginxHost) {
	wanted := b.wantedFiles(host)
	gap := procedure.Unseen(b.Snapshot, host.ref, host.facts)
	concerned := slices.Concat(host.served, host.lingering, host.dropped)
	if gap == nil {
		gap, concerned = b.editNginx(host, wanted)
	} else {
		for _, name := range slices.Sorted(maps.Keys(wanted)) {
			gap.Showing(name+".ports", "(not seen)", traffic.List(wanted[name].Ports)).Showing(name+".targets", "(not seen)", traffic.List(wanted[name].Targets))
		}
	}
	if len(concerned) == 0 {
		return
	}
	var names []string
	cause := report.ByDrift
	for _, lb := range concerned {
		names, lb.Differs = append(names, lb.Name), true
		if lb.Cause == report.ByCommit {
			cause = report.ByCommit
		}
		lb.Unsteady = lb.Unsteady || !slices.Contains(host.dropped, lb)
		if slices.Contains(host.served, lb) {
			lb.Lacks = cmp.Or(lb.Lacks, "nginx on "+host.ref.Name+" to be configured")
		}
	}
	change := intent.NewChange(report.LoadBalancer, "configure", report.Update, report.Object{Kind: "nginx", Name: host.ref.Name}, cause, "for LoadBalancer "+traffic.List(names))
	change = procedure.Advance(b.Snapshot, change, gap, &state.Waiting{})
	for _, lb := range concerned {
		lb.Outcomes = append(lb.Outcomes, change.Outcome)
	}
	b.Wants.Add(change)
}

// editNginx returns the gap between a machine that was read and what it should have, and the balancers that it concerns.
func (b nginx) editNginx(host *nginxHost, wanted nginxFiles) (*procedure.Gap, []*traffic.Balancer) {
	nginx, edit := &host.facts.Nginx, op.SetNginx{OnHost: op.OnHost{Host: host.ref}, Files: map[string]string{}}
	var fields []report.Field
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		file, present := wanted[name], nginx.Files[b.FileName(name)]
		if file.Digest != present.Digest || (file.text != "" && !nginx.Serving) || host.facts.Busy {
			edit.Files[b.FileName(name)], fields = file.text, append(fields, describeFile(name, present, file.NginxFile)...)
		}
	}
	concerned := slices.DeleteFunc(host.balancers(), func(lb *traffic.Balancer) bool {
		_, edited := edit.Files[b.FileName(lb.Name)]
		return !edited
	})
	gap := procedure.Edit(b.Snapshot, host.facts, edit, op.Event{Reason: "NginxConfigured", Message: "done: " + edit.String()})
	if !nginx.Installed {
		gap.Showing("nginx", "", "installed")
	} else if !nginx.Serving && len(nginx.Files) > 0 {
		gap.Showing("nginx", "stopped, or not running these files", "running")
	}
	gap.Fields = append(gap.Fields, fields...)
	return gap, concerned
}

func describeFile(name string, before, after world.NginxFile) []report.Field {
	fields := report.Differ(nil, name+".ports", traffic.List(before.Ports), traffic.List(after.Ports))
	fields = report.Differ(fields, name+".targets", traffic.List(before.Targets), traffic.List(after.Targets))
	if len(fields) == 0 {
		const shown = 12
		fields = report.Differ(nil, name+".configuration", before.Digest[:min(shown, len(before.Digest))], after.Digest[:min(shown, len(after.Digest))])
	}
	return fields
}
