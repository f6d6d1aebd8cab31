package reconcile

import (
	"reflect"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// podsSettle is how long pods must have changed what a drain would meet before that alone is stored. An application's
// own rollout does so for a moment, and must not make a settled daemon write.
const podsSettle = 10 * time.Second

// nodeKeeper holds what is told of each machine, and knows when that is worth storing.
type nodeKeeper struct {
	latest, stored []report.Node
	// due is when latest may next be renewed.
	due time.Time
	// differsSince is when latest came to differ from stored, and urgent means that more than its pods is the reason.
	differsSince time.Time
	urgent       bool
}

// renew asks each plan once or, in a large cluster, now and then. It returns when to ask again, if that is needed.
func (k *nodeKeeper) renew(p *planned, now time.Time) (again time.Time) {
	const few, each = 200, 2 * time.Millisecond
	if p.Explain == nil {
		return time.Time{}
	}
	if now.Before(k.due) {
		return k.due
	}
	nodes, outdated := p.Explain()
	k.latest, p.Explain, p.lapses = nodes, nil, earliest(p.lapses, outdated)
	k.due = now.Add(time.Duration(len(k.latest)-few) * each)
	k.compare(now)
	return time.Time{}
}

func (k *nodeKeeper) compare(now time.Time) {
	alike := func(x, y report.Node) bool { return reflect.DeepEqual(x, y) }
	k.urgent = !slices.EqualFunc(k.latest, k.stored, func(x, y report.Node) bool {
		x.Obstacles, x.Hold = y.Obstacles, y.Hold
		return alike(x, y)
	})
	if !k.urgent && slices.EqualFunc(k.latest, k.stored, alike) {
		k.differsSince = time.Time{}
	} else if k.differsSince.IsZero() {
		k.differsSince = now
	}
}

// storeAt is when they are to be stored even if nothing else is. It is zero if they need not be.
func (k *nodeKeeper) storeAt() time.Time {
	if k.urgent || k.differsSince.IsZero() {
		return k.differsSince
	}
	return k.differsSince.Add(podsSettle)
}

func (k *nodeKeeper) noteStored() { k.stored, k.differsSince, k.urgent = k.latest, time.Time{}, false }
