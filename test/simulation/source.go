package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/controllermodel"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// ClusterName is the cluster's name, in the source and in AWS.
const ClusterName = "sim"

// Source gives both the manifests and the checker's limits. Its texts are the insides of YAML flow mappings.
type Source struct {
	// Budget is the cluster's maxUnavailable, such as "2" or "25%"; 1 by default.
	Budget string
	Force  bool
	// Disruption holds the Cluster's further disruption settings, and Closed restates its windows for the checker.
	Disruption string
	Closed     []invariant.Interval
	Groups     []Group
	Owned      []Owned
	// Controlled holds the groups of Cluster API and of Karpenter.
	Controlled []Controlled
	Turndowns  []Turndown
	Balancers  []Balancer
	// Platform is eks by default.
	Platform string
	// Kubernetes is spec.kubernetes. There is none if it is empty.
	Kubernetes string
	// NoCloud leaves out spec.aws.
	NoCloud bool
	// WakeJobs names the service account for Cloud Scheduler.
	WakeJobs bool
	// Queue names the interruption queue.
	Queue string
	// Lifecycle is the spec of a NodeLifecycle. There is none if it is empty.
	Lifecycle string
	// Maintenance holds the spec of each, by name.
	Maintenance map[string]string
	// More holds further documents.
	More string
}

// Group is a NodeGroup for a group that exists.
type Group struct {
	Name string
	// Budget is its own maxUnavailable; Surge and Shortfall are its rollout's maxSurge and maxUnavailable.
	Budget, Surge string
	Shortfall     int
	// Rollout holds its further rollout settings.
	Rollout string
	// Etcd is managesEtcdMembership, and Discard the one entry of its disruption.discard.
	Etcd    bool
	Discard string
}

type repository struct {
	head    reconcile.Candidate
	commits int
	inForce Source
	// force is the latest `sleep` or `wake`.
	force state.Force
	// owned holds the last manifest of every group that nodetide was ever to own.
	owned map[string]Owned
}

func document(kind, name, body string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}\n", spec.APIVersion, kind, name, body)
}

func (s *Sim) manifests(source Source) string {
	timeout := map[bool]string{false: "halt", true: "force"}[source.Force]
	cloud := "region: " + s.AWS.Region()
	if source.Queue != "" {
		cloud += ", interruptionQueue: " + source.Queue
	}
	cloud = "aws: {" + cloud + "}, "
	if s.GKE != nil {
		cloud, source.Platform = s.gkeSection(source), "gke"
	}
	if source.NoCloud {
		cloud = ""
	}
	if source.Kubernetes != "" {
		cloud += "kubernetes: {" + source.Kubernetes + "}, "
	}
	if len(source.Controlled) > 0 {
		cloud += fmt.Sprintf("clusterAPI: {namespace: %s, clusterName: %s}, ", controllermodel.Namespace, controllermodel.ClusterName)
	}
	text := document("Cluster", ClusterName, fmt.Sprintf("platform: %s, id: %s, %sdisruption: {maxUnavailable: %s, onDrainTimeout: %s, %s}",
		cmp.Or(source.Platform, "eks"), kubemodel.UID, cloud, cmp.Or(source.Budget, "1"), timeout, source.Disruption))
	for _, g := range source.Groups {
		provider := "autoScaling"
		if s.GKE != nil {
			provider = "gkePool"
		} else if s.Group(g.Name).NodeGroup != "" {
			provider = "eksManaged"
		}
		text += document("NodeGroup", g.Name, g.body(provider))
	}
	for _, g := range source.Controlled {
		text += document("NodeGroup", g.Name, g.body(g.Provider))
	}
	for _, g := range source.Owned {
		text += document("NodeGroup", g.Name, g.body(s.AWS.Zones()))
	}
	for _, turndown := range source.Turndowns {
		text += document("Turndown", turndown.Name, turndown.body())
	}
	for _, b := range source.Balancers {
		text += document("LoadBalancer", b.Name, b.body())
	}
	if source.Lifecycle != "" {
		text += document("NodeLifecycle", "all", source.Lifecycle)
	}
	for _, name := range slices.Sorted(maps.Keys(source.Maintenance)) {
		text += document("Maintenance", name, source.Maintenance[name])
	}
	return text + source.More
}

func (g Group) body(provider string) string {
	body := fmt.Sprintf("provider: %s, existing: {name: %s}, rollout: {maxSurge: %s, maxUnavailable: %d, %s}", provider, g.Name, cmp.Or(g.Surge, "1"), g.Shortfall, g.Rollout)
	if g.Budget != "" {
		body += ", disruption: {maxUnavailable: " + g.Budget + "}"
	} else if g.Discard != "" {
		body += ", disruption: {discard: [" + g.Discard + "]}"
	}
	if g.Etcd {
		body += ", managesEtcdMembership: true"
	}
	return body
}

