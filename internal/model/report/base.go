package report

import "slices"

// Separate marks the changes that the base needs just the same, and returns those that only the base needs.
func Separate(changes, base []Change) (dropped []Change) {
	byID := make(map[string]*Change, len(changes))
	for i := range changes {
		byID[changes[i].ID] = &changes[i]
	}
	for _, before := range base {
		change := byID[before.ID]
		if change == nil {
			dropped = append(dropped, before)
			continue
		}
		// A request that opens a window or lifts a block is the cause of what then goes ahead.
		change.Preexisting = change.Action == before.Action && change.Impact.Nodes == before.Impact.Nodes &&
			(change.Impact.InPlace == 0 || change.Why == before.Why) &&
			slices.Equal(change.Fields, before.Fields) && change.Outcome.goesAhead() == before.Outcome.goesAhead()
	}
	return dropped
}

func (o Outcome) goesAhead() bool {
	return o.State == Ready || o.Awaits == Progress || o.Awaits == Turn
}
