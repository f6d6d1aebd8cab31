package kubemodel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Kind is what controls a workload's pods.
type Kind string

// The kinds.
const (
	Deployment  Kind = ""
	StatefulSet Kind = "StatefulSet"
	DaemonSet   Kind = "DaemonSet"
	// A Job runs once, and a CronJob at every multiple of Every, for RunTime.
	Job     Kind = "Job"
	CronJob Kind = "CronJob"
	// Agent is a DaemonSet of another controller's.
	Agent Kind = "ExtendedDaemonSet"
	// Bare, Finished and Static pods are made by Place, and never replaced.
	Bare     Kind = "Bare"
	Finished Kind = "Finished"
	Static   Kind = "Node"
)

// Workload is a set of pods labelled app=Name. A test may change it at any time.
type Workload struct {
	Name string
	// Namespace is "default" by default.
	Namespace string
	Kind      Kind
	// Replicas is 0 for a CronJob that is suspended, and otherwise 1.
	Replicas int
	// Labels are its own and its pods'.
	Labels map[string]string
	// MinAvailable gives it a PodDisruptionBudget.
	MinAvailable int
	NodeSelector map[string]string
	// Tolerates holds the keys of taints.
	Tolerates []string
	// StartTime defaults to ten seconds, and StopTime to five.
	StartTime, StopTime time.Duration
	Every, RunTime      time.Duration
	// Broken keeps new pods from becoming Ready.
	Broken       bool
	Critical     bool
	DoNotDisrupt bool
	// FailsOn is an image on whose machines its pods never become Ready.
	FailsOn string
	// MilliCPU is what each pod requests.
	MilliCPU int64
	// Recreate is the strategy of a Deployment that may not surge.
	Recreate bool
	// Storage gives each pod a volume of its own, and DeletesClaims is whenScaled: Delete.
	Storage       Storage
	DeletesClaims bool
	// HostPath is a directory that its pods write, and Discard the annotation by which they consent to any loss.
	HostPath string
	Discard  bool
	// Operator makes its PodDisruptionBudget an operator's.
	Operator Operator
	// KeepsTolerations gives its pods the annotation that says so.
	KeepsTolerations bool
	// Intolerant keeps a DaemonSet off tainted nodes.
	Intolerant bool
	// DetachTime gives each pod a volume, which stays attached for that long after it.
	DetachTime time.Duration
	// Autoscaled is the size that its HorizontalPodAutoscaler wants.
	Autoscaled int
	// HealTime has some tool undo each edit through the API after that long. ManagedBy is the tool's name, if the workload shows it.
	HealTime  time.Duration
	ManagedBy string
	// Webhook makes it an admission webhook that fails closed.
	Webhook *Webhook

	// Removed counts the pods that were evicted or deleted through the API, and Completed those that ran to their end.
	Removed, Completed int

	// Original is nodetide's annotation.
	Original *state.Original

	// replaced counts the times that it was deleted and made again.
	replaced   int
	generation int64
	// template counts the changes of its pod template.
	template int
	declared declared
	editedAt time.Time
	// runAt is when a Job or CronJob next needs a pod.
	runAt time.Time
	disks []*Disk
}

// Operator is when an operator lets a pod past its PodDisruptionBudget.
type Operator string

// The ways of operators. Each takes handOverTime.
const (
	// OnCordon is CloudNativePG's, and OnEviction that of Strimzi's Drain Cleaner.
	OnCordon   Operator = "on a cordon"
	OnEviction Operator = "on a request to evict"
)

// Run adds a workload, and returns it for later changes.
func (c *Cluster) Run(w Workload) *Workload {
	w.Namespace, w.StartTime, w.StopTime = cmp.Or(w.Namespace, "default"), cmp.Or(w.StartTime, 10*time.Second), cmp.Or(w.StopTime, 5*time.Second)
	w.generation, w.declared, w.runAt = 1, declared{w.Replicas, w.Tolerates}, c.now().Truncate(w.Every).Add(w.Every)
	c.workloads = append(c.workloads, &w)
	c.bump()
	return &w
}

// Edit changes a workload so that watches see it.
func (c *Cluster) Edit(w *Workload, edit func(*Workload)) {
	tolerated := w.Tolerates
	edit(w)
	if !slices.Equal(tolerated, w.Tolerates) {
		w.template++
	}
	w.generation, w.editedAt = w.generation+1, c.now()
	c.bump()
}

// Replace is `kubectl replace --force` of a manifest with that many replicas.
func (c *Cluster) Replace(w *Workload, replicas int) {
	w.replaced, w.generation, w.Original, w.Replicas = w.replaced+1, 1, nil, replicas
	c.bump()
}

// UID is the workload's.
func (w *Workload) UID() string { return w.Name + strings.Repeat("'", w.replaced) }

// Workloads returns every workload.
func (c *Cluster) Workloads() []*Workload { return c.workloads }

// ReadyPods counts the pods of a workload that serve.
func (c *Cluster) ReadyPods(w *Workload) (ready int) {
	for _, p := range c.pods {
		if p.of == w && p.Ready && !p.Terminating() {
			ready++
		}
	}
	return ready
}

