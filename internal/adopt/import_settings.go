package adopt

import (
	"strings"
	"time"

	"github.com/nodetide/nodetide/spec"
)

// turndownSchedule adds a window to the one Turndown, since each schedule puts the whole cluster to sleep.
func (im *importer) turndownSchedule(object *field) error {
	m := im.single(spec.KindTurndown, nameOf(object), object)
	im.cluster.usesAWS = true
	m.spec.at("nodeGroups").set("all", nil)
	window := m.spec.at("sleep").add(object.get("spec"))
	for _, key := range []string{"start", "end"} {
		moment := object.get("spec").child(key)
		at, err := time.Parse(time.RFC3339, moment.take())
		if err != nil {
			return object.fault("spec.%s is missing or is not a time; write it like 2027-03-06T19:00:00Z", key)
		}
		if repeat := object.get("spec.repeat").peek(); key == "end" && at.Before(im.now) && (repeat == "" || strings.EqualFold(repeat, "none")) {
			im.remark(moment, "this is past and does not repeat, so it will never put the cluster to sleep")
		}
		window.at(key).set(at.Format(time.RFC3339), nil)
	}
	if repeat := object.get("spec.repeat"); !repeat.takeIf("none", "") {
		window.at("repeat").copyWord(repeat)
	}
	// cluster-turndown repeats by adding hours, so it keeps a fixed offset through clock changes.
	window.at("timeZone").set("UTC", nil)
	window.whole()
	// A schedule that lost a window would be another schedule, so a fault here stops the import.
	window.from = nil
	return nil
}

func (im *importer) openShiftNode(object *field) error {
	if profile := object.get("spec.workerLatencyProfile"); profile.take() != "" {
		e := im.single(spec.KindLatencyProfile, nameOf(object), object).spec.at("profile")
		e.set(profile.value, profile)
		e.from = nil
	} else {
		im.remark(object, "it sets no workerLatencyProfile, so there is no LatencyProfile")
	}
	return im.cluster.runsOn(spec.PlatformOpenShift, object)
}
