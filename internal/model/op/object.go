package op

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
)

// CreateObject creates a custom resource under the name in Ref. It is done if that exists.
type CreateObject struct {
	Ref  state.ObjectRef
	JSON []byte
}

func (CreateObject) OnCluster()       {}
func (o CreateObject) Target() string { return ObjectTarget(o.Ref) }
func (o CreateObject) String() string { return "create " + o.Ref.String() }

// DeleteObject deletes a custom resource that we created. It is done if there is none.
type DeleteObject struct{ Ref state.ObjectRef }

func (DeleteObject) OnCluster()       {}
func (o DeleteObject) Target() string { return ObjectTarget(o.Ref) }
func (o DeleteObject) String() string { return "delete " + o.Ref.String() }

// ObjectTarget is the target of the ops on a custom resource.
func ObjectTarget(ref state.ObjectRef) string { return "object/" + ref.String() }

// StartJob creates a Job from the template of a CronJob in its namespace. It is done if the Job exists.
type StartJob struct {
	Ref     state.ObjectRef
	CronJob string
	Timeout time.Duration
}

func (StartJob) OnCluster()       {}
func (o StartJob) Target() string { return ObjectTarget(o.Ref) }
func (o StartJob) String() string { return "start " + o.Ref.String() + " from CronJob " + o.CronJob }
