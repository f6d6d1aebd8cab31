package plan

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// checkSetup reports what keeps the stages from seeing the whole picture.
func checkSetup(s *snapshot.Snapshot, wants *intent.Wants) {
	cloud, settings := &s.World.Cloud, providers.Settings(s.Source)
	reading := intent.NewChange(report.Setup, "read", report.Update, report.Object{Kind: "cloud", Name: s.Cloud.Name()}, report.ByDrift,
		"what depends on the cloud is held until it can be read")
	switch {
	case cloud.Read.Unknown() && cloud.Read.Problem != "":
		wants.Add(reading.With(report.Block("%s", cloud.Read.Problem)))
	case cloud.Read.Unknown():
		wants.Add(reading.With(s.Reading("the cloud")))
	case !cloud.Read.Known() && s.Record.Unfinished():
		wants.Add(reading.With(report.Block("work on cloud groups is unfinished, but the Cluster has no %s; put it back", settings.Section)))
	case cloud.Read.Known() && !holdsNodes(cloud, &s.World.Cluster) && namesInstances(cloud):
		wants.Note("none of the nodes' instances is in account %s, region %s; check %s and %s", cloud.Account, cloud.Region, settings.Credentials, settings.RegionField)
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
	}
}

func namesInstances(cloud *world.Cloud) bool {
	for _, instance := range cloud.Instances {
		if instance.Phase == world.Unlisted {
			return true
		}
	}
	return false
}
