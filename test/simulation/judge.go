package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const (
	// hotPasses is more passes than any minute of honest work takes.
	hotPasses = 600
	// The descriptions of the writes of stored state. The record's text follows its own.
	savedRecord, savedStatus, savedHistory = "save the record ", "save the status", "save the history"
)

// everyMachine finds the parts of the record that name all machines, and so undo nothing.
var everyMachine = regexp.MustCompile(`"joined":\[.*?\]|"unjoined":\{.*?\}`)

// judge feeds the checker, and holds each plan to the rules that only a plan can show.
type judge struct {
	checker *invariant.Checker
	limits  invariant.Limits
	state   invariant.State
	// revision is that of the cluster in state; cloudStale means that the cloud has been written since.
	revision   int
	cloudStale bool

	minute    time.Time
	passes    int
	plannedAt time.Time
	waits     map[string]wait
	// sourced is set once a source has been in force, and versioned once one has had spec.kubernetes.
	sourced, versioned bool
	writer
}

func (s *Sim) readCloud() {
	s.judge.state.Instances, s.judge.state.Groups = invariant.CloudOf(s.AWS)
	if s.GKE != nil {
		s.judge.state.Instances, s.judge.state.Groups = invariant.GKEOf(s.GKE)
	}
	if s.Controllers != nil {
		instances, groups := s.Controllers.Truth()
		s.judge.state.Instances, s.judge.state.Groups = append(s.judge.state.Instances, instances...), append(s.judge.state.Groups, groups...)
	}
	s.judge.cloudStale = false
	if s.Hosts != nil {
		s.Hosts.FollowCloud(s.AWS.Instances())
	}
	s.AWS.ResetCalls()
}

func (s *Sim) observe(by invariant.Actor) { s.judge.checker.Observe(s.truth(by), by) }

func (s *Sim) truth(by invariant.Actor) invariant.State {
	j := &s.judge
	j.state.At, j.state.Away = s.now, s.daemon == nil
	if j.revision != s.Kube.Revision() {
		j.revision = s.Kube.Revision()
		j.state.Nodes, j.state.Pods, j.state.Budgets = s.truthOf(s.Kube.Facts())
		j.state.Disks = nil
		for _, d := range s.Kube.Disks() {
			j.state.Disks = append(j.state.Disks, invariant.Disk{Name: d.Name, Node: d.Node, Zone: d.Zone, Discard: d.Of.Discard})
		}
		j.state.Workloads = nil
		for _, w := range s.Kube.Workloads() {
			j.state.Workloads = append(j.state.Workloads, invariant.Workload{Name: w.Name, Replicas: w.Replicas})
		}
		s.wake()
	}
	if s.Hosts != nil {
		j.state.Access, j.state.Timings, j.state.Etcd = s.Access(), s.timings(by), s.Hosts.Etcd()
	}
	j.state.Versions, j.state.GateShut = s.versions(), s.prometheus.shut(&j.state)
	return j.state
}

func (s *Sim) truthOf(cluster world.Cluster) (nodes []invariant.Node, pods []invariant.Pod, budgets []invariant.PodBudget) {
	for _, n := range cluster.Nodes {
		node := invariant.Node{
			Name: n.Name, Instance: cmp.Or(s.gke.machines[n.Name], n.ProviderID[strings.LastIndex(n.ProviderID, "/")+1:]), Ready: n.Ready, Cordoned: n.Cordoned, Deleting: n.Deleting(),
			Labels: n.Labels, Annotations: n.Annotations, Finalizers: n.Finalizers,
			Protected: n.Annotations["karpenter.sh/do-not-disrupt"] == "true" && !strings.Contains(n.Annotations[state.MarksAnnotation], "do-not-disrupt"),
			Detaching: s.Kube.Detaching(n.Name),
			Unwell: slices.ContainsFunc(n.Conditions, func(c world.Condition) bool {
				return c.Status == "True" && strings.Contains(s.inForce.Lifecycle, c.Type)
			}),
		}
		for _, taint := range n.Taints {
			node.Taints = append(node.Taints, taint.Key)
		}
		for _, p := range cluster.Pods[n.Name] {
			node.Protected = node.Protected || (p.DoNotDisrupt != "" && !p.Finished && !p.Pending && (!p.Terminating() || !n.Ready))
			if !p.Static && !p.Finished && p.Owner.Kind != "DaemonSet" && p.Owner.Kind != string(kubemodel.Agent) {
				pods = append(pods, s.truthOfPod(p))
			}
		}
		nodes = append(nodes, node)
	}
	for _, inNamespace := range cluster.PDBs {
		for _, b := range inNamespace {
			budgets = append(budgets, invariant.PodBudget{Name: b.Name, Needed: b.Needed})
		}
	}
	return nodes, pods, budgets
}

