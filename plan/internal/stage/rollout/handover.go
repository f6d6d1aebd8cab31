package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/stencil"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// settleTime is how long after another controller's success the old machines may still be listed.
const settleTime = 5 * time.Minute

// delegate follows the custom resources of one pool.
type delegate struct {
	*stage
	pool     *snapshot.Pool
	settings *spec.CustomResource
	record   *state.Handover
	change   intent.Change
}

// handOver has another controller replace the stale machines, through one custom resource for each target.
func (r *stage) handOver(pool *snapshot.Pool, g *provider.Target, stale []intent.Retire) {
	if len(stale) == 0 && r.Record.Group(pool.Group.Name).Handover == nil {
		if _, fault := r.renderResource(pool); fault != nil {
			r.wants.Note("group %s will not be able to roll: %s", pool.Name, fault.Detail)
		}
		return
	}
	var machines []*snapshot.Machine
	windowed := false
	for _, request := range stale {
		machines, windowed = append(machines, request.Machine), windowed || request.Windowed
	}
	d := &delegate{stage: r, pool: pool, settings: pool.Spec.Rollout.CustomResource, record: r.Handover(pool, g.ID)}
	d.change = intent.GroupChange(pool, report.TopicHandover, report.Replace, g.Cause, "another controller replaces "+report.Plural(len(stale), "node"))
	d.change.Impact, d.record.StatusPath = snapshot.ImpactOf(machines), d.settings.StatusPath
	object, refusal := d.render()
	if refusal != nil && refusal.State == report.Blocked && !d.record.Started.IsZero() {
		r.wants.Note("group %s will not be able to roll again: %s", pool.Name, refusal.Detail)
	}
	running := d.sweep()
	h := d.record
	if h.Failed == nil && refusal == nil {
		r.wants.Delegated = append(r.wants.Delegated, stale...)
	}
	switch {
	case !h.Started.IsZero() && h.Succeeded.IsZero() && h.Failed == nil:
		d.follow(object, refusal)
	case len(stale) == 0:
	case h.Failed != nil:
		r.wants.Add(d.change.With(report.Block("%s; %s", h.Failed.Why, intent.RetryHint(pool))))
	case !h.Succeeded.IsZero():
		if r.Reached(h.Succeeded.Add(settleTime)) {
			d.giveUp(fmt.Sprintf("%s reported success, but left %s behind", h.Current, report.Plural(len(stale), "node")))
		} else {
			r.wants.Add(d.change.With(report.Await(report.Progress, "the old nodes to go", h.Succeeded.Add(settleTime), "the rollout fails")))
		}
	case cmp.Or(refusal, g.Pending, running) != nil:
		r.wants.Add(d.change.With(*cmp.Or(refusal, g.Pending, running)))
	default:
		r.wants.Handovers = append(r.wants.Handovers, intent.Handover{
			Pool: pool, Change: d.change, Slots: 1, Windowed: windowed, Start: func() intent.Change { return d.start(object) },
		})
	}
}

// renderResource returns the pool's custom resource, and what the API server would find wrong with it.
func (r *stage) renderResource(pool *snapshot.Pool) (stencil.Object, *report.Outcome) {
	object, err := stencil.Render(pool.Spec.Rollout.CustomResource.Template, stencil.Data{
		Cluster: r.ClusterName(), Region: r.World.Cloud.Region,
		Group: pool.Name, AutoScalingGroup: pool.Group.Name, Revision: pool.Group.Revision,
	})
	switch schema := r.World.Cluster.Extras.Schemas[state.ObjectRef{APIVersion: object.APIVersion, Kind: object.Kind}]; {
	case err != nil:
	case schema.Read.Known():
		err = schema.Check(object.JSON)
	case schema.Read.Problem != "":
		r.wants.Note("the custom resource of group %s was not checked against a schema: %s", pool.Name, schema.Read.Problem)
	}
	if err != nil {
		return object, new(report.Block("rollout.customResource.template: %v", err))
	}
	return object, nil
}

func (d *delegate) render() (stencil.Object, *report.Outcome) {
	object, fault := d.renderResource(d.pool)
	if fault != nil {
		return object, fault
	}
	if !slices.ContainsFunc(d.World.Operator.Kinds, func(kind string) bool { return strings.EqualFold(kind, object.GroupKind()) }) {
		return object, new(report.Refuse("Git may create only the kinds that the operator allows; pass --allow-kind %s", object.GroupKind()))
	}
	return object, nil
}

func (d *delegate) start(object stencil.Object) intent.Change {
	const longestStem = 63 - len("-0123456789ab")
	h := d.record
	h.Serial, h.Started = h.Serial+1, d.Now
	stem := cmp.Or(object.Metadata.Name, d.pool.Name)
	name := strings.TrimRight(stem[:min(len(stem), longestStem)], "-.") + "-" + state.Digest(fmt.Sprint(d.pool.Group.Name, h.Target, h.Serial))
	h.Current = state.ObjectRef{APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Metadata.Namespace, Name: name}
	return d.create(object)
}

func (d *delegate) create(object stencil.Object) intent.Change {
	create := op.CreateObject{Ref: d.record.Current, JSON: object.JSON}
	return d.change.Do(create.String(), op.Event{Reason: "RolloutStarted", Message: "group " + d.pool.Name + ": created " + create.Ref.String()}, create)
}