// Processes returns the pods of a workload whose containers run and have not been told to stop.
func (c *Cluster) Processes(w *Workload) (pods []world.Pod) {
	for _, p := range c.pods {
		if p.of != w || p.Pending || p.Finished || p.Terminating() {
			continue
		}
		if n := c.node(p.Node); n != nil && n.silentSince.IsZero() {
			pods = append(pods, p.Pod)
		}
	}
	return pods
}

func (w *Workload) podLabels() map[string]string {
	labels := map[string]string{"app": w.Name}
	maps.Copy(labels, w.Labels)
	return labels
}

// Place binds a new pod of a workload to a node, past the scheduler.
func (c *Cluster) Place(w *Workload, node string) world.PodRef {
	p := c.create(w)
	c.bind(p, node)
	return p.PodRef
}

func (c *Cluster) bind(p *pod, node string) {
	p.Node, p.boundAt = node, c.stamp()
	c.bump()
	volume := "pv-" + p.Name
	if p.disk != nil {
		c.provisionDisk(p.disk, node)
		volume = p.disk.Name
	}
	if p.of.DetachTime > 0 {
		c.volumes = append(c.volumes, &attachment{node: node, volume: volume, user: p})
	}
}

// create makes a pod that has no node yet.
func (c *Cluster) create(w *Workload) *pod {
	c.bump()
	name := fmt.Sprintf("%s-%05d", w.Name, c.revision)
	p := &pod{of: w, template: w.template, Pod: world.Pod{
		PodRef: world.PodRef{Namespace: w.Namespace, Name: name}, UID: name, Labels: w.podLabels(),
		Owner: world.Owner{Kind: string(w.Kind), Name: w.Name}, CreatedAt: c.stamp(),
		Static: w.Kind == Static, Finished: w.Kind == Finished, Pending: w.Kind != Finished, IgnoresCordon: w.daemon(), Critical: w.Critical,
		Agent: w.Kind == Agent,
	}}
	if hash := strconv.Itoa(w.template); w.Kind == Deployment {
		p.Owner, p.Labels["pod-template-hash"] = world.Owner{Kind: "ReplicaSet", Name: w.Name + "-" + hash}, hash
		p.TemplateHash = hash
	} else if w.Kind == Bare {
		p.Owner = world.Owner{}
	} else if w.Kind == Finished || w.Kind == CronJob {
		p.Owner.Kind = string(Job)
	}
	if !w.daemon() && w.Kind != Static {
		p.Tolerations = c.Tolerations
		p.Tolerations.Bounded = !w.KeepsTolerations
	}
	if w.Storage != "" {
		p.disk = c.claimDisk(w)
	}
	p.annotate()
	c.pods = append(c.pods, p)
	slices.SortFunc(c.pods, func(a, b *pod) int { return cmp.Compare(a.Name, b.Name) })
	return p
}

func (w *Workload) daemon() bool { return w.Kind == DaemonSet || w.Kind == Agent }

func (w *Workload) needs() *world.Needs {
	needs, tolerated := &world.Needs{Requests: world.Resources{MilliCPU: w.MilliCPU}, Grace: max(usualGrace, w.StopTime)}, w.Tolerates
	if !w.daemon() && w.Kind != Static {
		needs.Placement = &world.Placement{RunsOn: w.selects, Tolerates: func(taint world.Taint) bool { return slices.Contains(tolerated, taint.Key) }}
	}
	if w.HostPath != "" {
		needs.HostPaths = []world.Mount{{Source: w.HostPath, Discard: w.Discard}}
	}
	return needs
}

func (c *Cluster) budgetOf(w *Workload) *world.PDB {
	b := &world.PDB{Namespace: w.Namespace, Name: w.Name, Current: true, Needed: w.MinAvailable, Expected: w.Replicas, Healthy: c.ReadyPods(w)}
	b.Selects = func(labels map[string]string) bool { return labels["app"] == w.Name }
	b.Allowed, b.Operated = max(0, b.Healthy-b.Needed), w.Operator != ""
	if slices.ContainsFunc(c.pods, func(p *pod) bool { return p.of == w && p.handedOver && !p.Terminating() }) {
		b.Needed, b.Allowed = max(0, b.Healthy-1), 1
	}
	return b
}

// Annotate gives a workload's pods, running ones too, those two annotations or takes them away.
func (c *Cluster) Annotate(w *Workload, doNotDisrupt, discard bool) {
	w.DoNotDisrupt, w.Discard = doNotDisrupt, discard
	for _, p := range c.pods {
		if p.of == w {
			p.annotate()
		}
	}
	c.bump()
}

func (p *pod) annotate() {
	w := p.of
	p.DoNotDisrupt, p.Discard, p.Needs = "", w.Discard, w.needs()
	if w.DoNotDisrupt {
		p.DoNotDisrupt = "karpenter.sh/do-not-disrupt=true"
	}
	if p.disk != nil {
		p.Needs.Claims = []world.Mount{{Source: p.disk.Name, Discard: w.Discard}}
	}
}

// Delete deletes a workload with its pods and its volumes.
func (c *Cluster) Delete(w *Workload) {
	c.workloads = slices.DeleteFunc(c.workloads, func(other *Workload) bool { return other == w })
	for _, p := range c.pods {
		if p.of == w {
			p.goneAt = c.now()
		}
	}
	c.pods = slices.DeleteFunc(c.pods, func(p *pod) bool { return p.of == w })
	c.bump()
}