func (s *Sim) truthOfPod(p *world.Pod) invariant.Pod {
	w, zone := s.Kube.About(p.UID)
	return invariant.Pod{
		Name: p.Name, Node: p.Node, Workload: w.Name, Budget: w.Name, Ready: p.Ready, Released: p.Released, StopBy: p.DeleteBy, Zone: zone, Protected: p.DoNotDisrupt != "",
		Unique: (w.Kind == kubemodel.Bare || w.HostPath != "") && !p.Discard, Surges: w.Kind == kubemodel.Deployment && !w.Recreate && w.Storage == "",
		Unscalable: w.DeletesClaims || w.ManagedBy != "",
	}
}

func (s *Sim) cloudWritten(call awssim.Call) {
	s.readCloud()
	s.judge.cloudStale = true
	what := call.Operation
	switch in := call.Input.(type) {
	case *autoscaling.TerminateInstanceInAutoScalingGroupInput:
		what += fmt.Sprintf(" %s (%s), shrink %t", *in.InstanceId, s.instance(*in.InstanceId).PrivateDNSName, *in.ShouldDecrementDesiredCapacity)
	case *autoscaling.SetDesiredCapacityInput:
		what += fmt.Sprintf(" %s %d", *in.AutoScalingGroupName, *in.DesiredCapacity)
	case *autoscaling.UpdateAutoScalingGroupInput:
		g := s.Group(*in.AutoScalingGroupName)
		what += fmt.Sprintf(" %s, now %d/%d/%d", g.Name, g.Min, g.Max, g.Desired)
	}
	if s.supervisor.running || s.judge.previewing {
		s.wrote(what)
		return
	}
	s.Note("someone calls %s", what)
	s.observe(invariant.Others)
}

// wrote runs between a write of nodetide's and its reply.
func (s *Sim) wrote(what string) {
	s.Writes = append(s.Writes, Write{s.now, what})
	s.checkWriter(what)
	if text, saved := strings.CutPrefix(what, savedRecord); saved {
		s.judge.checker.Saved(s.now, everyMachine.ReplaceAllString(text, ""))
	}
	if what != savedStatus && what != savedHistory && !strings.HasPrefix(what, "announce") {
		s.Note("%s", what)
		if s.Hosts != nil {
			s.releaseFiles()
		}
		s.judge.checker.ObserveWrite(s.truth(invariant.Nodetide))
	}
	s.supervisor.crashIn--
	if s.supervisor.crashIn == 0 {
		panic(crash{})
	}
}

func (s *Sim) violate(rule invariant.Rule, format string, args ...any) {
	s.judge.checker.Add(invariant.Violation{At: s.now, Rule: rule, Detail: fmt.Sprintf(format, args...)})
}

func (s *Sim) requireSound() {
	if violations := s.judge.checker.Violations(); len(violations) > 0 {
		s.t.Helper()
		s.t.Fatalf("violated: %v", violations)
	}
}

func (s *Sim) requireClean() {
	s.t.Helper()
	// A zone that was left without a node is watched for an hour.
	if strings.Contains(s.Kube.RecordText(), `"vacated"`) {
		s.Idle(s.now.Add(time.Hour))
	}
	require.Zero(s.t, s.Plan().Summary.Pending(), "changes left in the plan")
	var kept []string
	if strings.Contains(s.inForce.Lifecycle, "onNodeDelete: terminate") && !s.supervisor.dismantle {
		kept = append(kept, state.Finalizer)
	}
	require.Empty(s.t, s.judge.checker.Leftovers(kept...))
	require.Empty(s.t, s.judge.state.Access.Unserved())
	if s.Controllers != nil {
		require.Empty(s.t, s.Controllers.Marks())
	}
	notes, _, err := s.Kube.LoadPools(s.t.Context())
	require.NoError(s.t, err)
	require.Empty(s.t, notes.Notes)
	s.requireCleanRecord()
}