// follow sees the current attempt to its end.
func (d *delegate) follow(rendered stencil.Object, refusal *report.Outcome) {
	h := d.record
	object, deadline := d.World.Cluster.Extras.Objects[h.Current], h.Started.Add(d.settings.Timeout.Std())
	h.Seen = h.Seen || object.Exists
	d.wants.Rolls[d.pool] = intent.Roll{By: h.Current.String()}
	switch {
	case object.Read.Problem != "":
		d.wants.Add(d.change.With(report.Block("%s", object.Read.Problem)))
	case object.Exists && strings.EqualFold(object.Status, d.settings.SuccessValue):
		h.Succeeded = d.Now
		d.wants.Add(d.change.With(report.Do("note that " + h.Current.String() + " succeeded")))
	case object.Exists && strings.EqualFold(object.Status, d.settings.FailureValue):
		d.retry("reported " + object.Status)
	case object.Read.Known() && !object.Exists && h.Seen:
		d.retry("was deleted before it finished")
	case d.Reached(deadline):
		d.retry("did not finish within " + d.settings.Timeout.String())
	case object.Read.Known() && !object.Exists && refusal != nil:
		d.wants.Add(d.change.With(*refusal))
	case object.Read.Known() && !object.Exists:
		d.wants.Add(d.create(rendered))
	default:
		d.wants.Add(d.change.With(report.Await(report.Progress, h.Current.String()+" to report "+d.settings.SuccessValue, deadline, "the attempt fails")))
	}
}

// retry ends a failed attempt. The last one's object stays, for someone to look at.
func (d *delegate) retry(what string) {
	h := d.record
	h.Failures++
	if h.Failures > d.settings.MaxRetries {
		d.giveUp(fmt.Sprintf("%s %s, in attempt %d of %d", h.Current, what, h.Failures, h.Failures))
		return
	}
	remove := op.DeleteObject{Ref: h.Current}
	event := op.Event{Reason: "RolloutRetried", Warning: true, Message: fmt.Sprintf("group %s: %s %s", d.pool.Name, h.Current, what)}
	h.Shelve()
	d.wants.Add(d.change.Do(remove.String()+", which "+what, event, remove))
}

func (d *delegate) giveUp(why string) {
	d.record.Failed = &state.Failure{Target: d.record.Target, At: d.Now, Why: why}
	d.wants.Add(d.change.With(report.Block("%s; %s", why, intent.RetryHint(d.pool))))
}

// sweep deletes the objects of earlier attempts as the concurrency policy allows, and returns a wait if one is in the way.
func (d *delegate) sweep() (wait *report.Outcome) {
	h := d.record
	h.Earlier = slices.DeleteFunc(h.Earlier, d.vanished)
	for _, ref := range h.Earlier {
		object := d.World.Cluster.Extras.Objects[ref]
		ended := strings.EqualFold(object.Status, d.settings.SuccessValue) || strings.EqualFold(object.Status, d.settings.FailureValue)
		// After a failure at this target, the object in the way is that attempt's.
		remove := object.Exists && (ended || h.Failures > 0 || d.settings.Concurrency == spec.ConcurrencyReplace)
		if remove {
			d.wants.Add(removal(ref, "its attempt is over"))
		}
		if d.settings.Concurrency != spec.ConcurrencyAllow {
			d.wants.Rolls[d.pool] = intent.Roll{By: ref.String()}
			if h.Shelved.IsZero() {
				h.Shelved = d.Now
			}
			wait = new(d.Expect("the earlier "+ref.String()+" to end", h.Shelved.Add(d.settings.Timeout.Std()), "delete it if it never will"))
		}
	}
	if wait == nil {
		h.Shelved = time.Time{}
	}
	return wait
}

func (r *stage) vanished(ref state.ObjectRef) bool {
	object := r.World.Cluster.Extras.Objects[ref]
	return object.Read.Known() && !object.Exists && !r.World.Unsettled[op.ObjectTarget(ref)]
}

func removal(ref state.ObjectRef, why string) intent.Change {
	object := report.Object{Kind: ref.Kind, Name: strings.TrimPrefix(ref.Namespace+"/"+ref.Name, "/")}
	return intent.NewChange(report.Rollout, report.TopicSweep, report.Remove, object, report.ByPolicy, why).Do("delete it", op.Event{}, op.DeleteObject{Ref: ref})
}

// forgetHandovers deletes the custom resources of groups that no longer roll by them.
func (r *stage) forgetHandovers() {
	for _, name := range r.Record.GroupNames() {
		record, pool := r.Record.Groups[name], r.PoolOf(name)
		h := record.Handover
		if h == nil || !r.World.Cloud.Read.Known() {
			continue
		}
		if pool != nil && pool.Spec != nil && (pool.Spec.Rollout.Strategy == spec.RolloutCustomResource || (h.Current == state.ObjectRef{} && len(h.Earlier) == 0 && pool.Spec.Owned())) {
			continue
		}
		h.Shelve()
		h.Earlier = slices.DeleteFunc(h.Earlier, r.vanished)
		if len(h.Earlier) == 0 {
			record.Handover = nil
		}
		for _, ref := range h.Earlier {
			r.wants.Add(removal(ref, "its group no longer rolls by a custom resource"))
		}
	}
}
