package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/spec"
)

// managedRollTime is how long the service may take over a roll before someone should look.
const managedRollTime = 6 * time.Hour

func (k *keeper) keepManaged(template *spec.Template, build *state.Build) {
	store := k.locate(build, template)
	version, _ := strconv.Atoi(build.Launch.Version)
	image := world.ManagedImage{Template: k.owned.Template, TemplateVersion: version, Version: template.Version, ReleaseVersion: template.ReleaseVersion}
	have := k.World.Cloud.Owned.Managed[k.owned.Name]
	switch {
	case have == nil:
		k.createManaged(template, build, store, image)
		return
	case have.Status == world.ManagedCreateFailed || have.Status == world.ManagedDeleteFailed:
		k.add(k.change("create", report.Create, "it is in the source").With(report.Block("it %s (%s); mend that and delete it in EKS, and it is made afresh", have.Status, have.Problem)))
		return
	case have.Status == world.ManagedCreating || have.Status == world.ManagedDeleting || k.pool.Group == nil:
		k.add(k.change("create", report.Create, "it is in the source").With(k.awaitCloud("EKS to finish "+string(have.Status)+" it", "check the node group's health")))
		return
	}
	if have.Problem != "" {
		k.wants.Note("EKS reports a problem with group %s: %s", k.pool.Name, have.Problem)
	}
	k.refuseFixed(template, have)
	k.mendTags(have.Tags)
	rolling := k.rollManaged(build, store, image, have)
	switch {
	case have.Status == world.ManagedActive:
		k.bound()
		k.configureManaged(template, have)
	case !rolling:
		k.add(k.change("configuration", report.Update, "applies in place, and replaces no node").With(k.awaitCloud("EKS to finish an update", "check the node group's updates")))
	}
	if !rolling {
		k.roll(k.pool, k.asLaunched(k.pool))
	}
}

func (k *keeper) fixed(template *spec.Template) world.ManagedFixed {
	return world.ManagedFixed{
		InstanceTypes: slices.Sorted(slices.Values(template.InstanceTypes)), Subnets: slices.Sorted(slices.Values(k.pool.Spec.Subnets)),
		NodeRole: template.NodeRole, AMIType: template.AMIType, Spot: template.Spot != nil && template.Spot.Percent > 0,
	}
}

// atOnce is how many nodes EKS may take out at a time. It goes by the minimum, so that it does not change as the group scales.
func (k *keeper) atOnce() int {
	return max(1, k.pool.Spec.Rollout.MaxUnavailable.Of(k.pool.Spec.Size.Min))
}

func (k *keeper) createManaged(template *spec.Template, build *state.Build, store op.Op, image world.ManagedImage) {
	change, size := k.creation(build)
	if store != nil {
		k.add(change.Do("create its launch template", op.Event{}, store))
		return
	}
	fixed, tags := k.fixed(template), k.tags()
	fixed.InstanceTypes = template.InstanceTypes
	k.owned.Parts = state.Parts{
		Tags: slices.Sorted(maps.Keys(tags)), Labels: slices.Sorted(maps.Keys(template.Labels)), Taints: slices.Sorted(maps.Keys(taintValues(template.Taints))),
	}
	k.add(change.Do("create the managed node group", k.event("GroupCreated", "asked EKS to create it"), op.CreateManaged{
		ManagedRef: *k.managedRef(), Size: size, Fixed: fixed, Image: image,
		Labels: template.Labels, Taints: template.Taints, Tags: tags, MaxUnavailable: k.atOnce(),
	}))
}

