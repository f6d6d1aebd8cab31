package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// checkSetup reports what keeps the stages from seeing the whole picture.
func checkSetup(s *snapshot.Snapshot, settings provider.Settings, wants *intent.Wants) {
	cloud := &s.World.Cloud
	reading := readChange("cloud", s.Cloud.Name(), "the cloud")
	switch {
	case cloud.Read.Unknown():
		wants.Add(reading.With(awaitRead(s, cloud.Read, "the cloud")))
	case !cloud.HasAccount() && slices.ContainsFunc(s.Record.Unfinished(), world.InCloud):
		wants.Add(reading.With(report.Block("work on cloud groups is unfinished, but the Cluster has no %s; put it back", settings.Section)))
	case cloud.HasAccount() && !holdsNodes(s) && namesInstances(cloud):
		wants.Note("none of the nodes' instances is in account %s, region %s; check %s and %s", cloud.Account, cloud.Region, settings.Credentials, settings.RegionField)
	}
	for _, name := range slices.Sorted(maps.Keys(cloud.Controllers)) {
		if read, title := cloud.Controllers[name].Read, s.Controller(name).Name; read.Unknown() {
			wants.Add(readChange("provider", string(name), title).With(awaitRead(s, read, title)))
		}
	}
	if s.World.Operator.Dismantle || s.ResumedAfter(nil, s.Record.Damaged) {
		s.Record.Damaged = time.Time{}
	}
	if !s.Record.Damaged.IsZero() {
		damage := intent.NewChange(report.Setup, "record", report.Update, report.Object{Kind: "ConfigMap", Name: "kube-system/nodetide-state"}, report.ByDrift, "it was damaged")
		wants.Add(damage.With(report.Block("nodetide goes on from the marks on workloads, nodes and groups, and its writer keeps a copy as nodetide-state-damaged; dismiss this with `nodetide resume`")))
	}
	for _, pool := range s.Pools {
		if pool.Problem != "" {
			find := intent.NewChange(report.Setup, "find", report.Update, pool.Object(), report.ByCommit, "its manifest must match exactly one group")
			wants.Add(find.With(report.Block("%s", pool.Problem)))
		}
		if pool.Group != nil && pool.Spec != nil {
			for _, advice := range pool.Group.Advice {
				wants.Note("group %s: %s", pool.Name, advice)
			}
		}
	}
}

func readChange(kind, name, what string) intent.Change {
	return intent.NewChange(report.Setup, "read", report.Update, report.Object{Kind: kind, Name: name}, report.ByDrift, "what depends on "+what+" is held until it can be read")
}

func awaitRead(s *snapshot.Snapshot, read world.Read, what string) report.Outcome {
	if read.Problem != "" {
		return report.Block("%s", read.Problem)
	}
	return s.Reading(what)
}

func namesInstances(cloud *world.Cloud) bool {
	for _, instance := range cloud.Instances {
		if instance.Phase == world.Unlisted && world.InCloud(instance.ID) {
			return true
		}
	}
	return false
}
