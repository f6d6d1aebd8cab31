package aws

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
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

// managedRollTime is how long the service may take over a roll before someone should look.
const managedRollTime = 6 * time.Hour

func (e EKSManaged) Keep(s *snapshot.Snapshot, wants *intent.Wants, pool *snapshot.Pool) provider.Result {
	return keep(s, wants, e, pool)
}

func (EKSManaged) Launching(s *snapshot.Snapshot, pool *snapshot.Pool, entry *state.Owned) (launch state.Launch, read bool) {
	facts := &awsworld.Of(s.World.Cloud).Owned
	if managed := facts.Managed[entry.Name]; managed != nil {
		// EKS's list is read back sorted, so the order of preference is the manifest's.
		launch.InstanceTypes = managed.InstanceTypes
		if pool.Spec != nil && slices.Equal(slices.Sorted(slices.Values(pool.Spec.Template.InstanceTypes)), managed.InstanceTypes) {
			launch.InstanceTypes = pool.Spec.Template.InstanceTypes
		}
		if managed.Spot {
			launch.SpotPercent = 100
		}
	}
	return launch, facts.Read.Known()
}

func (EKSManaged) foreign(k *keeper) string {
	if managed := k.facts.Managed[k.owned.Name]; managed != nil && managed.Tags[world.OwnerTag] != k.owner {
		return "managed node group " + k.owned.Name
	}
	return ""
}

func (k *keeper) managedRef() awsop.ManagedRef {
	return awsop.ManagedRef{Cluster: k.owned.Cluster, Name: k.owned.Name, Owner: k.owner}
}

func (EKSManaged) converge(k *keeper, template *spec.Template) {
	build := k.wanted(template, true)
	store := k.locate(build, template, cmp.Or(k.facts.Managed[k.owned.Name], &awsworld.Managed{}))
	version, _ := strconv.Atoi(build.Launch.Version)
	image := awsworld.ManagedImage{Template: k.owned.Template, TemplateVersion: version, Version: template.Version, ReleaseVersion: template.ReleaseVersion}
	have := k.facts.Managed[k.owned.Name]
	switch {
	case have == nil:
		k.createManaged(template, build, store, image)
		return
	case have.Status == awsworld.ManagedCreateFailed || have.Status == awsworld.ManagedDeleteFailed:
		k.add(k.change(report.TopicCreate, report.Create, "it is in the source").With(report.Block("it %s (%s); mend that and delete it in EKS, and it is made afresh", have.Status, have.Problem)))
		return
	case have.Status == awsworld.ManagedCreating || have.Status == awsworld.ManagedDeleting || k.pool.Group == nil:
		k.add(k.change(report.TopicCreate, report.Create, "it is in the source").With(k.awaitCloud("EKS to finish "+string(have.Status)+" it", "check the node group's health")))
		return
	}
	if have.Problem != "" {
		k.wants.Note("EKS reports a problem with group %s: %s", k.pool.Name, have.Problem)
	}
	k.refuseFixed(template, have)
	if k.mendTags(k.tags(map[string]string{}), have.Tags) {
		k.wants.Note("EKS passes the tags of group %s to its machines only with its next template", k.pool.Name)
	}
	rolling := k.rollManaged(build, store, image, have)
	switch {
	case have.Status == awsworld.ManagedActive:
		k.bound()
		k.configureManaged(template, have)
	case !rolling:
		k.add(k.change(report.TopicConfiguration, report.Update, "applies in place, and replaces no node").With(k.awaitCloud("EKS to finish an update", "check the node group's updates")))
	}
	if !rolling {
		k.result.Target = provider.AsLaunched(k.pool)
	}
}

func (k *keeper) fixed(template *spec.Template) awsworld.ManagedFixed {
	return awsworld.ManagedFixed{
		InstanceTypes: slices.Sorted(slices.Values(template.InstanceTypes)), Subnets: slices.Sorted(slices.Values(k.pool.Spec.Subnets)),
		NodeRole: template.NodeRole, AMIType: template.AMIType, Spot: template.Spot != nil && template.Spot.Percent > 0,
	}
}

// atOnce is how many nodes EKS may take out at a time. It goes by the minimum, so that it does not change as the group scales.
func (k *keeper) atOnce() int {
	return max(1, k.pool.Spec.Rollout.MaxUnavailable.Of(k.pool.Spec.Size.Min))
}

