package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodetide/nodetide/apply"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

var errNotWriter = errors.New("this process no longer holds the Lease")

// Reconciler makes passes for one term as the writer. Offer may be called from any goroutine, the rest from one.
type Reconciler struct {
	config      Config
	executor    *apply.Executor
	clouds      map[world.Site]*cloudView
	controllers map[spec.Provider]*cloudView
	hosts       hostView
	gates       gateView

	// recordKnown is false until the record is read, and again after a failure to store it.
	recordKnown   bool
	record        state.Record
	recordText    []byte
	recordVersion string
	resizes       world.GroupWrites
	terminations  world.GroupWrites
	// standing is the last plan, if it had nothing to write.
	standing     *planned
	waitingSince map[string]time.Time
	// behindSince is when a pass first found the cluster's watches behind, while they are.
	behindSince time.Time

	sources sources
	status  statusKeeper

	historian historian
	outbox    outbox

	previewed previewed

	keptOutput atomic.Pointer[string]

	mu        sync.Mutex
	offered   *Candidate
	playbooks map[string]world.PlaybookResult
	// adapters are where ops go: those of the source in force. The cloud's has no name.
	adapters map[spec.Provider]Provider
}

// New returns a Reconciler that has no source yet: Offer it one.
func New(config Config) *Reconciler {
	r := &Reconciler{config: config, clouds: map[world.Site]*cloudView{}, controllers: map[spec.Provider]*cloudView{}}
	r.hosts.config, r.outbox.config = &r.config, &r.config
	r.gates.config, r.gates.readings, r.gates.asking = &r.config, map[string][]report.GateReading{}, map[string]bool{}
	r.executor = apply.New(apply.Config{
		Do: r.do, Announce: r.announce, MayWrite: config.MayWrite, Now: config.Now, Spawn: config.Spawn, Finished: config.Wake,
	})
	return r
}

func (r *Reconciler) readOnly() bool { return r.config.MayWrite == nil }

// Pass observes, plans, and starts what is safe now.
func (r *Reconciler) Pass(ctx context.Context) (Result, error) {
	result := Result{Finished: r.executor.Collect()}
	r.historian.finish(result.Finished, r.config.Now())
	r.noteResizes(result.Finished)
	if err := r.loadRecord(ctx); err != nil {
		return result, err
	}
	if err := r.chooseSource(ctx); err != nil {
		return result, err
	}
	source := r.sources.inForce.Source
	if source == nil {
		return r.idle(ctx, result)
	}
	result.Source = source
	view := r.providersOf(ctx, source)
	w, doubtEnds, err := r.observe(ctx, source, view)
	if err != nil {
		return result, err
	}
	now := r.config.Now()
	patienceEnds, err := r.bearWith(w.Cluster.Behind, now)
	if err != nil {
		return result, err
	}
	p := r.planFor(source, w, now)

	// Facts from an idle spell are good enough to notice work, but are renewed before starting it.
	renewing := p.wanted() && (w.Cluster.Behind || view.renewing(now))
	result.Next = earliest(earliest(p.Wake, doubtEnds), patienceEnds)
	if !r.readOnly() && p.Misplaced == "" && !renewing {
		retry, err := r.act(ctx, p, view)
		if err != nil {
			return result, err
		}
		result.Next = earliest(earliest(result.Next, retry), view.cloud.listen(ctx, source, now))
	}
	r.showSetbacks(&p.Plan)
	working := underWay(p.Report) || renewing || len(w.Unsettled) > 0
	if p.query == nil {
		p.query = new(plan.Query(source, &w.Cluster, r.record))
	}
	query := *p.query
	result.Next = earliest(result.Next, view.poll(ctx, query, now, !r.readOnly() && (working || len(query.Leaving) > 0)))
	nextRead, answered := r.hosts.poll(ctx, p.Hosts, w.Hosts, now)
	nextAsk, asked := r.gates.poll(ctx, source, w.Gates, now)
	result.Next, answered = earliest(result.Next, earliest(nextRead, nextAsk)), answered && asked
	result.Report, result.Settled = p.Report, !working && !w.Cluster.Behind && answered && r.hosts.conclusive() && view.conclusive(&w.Cloud, query)
	result.Overrides = w.Overrides
	if !renewing && !r.hosts.warmingUp(answered, now) {
		result.Next = earliest(result.Next, r.status.nodes.renew(p, now))
		r.publish(ctx, &result)
		p.Report.Groups = result.Report.Groups
	}
	result.Nodes = r.status.nodes.latest
	return result, nil
}

