package kube

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// retryFeedAfter is how long a watch that could not start is left before the next attempt.
const retryFeedAfter = 15 * time.Second

// optional is a watch that runs only while it is asked for. Its facts are keyed by object.
type optional[T any] struct {
	stop     context.CancelFunc
	watcher  *watcher
	read     world.Read
	failedAt time.Time
	facts    map[string]T
}

// needsRestart holds too for a watch whose permission was withdrawn, so that its failure shows in the facts.
func (o *optional[T]) needsRestart() bool {
	if o.failedAt.IsZero() {
		return o.watcher.refused() != nil
	}
	return time.Since(o.failedAt) >= retryFeedAfter
}

// extras holds the optional watches.
type extras struct {
	advice     *optional[*world.SpotAdvice]
	roles      *optional[roleMap]
	workloads  *optional[*versionedWorkload]
	cronJobs   *optional[*versionedWorkload]
	volumes    *optional[storage]
	webhooks   *optional[admission]
	kubeadm    *optional[pointer]
	policy     *optional[policyPart]
	openShift  *optional[openShiftPart]
	objects    map[world.ObjectQuery]*optional[world.Object]
	schemas    map[state.ObjectRef]heldSchema
	deprecated heldDeprecated
	// joinedVolumes is nil once volumes has changed.
	joinedVolumes *world.Volumes
}

// Follow watches what the query asks for, and no longer what it does not. It returns once new
// watches have their first list or have failed; a failure shows in the facts.
func (c *Cluster) Follow(ctx context.Context, query world.ClusterQuery) {
	c.following.Lock()
	defer c.following.Unlock()
	x := &c.facts.extras
	advice := keep(ctx, c, x.advice, query.SpotAdvice, c.watchAdvice)
	roles := keep(ctx, c, x.roles, query.RoleMap, c.watchRoleMap)
	workloads := keep(ctx, c, x.workloads, true, c.watchWorkloads)
	volumes := keep(ctx, c, x.volumes, true, c.watchVolumes)
	cronJobs := keep(ctx, c, x.cronJobs, query.Sleep, c.watchCronJobs)
	webhooks := keep(ctx, c, x.webhooks, query.Sleep, c.watchWebhooks)
	kubeadm := keep(ctx, c, x.kubeadm, query.Kubeadm, c.watchKubeadm)
	policy := keep(ctx, c, x.policy, query.TolerationPolicy, c.watchPolicy)
	openShift := keep(ctx, c, x.openShift, query.OpenShift, c.watchOpenShift)
	objects := map[world.ObjectQuery]*optional[world.Object]{}
	for _, asked := range query.Objects {
		objects[asked] = keep(ctx, c, x.objects[asked], true, func(ctx context.Context, w *watcher, into map[string]world.Object) error {
			return c.watchObject(ctx, w, asked, into)
		})
	}
	for asked, watch := range x.objects {
		if objects[asked] == nil {
			watch.stop()
		}
	}
	schemas, deprecated := c.readSchemas(query.Schemas, x.schemas), c.followDeprecated(ctx, query.Deprecated, x.deprecated)
	c.facts.mu.Lock()
	defer c.facts.mu.Unlock()
	x.schemas, x.deprecated = schemas, deprecated
	if volumes != x.volumes {
		x.joinedVolumes = nil
	}
	x.policy, x.openShift, x.volumes, x.cronJobs = policy, openShift, volumes, cronJobs
	x.advice, x.roles, x.workloads, x.webhooks, x.kubeadm, x.objects = advice, roles, workloads, webhooks, kubeadm, objects
}

func keep[T any](ctx context.Context, c *Cluster, current *optional[T], wanted bool, begin func(context.Context, *watcher, map[string]T) error) *optional[T] {
	if current != nil && wanted && !current.needsRestart() {
		return current
	}
	if current != nil {
		current.stop()
	}
	if !wanted {
		return nil
	}
	life, stop := context.WithCancel(c.life)
	w := &watcher{changed: c.changed, log: c.log, failed: make(chan error, 1)}
	next := &optional[T]{stop: stop, watcher: w, read: world.Observed(), facts: map[string]T{}}
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := begin(life, w, next.facts)
	if err == nil {
		err = w.awaitSync(limited)
	}
	if err != nil {
		stop()
		next.read, next.failedAt = world.Failed(err), time.Now()
		if errors.Is(err, errNoSuchKind) {
			next.read = world.Observed()
		}
		time.AfterFunc(retryFeedAfter, c.changed)
	}
	return next
}

func (f *facts) joinExtras() (snapshot world.Extras) {
	x := &f.extras
	if x.advice != nil {
		snapshot.AdviceRead = x.advice.read
		for _, key := range slices.Sorted(maps.Keys(x.advice.facts)) {
			if advice := x.advice.facts[key]; advice != nil {
				snapshot.Advice = append(snapshot.Advice, *advice)
			}
		}
	}
	if x.roles != nil {
		snapshot.RoleMapRead = x.roles.read
		for _, m := range x.roles.facts {
			snapshot.MappedRoles = m.roles
			if m.err != nil {
				snapshot.RoleMapRead = world.Failed(m.err)
			}
		}
	}
	x.addWorkloads(&snapshot)
	snapshot.Deprecated = x.deprecated.DeprecatedAPIs
	if x.kubeadm != nil {
		snapshot.Kubeadm = f.joinKubeadm(x.kubeadm)
	}
	if x.policy != nil {
		snapshot.TolerationPolicy = joinPolicy(x.policy)
	}
	if x.openShift != nil {
		snapshot.OpenShift = joinOpenShift(x.openShift)
	}
	snapshot.Schemas = map[state.ObjectRef]world.Schema{}
	for kind, held := range x.schemas {
		snapshot.Schemas[kind] = held.Schema
	}
	snapshot.Objects = map[state.ObjectRef]world.Object{}
	for asked, watch := range x.objects {
		var object world.Object
		for _, found := range watch.facts {
			object = found
		}
		object.Read = watch.read
		snapshot.Objects[asked.Ref] = object
	}
	return snapshot
}

func (x *extras) addWorkloads(snapshot *world.Extras) {
	if x.workloads == nil {
		return
	}
	if x.joinedVolumes == nil {
		x.joinedVolumes = joinVolumes(x.volumes)
	}
	snapshot.Volumes, snapshot.WorkloadsRead = *x.joinedVolumes, x.workloads.read
	workloads := maps.Clone(x.workloads.facts)
	if x.cronJobs != nil {
		maps.Copy(workloads, x.cronJobs.facts)
		snapshot.Webhooks, snapshot.SleepRead = joinWebhooks(x.webhooks.facts), world.AllOf(x.workloads.read, x.cronJobs.read, x.webhooks.read)
	}
	for _, key := range slices.Sorted(maps.Keys(workloads)) {
		snapshot.Workloads = append(snapshot.Workloads, &workloads[key].Workload)
	}
}

// behind reports whether facts that count as read may have changed unseen.
func (o *optional[T]) behind() bool { return o != nil && o.read.Known() && o.watcher.behind() }