func (k *keeper) createManaged(template *spec.Template, build *state.Build, store op.Op, image awsworld.ManagedImage) {
	change, size := k.creation(build)
	if template.Image == "" {
		change.Fields = report.Differ(change.Fields, "template.version", "", cmp.Or(template.Version, k.facts.Version))
	}
	change.Fields = report.Differ(change.Fields, "template.releaseVersion", "", template.ReleaseVersion)
	change.Fields = report.Differ(change.Fields, "template.amiType", "", template.AMIType)
	change.Fields = report.Differ(change.Fields, "template.instanceTypes", "", strings.Join(template.InstanceTypes, ", "))
	if k.fixed(template).Spot {
		change.Fields = report.Differ(change.Fields, "template.spot", "", "true")
	}
	if store != nil {
		k.add(change.Do("create its launch template", op.Event{}, store))
		return
	}
	fixed, tags := k.fixed(template), k.tags(map[string]string{})
	fixed.InstanceTypes = template.InstanceTypes
	k.owned.Parts = state.Parts{
		Tags: slices.Sorted(maps.Keys(tags)), Labels: slices.Sorted(maps.Keys(template.Labels)), Taints: slices.Sorted(maps.Keys(taintValues(template.Taints))),
	}
	k.add(change.Do("create the managed node group", k.event("GroupCreated", "asked EKS to create it"), awsop.CreateManaged{
		ManagedRef: k.managedRef(), Size: size, Fixed: fixed, Image: image,
		Labels: template.Labels, Taints: template.Taints, Tags: tags, MaxUnavailable: k.atOnce(),
	}))
}

func (k *keeper) refuseFixed(template *spec.Template, have *awsworld.Managed) {
	want := k.fixed(template)
	fields := report.Differ(nil, "template.instanceTypes", strings.Join(have.InstanceTypes, ", "), strings.Join(want.InstanceTypes, ", "))
	fields = report.Differ(fields, "subnets", strings.Join(have.Subnets, ", "), strings.Join(want.Subnets, ", "))
	fields = report.Differ(fields, "template.nodeRole", have.NodeRole, want.NodeRole)
	fields = report.Differ(fields, "template.amiType", have.AMIType, cmp.Or(want.AMIType, have.AMIType))
	fields = report.Differ(fields, "template.spot", strconv.FormatBool(have.Spot), strconv.FormatBool(want.Spot))
	if len(fields) > 0 {
		change := intent.GroupChange(k.pool, "fixed", report.Update, report.ByCommit, "it is in the source")
		change.Fields = fields
		k.wants.Add(change.With(report.Cannot("EKS cannot change these; add a NodeGroup under a new name, then remove this one")))
	}
}

func taintValues(taints []spec.Taint) map[string]string {
	values := map[string]string{}
	for _, taint := range taints {
		values[taint.Key+":"+string(taint.Effect)] = taint.Value
	}
	return values
}

func (k *keeper) configureManaged(template *spec.Template, have *awsworld.Managed) {
	configure := awsop.ConfigureManaged{ManagedRef: k.managedRef()}
	labels, fields := mend("template.labels.", &k.owned.Parts.Labels, template.Labels, have.Labels)
	haveTaints := taintValues(have.Taints)
	taints, taintFields := mend("template.taints.", &k.owned.Parts.Taints, taintValues(template.Taints), haveTaints)
	for _, name := range slices.Sorted(maps.Keys(taints)) {
		key, effect, _ := strings.Cut(name, ":")
		if value := taints[name]; value != nil {
			configure.SetTaints = append(configure.SetTaints, spec.Taint{Key: key, Value: *value, Effect: spec.TaintEffect(effect)})
		} else {
			configure.RemoveTaints = append(configure.RemoveTaints, spec.Taint{Key: key, Value: haveTaints[name], Effect: spec.TaintEffect(effect)})
		}
	}
	configure.Labels = labels
	if have.MaxUnavailable != k.atOnce() {
		configure.MaxUnavailable = k.atOnce()
	}
	fields = report.Differ(append(fields, taintFields...), "rollout.maxUnavailable", strconv.Itoa(have.MaxUnavailable), strconv.Itoa(k.atOnce()))
	k.inPlace(report.TopicConfiguration, fields, configure)
}