func (s *Sim) amount(text string) invariant.Amount {
	if text == "" {
		return nil
	}
	digits, percent := strings.CutSuffix(text, "%")
	n, err := strconv.Atoi(digits)
	require.NoError(s.t, err)
	if percent {
		return invariant.Percent(n)
	}
	return invariant.Count(n)
}

func (s *Sim) limit(edit func(*invariant.Limits)) {
	edit(&s.judge.limits)
	s.judge.checker.SetLimits(s.now, s.judge.limits)
}

// Commit pushes a source that must be valid.
func (s *Sim) Commit(source Source) {
	s.t.Helper()
	s.Note("commit %+v", source)
	require.Empty(s.t, s.push(s.manifests(source)))
	s.inForce, s.judge.versioned = source, s.judge.versioned || source.Kubernetes != ""
	s.limit(func(l *invariant.Limits) {
		l.MaxUnavailable, l.Force, l.Closed, l.Tolerance = s.amount(cmp.Or(source.Budget, "1")), source.Force, source.Closed, s.options.Tolerance
		l.RemovesEmpty, l.StartupTaint, l.Groups = strings.Contains(source.Lifecycle, "emptyAfter"), "", map[string]invariant.GroupLimits{}
		if strings.Contains(source.Lifecycle, "readiness") {
			l.StartupTaint = "nodetide.dev/not-ready"
		}
		for _, g := range source.Groups {
			l.Groups[s.cloudName(g.Name)] = s.limitsOf(g)
		}
		for _, g := range source.Controlled {
			l.Groups[g.Name] = s.limitsOf(g.Group)
		}
		l.InPlace = l.InPlace || len(source.Maintenance) > 0 || (source.Kubernetes != "" && source.NoCloud) || strings.Contains(source.Lifecycle, "reboot")
		s.limitRemovals(l, source)
		s.limitOwned(l, source.Owned)
		s.limitSleep(l)
		s.limitBalancers(l)
	})
}

// setting returns the value of a key in the inside of a flow mapping.
func setting(text, key, usual string) string {
	if found := regexp.MustCompile(key + `: ([^,}]+)`).FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return usual
}

func (s *Sim) duration(text string) time.Duration {
	span, err := time.ParseDuration(text)
	require.NoError(s.t, err)
	return span
}

func (s *Sim) limitsOf(g Group) invariant.GroupLimits {
	limits := invariant.GroupLimits{MaxUnavailable: s.amount(g.Budget), Shortfall: g.Shortfall, MaxSurge: s.amount(cmp.Or(g.Surge, "1")), Etcd: g.Etcd}
	if setting(g.Rollout, "canary", "1") != "0" {
		limits.Soak = s.duration(setting(g.Rollout, "soak", "2m"))
	}
	return limits
}

func (s *Sim) limitRemovals(l *invariant.Limits, source Source) {
	const dead = 5 * time.Minute
	l.Discards, l.NotReadyFor, l.MaxSurge = strings.Contains(source.Disruption, "discard"), min(dead, s.duration(setting(source.Lifecycle, "notReadyFor", "5m"))), invariant.Count(1)
	l.Discards = l.Discards || slices.ContainsFunc(source.Groups, func(g Group) bool { return g.Discard != "" })
	own := s.amount(setting(source.Lifecycle, "maxUnhealthy", "20%"))
	l.MaxSilent = func(nodes int) int { return max(own(nodes), invariant.Percent(20)(nodes)) }
}

// CommitBroken pushes a source that must not be valid.
func (s *Sim) CommitBroken(source Source) {
	s.t.Helper()
	require.NotEmpty(s.t, s.push(s.manifests(source)))
}

// GitOutage makes the repository unreachable until the next commit.
func (s *Sim) GitOutage() {
	s.head = reconcile.Candidate{Faults: []string{"connection refused"}}
	s.offer()
}

func (s *Sim) push(manifests string) (faults []string) {
	s.commits++
	source, err := spec.Load(fstest.MapFS{"cluster.yaml": {Data: []byte(manifests)}}, ".")
	if err != nil {
		source, faults = nil, []string{err.Error()}
	}
	s.head = reconcile.Candidate{Revision: report.Revision{Origin: "simulation", ID: strconv.Itoa(s.commits)}, Source: source, Faults: faults}
	if s.commits == 1 {
		s.supervisor.startAt = s.now
	}
	s.offer()
	return faults
}

func (s *Sim) offer() {
	if s.daemon != nil {
		s.daemon.reconciler.Offer(s.head)
	}
}
