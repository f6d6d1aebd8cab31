package cli

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/nodetide/nodetide/internal/approval"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
)

// savePlan writes the file of `plan --out`, if one is wanted.
func (a *app) savePlan(path string, s *session, source *spec.Source, p *plan.Plan) error {
	if path == "" {
		return nil
	}
	digest, err := reconcile.Digest(source)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(approval.Save(p, s.cluster.UID(), digest), "", "  ")
	if err == nil {
		err = os.WriteFile(path, append(text, '\n'), 0o666)
	}
	if err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	fmt.Fprintf(a.stderr, "Saved the plan; `nodetide apply --plan %s` with the same source carries it out.\n", path)
	return nil
}

// savedPlan is the file of `apply --plan`. Without a path, its methods do nothing.
type savedPlan struct {
	path string
	file approval.File
}

func (f *savedPlan) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.path, "plan", "", "do not ask, and do only what this `file` from plan --out showed")
	flags.Lookup("plan").Annotations = map[string][]string{deliberate: nil}
}

// open reads the file, and checks that it is for this cluster and source.
func (f *savedPlan) open(s *session, source *spec.Source) error {
	if f.path == "" {
		return nil
	}
	text, err := os.ReadFile(f.path)
	if err != nil {
		return fmt.Errorf("reading the saved plan: %w", err)
	}
	digest, err := reconcile.Digest(source)
	if err != nil {
		return err
	}
	f.file, err = approval.Parse(text)
	if err == nil {
		err = f.file.Matches(s.cluster.UID(), digest)
	}
	if err != nil {
		return fmt.Errorf("refusing %s: %w", f.path, err)
	}
	return nil
}

// enforce checks the preview against the file, and has every pass of the session checked.
func (f *savedPlan) enforce(s *session, preview *plan.Plan) error {
	if f.path == "" {
		return nil
	}
	guard := approval.NewGuard(&f.file)
	if err := guard.Start(preview); err != nil {
		return fmt.Errorf("refusing %s: %w\nNothing was changed; plan again", f.path, err)
	}
	s.config.Approve = func(p *plan.Plan) error {
		if err := guard.Continue(p); err != nil {
			return fmt.Errorf("%w\nNone of that was started. Plan again: the next run goes on from here", err)
		}
		return nil
	}
	return nil
}