// rollManaged has EKS roll the group to an image and follows that. It reports whether the group's nodes are EKS's business for now.
func (k *keeper) rollManaged(build *state.Build, store op.Op, image awsworld.ManagedImage, have *awsworld.Managed) bool {
	record := k.Record.Group(k.pool.Group.Name)
	fields := report.Differ(nil, "template.version", have.Version, cmp.Or(image.Version, have.Version))
	fields = report.Differ(fields, "template.releaseVersion", have.ReleaseVersion, cmp.Or(image.ReleaseVersion, have.ReleaseVersion))
	running := have.Update != nil && have.Update.Running
	if have.TemplateVersion != image.TemplateVersion {
		edits := differences("template.", fieldsOf(k.owned.Applied), build.Fields)
		fields = append(fields, edits...)
		if len(edits) == 0 {
			fields = report.Differ(fields, "launch template version", strconv.Itoa(have.TemplateVersion), build.Launch.Version)
		}
	} else if len(fields) == 0 && !running {
		k.owned.Applied, record.Handover = build, nil
		return false
	}
	change := k.change(report.TopicTemplate, report.Replace, "EKS replaces "+report.Plural(len(k.pool.Machines), "node"))
	change.Fields, change.Impact = fields, snapshot.ImpactOf(k.pool.Machines)
	h := k.Handover(k.pool, fmt.Sprint(build.Fingerprint, " ", image.Version, " ", image.ReleaseVersion))
	if update := have.Update; !h.Started.IsZero() && update != nil && update.ID != h.Before && update.Failure != "" {
		h.Failed, h.Started = &state.Failure{Target: h.Target, At: k.Now, Why: "EKS's update failed: " + update.Failure}, time.Time{}
	}
	k.wants.Rolls[k.pool] = intent.Roll{AtOnce: k.atOnce()}
	k.delegate(h, running)
	switch {
	case running:
		k.add(change.With(k.Expect("EKS to roll the group", cmp.Or(h.Started, k.busySince()).Add(managedRollTime), "check the node group's updates")))
	case h.Failed != nil:
		change.Impact = report.Impact{}
		k.add(change.With(report.Block("%s; %s", h.Failed.Why, intent.RetryHint(k.pool))))
	case k.Asleep(k.pool):
		k.differs = true
		k.wants.Note("group %s wakes on the template that it has; EKS then rolls it", k.pool.Name)
	case store != nil:
		k.add(change.Do("add a version to its launch template", op.Event{}, store))
	case have.Status != awsworld.ManagedActive || have.MaxUnavailable != k.atOnce():
		k.add(change.With(k.awaitCloud("EKS to finish an update", "check the node group's updates")))
	default:
		k.differs = true
		k.wants.Handovers = append(k.wants.Handovers, intent.Handover{Pool: k.pool, Change: change, Slots: k.atOnce(), Windowed: true, Start: func() intent.Change {
			return k.startManaged(change, h, image, have)
		}})
	}
	return true
}

// delegate names the machines that EKS has yet to replace.
func (k *keeper) delegate(h *state.Handover, running bool) {
	for _, m := range k.pool.Machines {
		if h.Failed == nil && !k.Asleep(k.pool) && m.Live() && (!running || m.Instance.Behind != "" || m.Born().Before(h.Started)) {
			request := intent.Stale(m, k.cause, "EKS rolls the group")
			request.Windowed = !running
			k.wants.Delegated = append(k.wants.Delegated, request)
		}
	}
}

func (k *keeper) startManaged(change intent.Change, h *state.Handover, image awsworld.ManagedImage, have *awsworld.Managed) intent.Change {
	if h.Started.IsZero() {
		h.Serial, h.Started, h.Before = h.Serial+1, k.Now, ""
		if have.Update != nil {
			h.Before = have.Update.ID
		}
	}
	roll := awsop.RollManaged{ManagedRef: k.managedRef(), Image: image, Token: "nodetide-" + state.Digest(h.Target+h.Started.String()) + state.Digest(k.owner+k.owned.Name)}
	return change.Do("have EKS roll the group", k.event("RolloutStarted", roll.String()), roll)
}
