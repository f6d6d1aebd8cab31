package adopt

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

const midnight = "00:00"

// allowOnly gives the Cluster the window of kured, whose form system-upgrade-controller shares.
// A window that was left out would let machines reboot at any time, so a fault here stops the import.
func (im *importer) allowOnly(object *field, days []*field, start, end, zone *field) error {
	from, err := timeOfDay(start)
	if err != nil {
		return err
	}
	to, err := timeOfDay(end)
	if err != nil {
		return err
	}
	var names []string
	for _, day := range days {
		name, err := dayName(day)
		if err != nil {
			return err
		}
		names = append(names, name)
	}
	zone.skip()
	allow := im.cluster.disruption.at("allow")
	switch {
	case from == midnight && to == midnight && len(names) == 0:
		return nil
	case !allow.empty():
		im.remark(object, "its window is not carried over: a Cluster has one set of them, and an earlier input gives it")
		return nil
	}
	im.remark(object, "its window becomes disruption.allow of the Cluster, which holds rollouts and expiry too")
	// Theirs is open in both of its parts on the days that it names, where ours would run into the next day.
	parts := [][2]string{{from, to}}
	if to != midnight && to < from && len(names) > 0 {
		parts = [][2]string{{midnight, to}, {from, midnight}}
	}
	for _, part := range parts {
		window := allow.add(nil)
		for _, name := range names {
			window.at("days").include(name, nil)
		}
		window.at("from").set(part[0], nil)
		window.at("to").set(part[1], nil)
		window.at("timeZone").set(zone.or(object, "UTC").peek(), nil)
	}
	return nil
}

func timeOfDay(given *field) (string, error) {
	if given == nil {
		return midnight, nil
	}
	for _, layout := range []string{"15:04", "15:04:05", "3:04pm", "15", "3pm"} {
		if at, err := time.Parse(layout, strings.ToLower(given.take())); err == nil {
			return at.Round(time.Minute).Format("15:04"), nil
		}
	}
	return "", given.fault("%s is not a time of day; write it like 22:30", given.path())
}

func dayName(given *field) (string, error) {
	text := strings.ToLower(strings.TrimSpace(given.take()))
	for day := range time.Weekday(7) {
		if name := strings.ToLower(day.String()); slices.Contains([]string{name, name[:3], name[:2], strconv.Itoa(int(day))}, text) {
			return day.String()[:3], nil
		}
	}
	return "", given.fault("%s is not a day of the week; write it like mon", given.path())
}

// split returns the parts of a scalar between its commas.
func (f *field) split() (parts []*field) {
	for text := range strings.FieldsFuncSeq(f.take(), func(r rune) bool { return r == ',' }) {
		part := *f
		part.value = text
		parts = append(parts, &part)
	}
	return parts
}
