package aws

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

func (a AutoScaling) Keep(s *snapshot.Snapshot, wants *intent.Wants, pool *snapshot.Pool) provider.Result {
	return keep(s, wants, a, pool)
}

func (AutoScaling) Launching(s *snapshot.Snapshot, _ *snapshot.Pool, entry *state.Owned) (launch state.Launch, read bool) {
	facts := &awsworld.Of(s.World.Cloud).Owned
	if settings := facts.Settings[entry.Name]; settings != nil {
		launch = settings.Launch
	}
	return launch, facts.Read.Known()
}

func (AutoScaling) foreign(k *keeper) string {
	if k.pool.Group != nil && k.pool.Group.Tags[world.OwnerTag] != k.owner {
		return "group " + k.owned.Name
	}
	return ""
}

// groupTags adds those that EKS would give a managed group.
func (k *keeper) groupTags() map[string]string {
	return k.tags(map[string]string{"Name": k.owned.Name, "kubernetes.io/cluster/" + k.ClusterName(): "owned"})
}

func (AutoScaling) converge(k *keeper, template *spec.Template) {
	build, store := k.chooseBuild(template, k.wanted(template, false))
	have := k.facts.Settings[k.owned.Name]
	switch {
	case k.pool.Group == nil:
		k.createAutoScaling(build, store)
		return
	case have == nil || have.Deleting:
		wait := k.awaitCloud("the group's creation or deletion to finish", "check its scaling activities")
		k.add(k.change(report.TopicCreate, report.Create, "it is in the source").With(wait))
		k.result.Hold = &wait
		return
	}
	k.bound()
	k.mendTags(k.groupTags(), k.pool.Group.Tags)
	k.mendProcesses()
	k.mendSubnets(have)
	k.mendHooks(have)
	warm := k.mendWarmPool(have, store == nil && have.Launch.Equal(build.Launch))

	goal := k.point(build, store, have)
	if goal.Pending == nil {
		goal.Pending = warm
	}
	k.result.Target = goal
}

// chooseBuild returns the build to run: the wanted one or, if that failed, the last good one.
func (k *keeper) chooseBuild(template *spec.Template, wanted *state.Build) (*state.Build, op.Op) {
	owned := k.owned
	if owned.Good != nil && owned.Applied != nil && k.firstVersion(owned.Good).Number == 0 && k.pool.Group != nil {
		// Someone deleted its version, and a build is kept nowhere else.
		owned.Good = nil
	}
	if bad := owned.Bad; bad != nil && (bad.Target != wanted.Fingerprint || owned.Good == nil || k.Forgiven(k.pool, bad)) {
		owned.Bad = nil
	}
	if k.Asleep(k.pool) && owned.Bad == nil && owned.Good != nil && owned.Good.Fingerprint != wanted.Fingerprint {
		k.differs = true
		k.wants.Note("group %s wakes on its last good template; the new one then gets its canary", k.pool.Name)
		return k.lastGood()
	}
	if owned.Bad == nil {
		return wanted, k.locate(wanted, template, nil)
	}
	failed := intent.GroupChange(k.pool, report.TopicFailed, report.Update, report.ByCommit, "its new template failed, and was rolled back")
	failed.Fields = differences("template.", owned.Good.Fields, wanted.Fields)
	k.wants.Add(failed.With(report.Block("%s; %s", owned.Bad.Why, intent.RetryHint(k.pool))))
	return k.lastGood()
}

func (k *keeper) createAutoScaling(build *state.Build, store op.Op) {
	change, size := k.creation(build)
	if store != nil {
		k.add(change.Do("create its launch template", op.Event{}, store))
		return
	}
	tags, hooks := k.groupTags(), k.pool.Spec.LifecycleHooks
	k.owned.Parts.Tags, k.owned.Parts.Hooks = slices.Sorted(maps.Keys(tags)), slices.Sorted(maps.Keys(hookTexts(hooks)))
	create := awsop.CreateGroup{Name: k.owned.Name, Size: size, Launch: build.Launch, Subnets: k.pool.Spec.Subnets, Tags: tags, Hooks: hooks}
	k.add(change.Do("create the group", k.event("GroupCreated", "created "+k.owned.Name), create))
}

