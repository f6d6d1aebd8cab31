package op

import (
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// RunPlaybook runs an Ansible playbook once. Its result shows in World.Playbooks under Key.
type RunPlaybook struct {
	Key string
	// Occasion identifies the change that it follows, and Revision the source that it comes from.
	Occasion, Revision string
	// Balancer is the manifest's name.
	Balancer  string
	Playbook  spec.Playbook
	Files     []spec.File
	Inventory world.Inventory
}

// PlaybookTarget is the target of all of a balancer's playbooks, so that they take turns.
func PlaybookTarget(balancer string) string { return "playbooks/" + balancer }

func (o RunPlaybook) Target() string { return PlaybookTarget(o.Balancer) }
func (o RunPlaybook) String() string {
	return fmt.Sprintf("run playbook %s of balancer %s", o.Playbook.Path, o.Balancer)
}

// Timeout leaves time to stop a run that has had its own, so that it ends as a failure and not as cut short.
func (o RunPlaybook) Timeout() time.Duration { return o.Playbook.Timeout.Std() + time.Minute }
