package reconcile

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/apply"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

func TestEveryResizeThatMayHaveHappenedIsRemembered(t *testing.T) {
	raise := op.Resize{Group: "workers", To: world.Size{Desired: 1}}
	for name, c := range map[string]struct {
		write op.Op
		err   error
		noted bool
	}{
		"done":               {raise, nil, true},
		"in doubt":           {raise, errors.New("timeout"), true},
		"stale":              {raise, op.Stale("it has moved"), false},
		"of the limit alone": {op.Resize{Group: "workers", To: world.Size{Max: 1}}, nil, false},
		"in a zone":          {op.LaunchInZone{Group: "workers"}, nil, true},
	} {
		r := &Reconciler{config: Config{Now: func() time.Time { return noon }}, resizes: world.GroupWrites{Since: noon, Last: map[string]time.Time{}}}
		r.noteResizes([]apply.Result{{Task: op.Task{Ops: []op.Op{c.write}}, Err: c.err}})
		assert.Equal(t, c.noted, !r.resizes.NoneSince("workers", noon), name)
	}
}