// point makes the group launch a build, and returns the goal of its rollout.
func (k *keeper) point(build *state.Build, store op.Op, have *awsworld.Settings) *provider.Target {
	owned := k.owned
	g := &provider.Target{
		ID: build.Fingerprint, Cause: report.ByCommit, Origin: k.cause, Build: build, Owned: owned,
		Proven: owned.Good != nil && owned.Good.Fingerprint == build.Fingerprint, Rollback: owned.Bad != nil,
		Behind: func(m *snapshot.Machine) string { return m.Instance.Behind },
	}
	if store == nil && have.Launch.Equal(build.Launch) {
		owned.Applied, g.Problem = build, k.pool.Group.RevisionProblem
		return g
	}
	g.Behind = func(m *snapshot.Machine) string {
		launched := k.stored().Find(func(v awsworld.TemplateVersion) bool { return v.Number == m.Instance.TemplateVersion })
		if m.Instance.Template == build.Launch.Template && launched.Fingerprint == build.Fingerprint {
			return ""
		}
		return "not launched from the new template"
	}
	replaced := len(slices.DeleteFunc(slices.Clone(k.pool.Machines), func(m *snapshot.Machine) bool { return !m.Live() || g.Behind(m) == "" }))
	why := "this replaces " + report.Plural(replaced, "node")
	change, fields := k.change(report.TopicTemplate, report.Update, why), differences("template.", fieldsOf(owned.Applied), build.Fields)
	switch {
	case len(fields) == 0 && store != nil:
		change.Why = "new machines follow its tags and its warm pool; " + why
	case len(fields) == 0:
		fields = report.Differ(nil, "launch", compact(have.Launch), compact(build.Launch))
	case g.Rollback:
		change.Cause, change.Why = report.ByPolicy, "rolling back; "+why
	case k.cause == report.ByDrift:
		change.Cause, change.Why = report.ByPolicy, "its image or spot advice has moved on; "+why
	}
	change.Fields = fields
	exposed := k.exposed(have.Launch, build.Launch)
	switch {
	case store != nil:
		k.add(change.Do("add a version to its launch template", op.Event{}, store))
	case have.WarmPool != nil && k.pool.Spec.WarmPool == nil && owned.Parts.WarmPool:
		k.add(change.With(k.awaitCloud("its warm pool to be deleted", "check the warm pool")))
	case len(exposed) > 0:
		k.add(change.Do("protect its nodes, which AWS would otherwise replace undrained to match the spot share", op.Event{}, k.protect(exposed)))
	default:
		update := awsop.UpdateGroup{Name: owned.Name, Owner: k.owner, Launch: &build.Launch}
		k.add(change.Do("point the group at the template", k.event("GroupUpdated", update.String()), update))
	}
	g.Pending = new(k.awaitCloud("the group to launch the new template", "see the change to its template"))
	return g
}

func (k *keeper) mendSubnets(have *awsworld.Settings) {
	want := slices.Sorted(slices.Values(k.pool.Spec.Subnets))
	fields := report.Differ(nil, "subnets", strings.Join(have.Subnets, ", "), strings.Join(want, ", "))
	lasting := !k.pool.Rebalances(k.Record)
	if len(fields) == 0 || lasting || len(k.pool.Machines) == 0 {
		k.inPlace(report.TopicSubnets, fields, awsop.UpdateGroup{Name: k.owned.Name, Owner: k.owner, Subnets: want})
		return
	}
	change := k.change(report.TopicSubnets, report.Update, "nodes in a zone that it leaves are replaced")
	change.Fields = fields
	if slices.Contains(k.pool.Spec.SuspendedProcesses, spec.ProcessAZRebalance) {
		k.add(change.With(k.awaitCloud("AZRebalance to be suspended", "see the change to its processes")))
		return
	}
	k.add(change.With(report.Refuse("AWS would rebalance the zones by terminating nodes undrained; add AZRebalance to suspendedProcesses")))
}

