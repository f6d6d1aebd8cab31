package lifecycle

import (
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// expire replaces the nodes that have reached expireAfter, oldest first.
func (l *stage) expire(policy *spec.NodeLifecycle, machines []*snapshot.Machine) {
	limit := policy.Spec.ExpireAfter
	if limit == nil {
		return
	}
	for _, m := range machines {
		due := m.Expires()
		if due.IsZero() {
			continue
		}
		if !l.Reached(due) {
			l.wants.Note("NodeLifecycle %s: the next node to expire is %s, at %s", policy.Metadata.Name, m.Name(), due.Format(time.RFC3339))
			return
		}
		l.retire(intent.Retire{
			Machine: m, Reason: "expired", Cause: report.ByPolicy, Manner: intent.Replace, Windowed: true,
			Why: fmt.Sprintf("older than expireAfter %s (NodeLifecycle %s)", limit, policy.Metadata.Name),
		})
	}
}
