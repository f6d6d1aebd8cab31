package reconcile

import (
	"maps"

	"github.com/nodetide/nodetide/apply"
	"github.com/nodetide/nodetide/internal/model/op"
)

// noteResizes remembers which groups we may have resized. A size alone does not say who set it.
func (r *Reconciler) noteResizes(finished []apply.Result) {
	for _, result := range finished {
		group, last := "", &r.resizes.Last
		switch write := result.Task.Write().(type) {
		case op.Resize:
			if write.From.Desired != write.To.Desired {
				group = write.Group
			}
		case op.LaunchInZone:
			group = write.Group
		case op.LaunchFor:
			group = write.Group
		case op.Terminate:
			group, last = write.Group, &r.terminations.Last
		case op.FinishRemoval:
			group, last = write.Group, &r.terminations.Last
		}
		if group != "" && (result.Err == nil || op.Classify(result.Err) == op.Unknown) {
			// A World is never changed once built.
			*last = maps.Clone(*last)
			(*last)[group] = r.config.Now()
		}
	}
}
