package controller

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// Object is the part that all share.
type Object struct {
	metav1.ObjectMeta `json:"metadata"`
}

// Deleting reports whether only finalizers keep it.
func (o *Object) Deleting() bool { return o.DeletionTimestamp != nil }

// OwnedBy reports whether that is one of its owners.
func (o *Object) OwnedBy(owner *Object) bool {
	return slices.ContainsFunc(o.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID })
}

// InstanceID is the ID of the machine that the object stands for. A name alone could come again.
func (o *Object) InstanceID(provider spec.Provider) string {
	const enough = 8
	return world.Qualify(provider, o.Name+"@"+string(o.UID[:min(enough, len(o.UID))]))
}

// List reads a collection. If the server has no such kind, the error is the one given.
func List[T any](ctx context.Context, api API, path string, unserved error) ([]*T, error) {
	var list struct{ Items []*T }
	err := api.Get(ctx, path, &list)
	if apierrors.IsNotFound(err) {
		return nil, unserved
	}
	return list.Items, err
}

// Patch edits the annotations and the spec of an object, in one write that is stale if anything else has changed it.
// The spec is a merge patch, and may be nil.
func Patch(ctx context.Context, api API, path string, o *Object, annotations op.MapEdit, spec any) error {
	type metadata struct {
		ResourceVersion string     `json:"resourceVersion,omitempty"`
		Annotations     op.MapEdit `json:"annotations,omitempty"`
	}
	patch, err := json.Marshal(struct {
		Metadata metadata `json:"metadata"`
		Spec     any      `json:"spec,omitempty"`
	}{metadata{o.ResourceVersion, annotations}, spec})
	if err != nil {
		return op.Reject(err)
	}
	return api.Patch(ctx, path, patch)
}

const markPrefix = "nodetide.dev/"

// Mark returns the edit that keeps a mark in an annotation, whose key can have only one slash.
func Mark(o op.MarkGroup) op.MapEdit {
	key := markPrefix + strings.ReplaceAll(strings.TrimPrefix(o.Key, markPrefix), "/", "_")
	if o.Value == "" {
		return op.MapEdit{key: nil}
	}
	return op.MapEdit{key: &o.Value}
}

// Marks returns what Mark has left on the object.
func (o *Object) Marks() map[string]string {
	marks := map[string]string{}
	for key, value := range o.Annotations {
		if strings.HasPrefix(key, markPrefix) {
			marks[strings.ReplaceAll(key, "_", "/")] = value
		}
	}
	return marks
}

// Receipt returns the edit that leaves a token's receipt in that annotation. With no token it is empty.
func Receipt(key, token string) op.MapEdit {
	if token == "" {
		return op.MapEdit{}
	}
	return op.MapEdit{key: new(string(state.Encode(state.Receipt{Token: state.Digest(token)})))}
}

// ShowReceipt adds to a group's facts what Receipt has left on the object.
func (o *Object) ShowReceipt(key string, facts *world.Group) {
	if receipt, err := state.Decode[state.Receipt]([]byte(o.Annotations[key])); err == nil && receipt.Token != "" {
		facts.Receipts, facts.Tags[state.ReceiptAnnotation] = append(facts.Receipts, receipt.Token), o.Annotations[key]
	}
}
