package host

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// edit is a change for scripts/runner.sh, which says what its files must define.
type edit struct {
	// kind names its journal. An edit takes over from one of its kind that died.
	kind  string
	files []string
	// steps writes the calls that make the change and check it.
	steps func(*script)
}

func (h *Hosts) apply(ctx context.Context, host world.HostRef, id string, e edit) error {
	body := h.script(append([]string{"runner"}, e.files...)...)
	body.set("id", id)
	body.set("kind", e.kind)
	body.set("patience", strconv.Itoa(int(h.patience/time.Second)))
	body.WriteString("steps() {\n")
	e.steps(body)
	body.WriteString("}\nrun_edit\n")

	launcher := h.script("launch")
	launcher.call("begin")
	launcher.call("launch", body.String())
	launcher.call("end")
	return h.launch(ctx, host, launcher)
}

// launch runs a script that writes, and that says its outcome.
func (h *Hosts) launch(ctx context.Context, host world.HostRef, launcher *script) error {
	found, err := h.run(ctx, host, launcher, h.access.Timeout.Std(), func(class op.Failure, _ time.Duration) bool { return class == op.Deferred })
	if err != nil {
		return err
	}
	outcome, message, _ := strings.Cut(found.one("outcome"), " ")
	switch outcome {
	case "done":
		return nil
	case "busy":
		return op.Defer(errors.New("another edit is under way there"))
	case "later":
		return op.Defer(errors.New(brief(message)))
	case "stale":
		return op.Stale("%s", brief(message))
	case "failed":
		return op.Reject(fmt.Errorf("it was put back: %s", brief(message)))
	}
	return fmt.Errorf("the edit did not finish: %s", brief(message))
}

// parseFailure reads a record of the form "1 ID SECONDS MESSAGE". One of another version is no failure that we could retry.
func parseFailure(record string, now time.Time) *world.HostFailure {
	fields := strings.SplitN(record, " ", 4)
	if len(fields) < 4 || fields[0] != "1" {
		return nil
	}
	ended, err := strconv.ParseInt(fields[2], 10, 64)
	if err != nil {
		return nil
	}
	return &world.HostFailure{Edit: fields[1], Age: max(now.Sub(time.Unix(ended, 0)), 0), Message: brief(fields[3])}
}
