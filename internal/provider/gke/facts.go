package gke

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// The keys of a pool's metadata that stand for our tags, whose values no label could hold.
const ownerKey, nightKey = "nodetide-cluster", "nodetide-night"

var poolStates = map[string]gke.PoolState{"PROVISIONING": gke.Creating, "STOPPING": gke.Deleting, "ERROR": gke.Failed}

func (r *reading) facts(query world.CloudQuery) world.Cloud {
	details := &gke.Facts{States: map[string]gke.PoolState{}}
	details.CreatesPools = !r.autopilot() && r.cluster.Autoscaling != nil && r.cluster.Autoscaling.EnableNodeAutoprovisioning
	facts := world.Cloud{
		Read: world.Observed(), TargetsRead: world.Observed(), ScheduledRead: world.Observed(), Query: query, Details: details,
		Account: r.site.Project, Region: r.site.Region, ReadAt: r.at,
		Instances: map[string]*world.Instance{}, Scheduled: map[string][]world.ScheduledResize{},
	}
	named := map[gke.VM]*world.Instance{}
	for _, name := range slices.Sorted(maps.Keys(r.pools)) {
		p := r.pools[name]
		g := p.group()
		for _, m := range p.managers {
			for _, member := range m.members {
				g.LaunchError = cmp.Or(g.LaunchError, launchError(member))
				g.Receipts = append(g.Receipts, member.Name[max(0, len(member.Name)-nameSuffix):])
				if member.Id != 0 {
					instance := p.instance(m, member)
					g.Members, facts.Instances[instance.ID], named[p.vm(m, member)] = append(g.Members, instance.ID), instance, instance
				}
			}
		}
		slices.Sort(g.Members)
		slices.Sort(g.Receipts)
		facts.Groups, facts.Scheduled[name] = append(facts.Groups, g), p.scheduled()
		if poolStates[p.Status] != "" {
			details.States[name] = poolStates[p.Status]
		}
		if r.jobsErr != nil && g.Unscheduled == "" {
			facts.ScheduledRead = world.Failed(r.jobsErr)
		}
	}
	asked, _ := query.Details.(gke.Query)
	for _, id := range slices.Concat(asked.Machines, query.Leaving) {
		if facts.Instances[id] == nil {
			facts.Instances[id] = r.lookUp(id, named)
		}
	}
	return facts
}

// lookUp answers for an ID that no member has.
func (r *reading) lookUp(id string, named map[gke.VM]*world.Instance) *world.Instance {
	vm, incarnation := gke.SplitID(id)
	if text, unnumbered := strings.CutPrefix(incarnation, gke.SincePrefix); unnumbered && named[vm] != nil {
		// A Node that is older than the VM of its name is that of an earlier one.
		if since, _ := strconv.ParseInt(text, 10, 64); since >= named[vm].LaunchedAt.Unix() {
			return named[vm]
		}
	}
	instance := &world.Instance{ID: id, Zone: vm.Zone, Phase: world.Unlisted, Weight: 1}
	switch {
	case vm.Project != r.site.Project:
	case r.autopilot() && strings.HasPrefix(vm.Name, "gk3-"):
		// Its VMs are hidden from Compute Engine's API.
		instance.Phase, instance.RunBy = world.InService, "Autopilot"
	default:
		for _, p := range r.pools {
			if slices.ContainsFunc(p.managers, func(m *manager) bool { return m.zone == vm.Zone && strings.HasPrefix(vm.Name, m.BaseInstanceName+"-") }) {
				instance.Phase, instance.Group = world.Terminated, p.Name
			}
		}
	}
	return instance
}

func (p *pool) group() *world.Group {
	g := &world.Group{
		Name: p.Name, ZoneSizes: p.zoneSizes(), Autoscaled: p.autoscales(), Tags: p.notes.Marks, Unscheduled: p.unscheduled(),
		Managed:  &world.ManagedGroup{Cluster: p.reading.site.GKE, Name: p.Name, Tags: map[string]string{world.OwnerTag: p.Config.Metadata[ownerKey], state.NightTag: p.Config.Metadata[nightKey]}},
		Revision: p.Config.ImageType + " " + p.Version, LeftTo: "GKE",
	}
	g.Zones = slices.Sorted(maps.Keys(g.ZoneSizes))
	g.Size, g.Sizing = p.size()
	if settings := p.settings(); settings != nil && !p.held() {
		g.ZoneMin = settings.ZoneMin
	}
	if o := p.rolling(); o != nil {
		g.RolledBy = rolls[o.OperationType]
		if pace := p.UpgradeSettings; pace != nil && o.OperationType == "UPGRADE_NODES" {
			g.RolledAtOnce = int(pace.MaxSurge + pace.MaxUnavailable)
		}
	} else if p.doubled() {
		g.RolledBy = "GKE's blue-green upgrade"
	}
	return g
}

func (p *pool) vm(m *manager, member *compute.ManagedInstance) gke.VM {
	return gke.VM{Project: p.reading.site.Project, Zone: m.zone, Name: member.Name}
}

func (p *pool) instance(m *manager, member *compute.ManagedInstance) *world.Instance {
	instance := &world.Instance{
		ID: p.vm(m, member).ID(member.Id), Group: p.Name, Phase: phaseOf(member), Zone: m.zone, Weight: 1, PrivateName: member.Name,
		Type: p.Config.MachineType, Spot: p.Config.Spot || p.Config.Preemptible, Image: p.Config.ImageType,
	}
	if described := m.described[member.Id]; described != nil {
		instance.LaunchedAt = timeOf(described.CreationTimestamp)
		if len(described.NetworkInterfaces) > 0 {
			instance.PrivateIP = described.NetworkInterfaces[0].NetworkIP
		}
	}
	return instance
}

// phaseOf takes a VM that has stopped, as a preempted one does, for ending: its group makes another of that name.
func phaseOf(member *compute.ManagedInstance) world.Phase {
	switch action, status := member.CurrentAction, member.InstanceStatus; {
	case action == "DELETING":
		return world.Terminating
	case action == "ABANDONING", strings.HasPrefix(status, "SUSPEND"):
		return world.SetAside
	case status == "PROVISIONING", status == "STAGING", status == "PENDING":
		return world.Starting
	case status == "RUNNING", status == "REPAIRING":
		// Under RECREATING that may be the new VM as well as the old.
		return world.InService
	}
	return world.Terminating
}

func live(member *compute.ManagedInstance) bool {
	return member.Id != 0 && (phaseOf(member) == world.Starting || phaseOf(member) == world.InService)
}

// unmade reports whether a member counts in its group's size, and has no VM.
func unmade(member *compute.ManagedInstance) bool {
	return member.Id == 0 && member.CurrentAction != "DELETING" && member.CurrentAction != "ABANDONING"
}

func launchError(member *compute.ManagedInstance) string {
	if last := member.LastAttempt; unmade(member) && last != nil && last.Errors != nil && len(last.Errors.Errors) > 0 {
		return last.Errors.Errors[0].Code + ": " + last.Errors.Errors[0].Message
	}
	return ""
}