// requireCleanRecord allows only what the source in force still asks for.
func (s *Sim) requireCleanRecord() {
	s.t.Helper()
	record := s.Record()
	if !s.supervisor.dismantle {
		s.dropWanted(&record)
	}
	require.True(s.t, record.Equal(state.Record{Binding: record.Binding, Joined: record.Joined, Unjoined: record.Unjoined}), "left in the record: %s", state.Encode(record))
}

func (s *Sim) dropWanted(record *state.Record) {
	for _, g := range s.inForce.Owned {
		delete(record.Owned, g.CloudName())
		delete(record.Roles, nodeRole)
	}
	for key, owned := range record.Owned {
		if strings.Contains(s.inForce.More, "kind: NodeGroup, metadata: {name: "+owned.Manifest+"}") {
			delete(record.Owned, key)
		}
	}
	for _, b := range s.inForce.Balancers {
		delete(record.Balancers, "nginx/"+b.Name)
	}
	for key, b := range record.Balancers {
		if strings.Contains(s.inForce.More, "kind: LoadBalancer, metadata: {name: "+b.Name+"}, spec: {provider: "+string(b.Provider)) {
			delete(record.Balancers, key)
		}
	}
	for key, name := range record.Names {
		if strings.Contains(s.inForce.More, "address: "+name.Name) && name.Passing == nil {
			delete(record.Names, key)
		}
	}
	// What was done within the last day is remembered.
	maps.DeleteFunc(record.Repairs, func(_ string, r *state.Repair) bool { return r.Failure == nil && r.Reboot.Asked.IsZero() })
	clear(record.Returned)
	if k := cmp.Or(record.Kubernetes, &state.Kubernetes{}); s.inForce.Kubernetes != "" && k.Upgrade == nil && k.Nodes == k.ControlPlane {
		record.Kubernetes, record.EtcdMembers = nil, nil
	}
	if l := record.Latency; l != nil && l.Hop == nil && l.Withdrawn == "" && strings.Contains(s.inForce.More, "kind: LatencyProfile") {
		record.Latency = nil
	}
	if e := record.Endpoint; e != nil && e.Move == nil && len(e.FormerNames) == 0 {
		record.Endpoint = nil
	}
}

func (s *Sim) checkPass(result reconcile.Result) {
	j := &s.judge
	j.passes++
	if s.now.Sub(j.minute) >= time.Minute {
		j.minute, j.passes = s.now, 0
	} else if j.passes > hotPasses {
		s.t.Fatalf("a hot loop: %d passes within a minute", j.passes)
	}
	if j.sourced && result.Source == nil {
		s.violate(invariant.Morning, "no source is in force any more")
	}
	j.sourced = j.sourced || result.Source != nil
	s.followIdleness(result)
	if down := j.checker.Down(); len(down) > 0 && result.Source != nil && result.Report.Summary.Pending() == 0 && !s.supervisor.dismantle {
		s.violate(invariant.NoComfort, "the plan has no changes, and %v is still down", down)
	}
	ids := map[string]bool{}
	for _, change := range result.Report.Changes {
		if ids[change.ID] {
			s.t.Fatalf("two changes have the ID %s", change.ID)
		}
		ids[change.ID] = true
		if fault := faultOf(change.Outcome); fault != "" {
			s.violate(invariant.Deadlines, "%s: %s", fault, describe(change))
		}
	}
}

func describe(change report.Change) string {
	text := fmt.Sprintf("%s: %s: %s", change.ID, change.Outcome.State, change.Outcome.Detail)
	if until := change.Outcome.Until; !until.IsZero() {
		text += until.Format(" (until Jan 2 15:04:05)")
	}
	return text
}

func (s *Sim) describePlan() string {
	var lines []string
	for _, change := range s.Plan().Changes {
		lines = append(lines, describe(change))
	}
	return strings.Join(lines, "\n")
}
