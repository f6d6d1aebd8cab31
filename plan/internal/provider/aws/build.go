package aws

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// resolve returns the group's template with its image looked up and spot advice followed, or why it cannot.
func (r *account) resolve(pool *snapshot.Pool, template spec.Template, owned *state.Owned) (spec.Template, *report.Outcome) {
	if parameter, indirect := imageParameter(&template); indirect {
		value, exists := r.facts.Parameters[parameter]
		switch {
		case exists && !strings.HasPrefix(value, "ami-"):
			return template, new(report.Block("parameter %s does not hold an AMI ID; check template.image", parameter))
		case !exists && owned.Image.Parameter != parameter:
			return template, new(report.Block("parameter %s does not exist in %s; check template.image", parameter, r.World.Cloud.Region))
		case !exists:
			r.wants.Note("group %s stays on %s, since parameter %s no longer exists", pool.Name, owned.Image.Value, parameter)
		case owned.Image.Parameter != parameter || template.ImageUpdates == spec.ImageUpdatesFollow:
			owned.Image = state.Pin{Parameter: parameter, Value: value}
		case owned.Image.Value != value:
			r.wants.Note("group %s is held at %s, while parameter %s now has %s; set imageUpdates: follow to roll it out", pool.Name, owned.Image.Value, parameter, value)
		}
		template.Image = owned.Image.Value
	} else {
		owned.Image = state.Pin{}
	}
	template.Spot = r.advisedSpot(pool, owned)
	return template, nil
}

// advisedSpot follows the newest fresh recommendation. That stands until the next, or the group would swing back as it aged.
func (r *account) advisedSpot(pool *snapshot.Pool, owned *state.Owned) *spec.Spot {
	spot := pool.Spec.Template.Spot
	if spot == nil || !spot.FollowRecommendations {
		owned.Advice = state.Advice{}
		return spot
	}
	extras := &r.World.Cluster.Extras
	if problem := extras.AdviceRead.Problem; problem != "" {
		r.wants.Add(intent.GroupChange(pool, "advice", report.Update, report.ByPolicy, "it follows spot recommendations").With(report.Block("%s", problem)))
	}
	newest := owned.Advice
	for _, advice := range extras.Advice {
		if advice.Group == owned.Name && advice.Fresh(r.Now) && advice.At.After(newest.At) {
			newest = advice.Advice
		}
	}
	// Advice is repeated every few minutes; only a different one is worth a write.
	if owned.Advice.At.IsZero() || newest.Spot != owned.Advice.Spot || newest.Price != owned.Advice.Price {
		owned.Advice = newest
	}
	switch {
	case owned.Advice.At.IsZero():
		return spot
	case !owned.Advice.Spot:
		return nil
	}
	advised := *spot
	if price := owned.Advice.Price; price != "" && (spot.MaxPrice == "" || dollars(price) < dollars(spot.MaxPrice)) {
		advised.MaxPrice = price
	}
	return &advised
}

func dollars(price string) float64 {
	value, _ := strconv.ParseFloat(price, 64) // Its form has been checked.
	return value
}

// buildOf fingerprints a resolved template. The fingerprint covers the manifest's values and never
// what we render from them, and leaves out what is unset, so that a new release replaces no node by itself.
// The names and forms here are stored in the cloud, and must never change. A field with no case of its own counts as it is.
func buildOf(t *spec.Template, managed bool) *state.Build {
	build := &state.Build{Fields: map[string]string{}}
	set := func(name, value string) {
		if !slices.Contains([]string{"", "0", "false", "{}", "[]", "null"}, value) {
			build.Fields[name] = value
		}
	}
	if !managed {
		build.Launch.InstanceTypes = t.InstanceTypes
		if spot := t.Spot; spot != nil && spot.Percent > 0 {
			build.Launch.SpotPercent, build.Launch.OnDemandBase, build.Launch.MaxPrice = spot.Percent, spot.OnDemandBase, spot.MaxPrice
		}
	}
	// A managed group changes labels and taints in place, unless its own image takes them from user data.
	inPlace := managed && t.Image == ""
	for field, value := range reflect.ValueOf(*t).Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case slices.Contains([]string{"imageUpdates", "nodeRole", "amiType", "version", "releaseVersion"}, name):
			// None of these is in a launch template.
		case inPlace && (name == "labels" || name == "taints"):
		case name == "taints":
			set(name, strings.Join(taintTexts(t.Taints), ", "))
		case name == "securityGroups":
			set(name, strings.Join(slices.Sorted(slices.Values(t.SecurityGroups)), ", "))
		case name == "instanceTypes":
			set(name, strings.Join(build.Launch.InstanceTypes, ", "))
		case name == "spot":
			set("spot.percent", strconv.Itoa(build.Launch.SpotPercent))
			set("spot.onDemandBase", strconv.Itoa(build.Launch.OnDemandBase))
			set("spot.maxPrice", build.Launch.MaxPrice)
		case name == "metadata":
			set("metadata.httpTokens", string(t.Metadata.HTTPTokens))
			set("metadata.hopLimit", strconv.Itoa(t.Metadata.HopLimit))
		case name == "userData" && t.UserData != "":
			set(name, "digest "+state.Digest(t.UserData))
		case value.Kind() == reflect.String:
			set(name, value.String())
		default:
			set(name, compact(value.Interface()))
		}
	}
	if t.MIMEUserData() {
		set("userData.form", "MIME")
	}
	build.Fingerprint = state.Digest(compact(build.Fields))
	return build
}

// tuned adds the latency profile's kubelet timings to a build. Without any, its fingerprint stays.
func tuned(build *state.Build, tuning state.KubeletTuning) *state.Build {
	if tuning != (state.KubeletTuning{}) {
		build.Tuning, build.Fields["latency"] = tuning, compact(tuning)
		build.Fingerprint = state.Digest(compact(build.Fields))
	}
	return build
}

func taintTexts(taints []spec.Taint) []string {
	texts := make([]string, len(taints))
	for i, taint := range taints {
		texts[i] = taint.Key + "=" + taint.Value + ":" + string(taint.Effect)
	}
	slices.Sort(texts)
	return texts
}

// differences lists the keys whose values differ, under a prefix.
func differences(prefix string, before, after map[string]string) []report.Field {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	var fields []report.Field
	for _, name := range slices.Compact(names) {
		fields = report.Differ(fields, prefix+name, before[name], after[name])
	}
	return fields
}

func fieldsOf(build *state.Build) map[string]string {
	if build == nil {
		return nil
	}
	return build.Fields
}

// compact writes a manifest value on one line. Maps come out sorted.
func compact[T any](value T) string {
	text, _ := json.Marshal(value) // Manifest values always marshal.
	return string(text)
}
