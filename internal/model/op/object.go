package op

import (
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