// bearWith fails once the watches have held work back for longer than a restart of the API server explains.
func (r *Reconciler) bearWith(behind bool, now time.Time) (until time.Time, err error) {
	const patience = 2 * time.Minute
	switch {
	case !behind:
		r.behindSince = time.Time{}
		return until, nil
	case r.behindSince.IsZero():
		r.behindSince = now
	case now.Sub(r.behindSince) >= patience:
		return until, fmt.Errorf("a watch of the cluster has been broken since %s", r.behindSince.Format(time.RFC3339))
	}
	return r.behindSince.Add(patience), nil
}

// idle is the pass of a reconciler with no usable source, which can only say so.
func (r *Reconciler) idle(ctx context.Context, result Result) (Result, error) {
	result.Report = report.Report{Version: report.FormatVersion, At: r.config.Now().UTC(), Changes: []report.Change{}, SourceProblem: r.sources.problem}
	result.Settled = r.sources.problem != nil
	if result.Settled {
		r.status.untold()
		r.publish(ctx, &result)
	}
	return result, nil
}

func (r *Reconciler) observe(ctx context.Context, source *spec.Source, view providers) (w *world.World, doubtEnds time.Time, err error) {
	w = &world.World{
		Cloud: view.facts(), Record: r.record, Self: r.config.Self, Resizes: r.resizes, Terminations: r.terminations,
		Operator: world.Operator{
			Kinds: r.config.Kinds, Bind: r.config.Bind, MassDelete: r.config.MassDelete, SingleEndpoint: r.config.SingleEndpoint, Dismantle: r.config.Dismantle,
			Scripts: r.config.Scripts,
		},
	}
	w.Operator.WakeOnly, w.WaitingSince = source == r.sources.bare, r.waitingSince
	w.Operator.Playbooks, w.Playbooks = r.config.RunPlaybook != nil, r.playbookResults()
	if !r.readOnly() {
		w.KeptOutput = cmp.Or(r.keptOutput.Load(), new(""))
	}
	r.hosts.follow(source)
	w.Hosts, w.Gates = r.hosts.facts(), r.gates.facts()
	w.Operator.Prometheus, w.Operator.JobNamespaces = r.config.AskPrometheus != nil, r.config.JobNamespaces
	r.config.Cluster.Follow(ctx, plan.ClusterQuery(source, &w.Cloud, r.record))
	w.Cluster = r.config.Cluster.Facts()
	w.Unsettled, doubtEnds = r.executor.Unsettled()
	w.Rejected = r.executor.Rejected()
	err = r.config.Cluster.Blind()
	if err == nil && !r.config.Dismantle {
		w.Overrides, err = r.overrides(ctx)
	}
	return w, doubtEnds, err
}

// act stores the plan's record and only then starts its tasks, so that no claim is used and no
// original changed before it is safe in the cluster.
func (r *Reconciler) act(ctx context.Context, p *planned, view providers) (retry time.Time, err error) {
	if r.config.Approve != nil {
		if err := r.config.Approve(&p.Plan); err != nil {
			return retry, unapproved{err}
		}
	}
	if p.record != nil {
		if !r.config.MayWrite() {
			return retry, errNotWriter
		}
		version, err := r.config.Cluster.SaveRecord(ctx, p.Record, r.recordVersion)
		if err != nil {
			r.recordKnown = false
			return retry, err
		}
		r.record, r.recordText, r.recordVersion = p.Record.AsStored(), p.record, version
		r.executor.Acquit(r.record)
		r.config.Wake()
	}
	r.mu.Lock()
	r.adapters = view.adapters()
	r.mu.Unlock()
	for i, tasks := range p.Tasks {
		for _, task := range tasks {
			started, again := r.executor.Start(ctx, task)
			retry = earliest(retry, again)
			if started {
				r.historian.begin(task, &p.Report.Changes[i], &p.Report)
			}
		}
	}
	return retry, nil
}

// earliest returns the first of two times, of which zero means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