func (k *keeper) mendProcesses() {
	const suspended = "suspended"
	want, have := map[string]string{}, map[string]string{}
	for _, process := range k.pool.Spec.SuspendedProcesses {
		want[string(process)] = suspended
	}
	for _, process := range k.pool.Group.Suspended {
		have[string(process)] = suspended
	}
	if want[string(awsworld.ProcessRebalance)] != "" {
		// The manifest takes over a suspension that a surge began.
		k.Record.Group(k.owned.Name).SuspendedRebalance = false
	}
	if want[string(awsworld.ProcessHealthCheck)] != "" {
		k.Record.Group(k.owned.Name).SuspendedReplacing = false
	}
	edit, fields := mend("processes.", &k.owned.Parts.Suspended, want, have)
	var ops []op.Op
	for _, process := range slices.Sorted(maps.Keys(edit)) {
		ops = append(ops, op.SetProcess{Group: k.owned.Name, Process: world.Process(process), Suspended: edit[process] != nil})
	}
	k.inPlace(report.TopicProcesses, fields, ops...)
}

func hookTexts(hooks []spec.LifecycleHook) map[string]string {
	texts := map[string]string{}
	for _, hook := range hooks {
		// The cloud keeps whole seconds.
		hook.HeartbeatTimeout = spec.Duration(hook.HeartbeatTimeout.Std().Truncate(time.Second))
		texts[hook.Name] = compact(hook)
	}
	return texts
}

func (k *keeper) mendHooks(have *awsworld.Settings) {
	want := k.pool.Spec.LifecycleHooks
	edit, fields := mend("lifecycleHooks.", &k.owned.Parts.Hooks, hookTexts(want), hookTexts(have.Hooks))
	var ops []op.Op
	for _, name := range slices.Sorted(maps.Keys(edit)) {
		set := awsop.SetHook{Group: k.owned.Name, Owner: k.owner, Name: name}
		if at := slices.IndexFunc(want, func(hook spec.LifecycleHook) bool { return hook.Name == name }); at >= 0 {
			set.Hook = &want[at]
		}
		ops = append(ops, set)
	}
	k.inPlace(report.TopicHooks, fields, ops...)
}

// mendWarmPool returns a wait while the pool would hand out machines of an earlier template.
func (k *keeper) mendWarmPool(have *awsworld.Settings, pointed bool) *report.Outcome {
	want, parts := k.pool.Spec.WarmPool, &k.owned.Parts
	parts.WarmPool = want != nil || (parts.WarmPool && have.WarmPool != nil)
	text := func(pool *spec.WarmPool) string { return strings.TrimPrefix(compact(pool), "null") }
	set := awsop.SetWarmPool{Group: k.owned.Name, Owner: k.owner, Pool: want}
	switch {
	case !parts.WarmPool:
		return nil
	case have.WarmPoolDeleting:
		wait := k.awaitCloud("its warm pool to be deleted", "check the warm pool's instances")
		k.add(k.change(report.TopicWarmPool, report.Update, "applies in place, and replaces no node").With(wait))
		return &wait
	case have.WarmBehind:
		set.Pool = nil
		k.inPlace(report.TopicWarmPool, report.Differ(nil, "warmPool", "of an earlier template", "made afresh"), set)
		return new(k.awaitCloud("its warm pool to be made afresh", "see the change to its warm pool"))
	case want != nil && !pointed:
		// Only the manifest's own template gives machines that can wait in it.
		return nil
	}
	k.inPlace(report.TopicWarmPool, report.Differ(nil, "warmPool", text(have.WarmPool), text(want)), set)
	return nil
}