func (k *keeper) refuseFixed(template *spec.Template, have *world.Managed) {
	want := k.fixed(template)
	fields := report.Differ(nil, "template.instanceTypes", strings.Join(have.InstanceTypes, ", "), strings.Join(want.InstanceTypes, ", "))
	fields = report.Differ(fields, "subnets", strings.Join(have.Subnets, ", "), strings.Join(want.Subnets, ", "))
	fields = report.Differ(fields, "template.nodeRole", have.NodeRole, want.NodeRole)
	fields = report.Differ(fields, "template.amiType", have.AMIType, cmp.Or(want.AMIType, have.AMIType))
	fields = report.Differ(fields, "template.spot", strconv.FormatBool(have.Spot), strconv.FormatBool(want.Spot))
	if len(fields) > 0 {
		change := groupChange(k.pool, "fixed", report.Update, report.ByCommit, "it is in the source")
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

func (k *keeper) configureManaged(template *spec.Template, have *world.Managed) {
	configure := op.ConfigureManaged{ManagedRef: *k.managedRef()}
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
	if configure.Labels = labels; have.MaxUnavailable != k.atOnce() {
		configure.MaxUnavailable = k.atOnce()
	}
	fields = report.Differ(append(fields, taintFields...), "rollout.maxUnavailable", strconv.Itoa(have.MaxUnavailable), strconv.Itoa(k.atOnce()))
	k.inPlace("configuration", fields, configure)
}

// rollManaged has EKS roll the group to an image and follows that. It reports whether the group's nodes are EKS's business for now.
func (k *keeper) rollManaged(build *state.Build, store op.Op, image world.ManagedImage, have *world.Managed) bool {
	record := k.Record.Group(k.pool.Group.Name)
	fields := report.Differ(nil, "template.version", have.Version, cmp.Or(image.Version, have.Version))
	fields = report.Differ(fields, "template.releaseVersion", have.ReleaseVersion, cmp.Or(image.ReleaseVersion, have.ReleaseVersion))
	running := have.Update != nil && have.Update.Running
	if have.TemplateVersion != image.TemplateVersion {
		edits := differences("template.", fieldsOf(k.owned.Applied), build.Fields)
		if fields = append(fields, edits...); len(edits) == 0 {
			fields = report.Differ(fields, "launch template version", strconv.Itoa(have.TemplateVersion), build.Launch.Version)
		}
	} else if len(fields) == 0 && !running {
		k.owned.Applied, record.Handover = build, nil
		return false
	}
	change := k.change("template", report.Replace, "EKS replaces "+report.Plural(len(k.pool.Machines), "node"))
	change.Fields, change.Impact = fields, impactOf(k.pool.Machines)
	h := k.handover(k.pool, fmt.Sprint(build.Fingerprint, " ", image.Version, " ", image.ReleaseVersion))
	if update := have.Update; !h.Started.IsZero() && update != nil && update.ID != h.Before && update.Failure != "" {
		h.Failed, h.Started = &state.Failure{Target: h.Target, At: k.Now, Why: "EKS's update failed: " + update.Failure}, time.Time{}
	}
	k.pool.RolledAtOnce = k.atOnce()
	k.delegate(h, running)
	switch {
	case running:
		k.add(change.With(k.Expect("EKS to roll the group", cmp.Or(h.Started, k.busySince()).Add(managedRollTime), "check the node group's updates")))
	case h.Failed != nil:
		change.Impact = report.Impact{}
		k.add(change.With(report.Block("%s; %s", h.Failed.Why, retryHint(k.pool))))
	case k.pool.Asleep:
		k.differs = true
		k.wants.Note("group %s wakes on the template that it has; EKS then rolls it", k.pool.Name)
	case store != nil:
		k.add(change.Do("add a version to its launch template", op.Event{}, store))
	case have.Status != world.ManagedActive || have.MaxUnavailable != k.atOnce():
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
		if h.Failed == nil && !k.pool.Asleep && m.Live() && (!running || m.Instance.Behind != "" || m.Born().Before(h.Started)) {
			wish := staleWish(m, k.cause, "EKS rolls the group")
			wish.Windowed = !running
			k.wants.Delegated = append(k.wants.Delegated, wish)
		}
	}
}

func (k *keeper) startManaged(change intent.Change, h *state.Handover, image world.ManagedImage, have *world.Managed) intent.Change {
	if h.Started.IsZero() {
		if h.Serial, h.Started, h.Before = h.Serial+1, k.Now, ""; have.Update != nil {
			h.Before = have.Update.ID
		}
	}
	roll := op.RollManaged{ManagedRef: *k.managedRef(), Image: image, Token: "nodetide-" + digest(h.Target+h.Started.String()) + digest(k.owner+k.owned.Name)}
	return change.Do("have EKS roll the group", k.event("RolloutStarted", roll.String()), roll)
}
