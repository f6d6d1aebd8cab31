package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/printable"
)

// Announce records a Kubernetes Event. It writes at once rather than through a queue, so that a
// one-shot run loses none on exit and a deposed leader sends none late.
func (c *Client) Announce(ctx context.Context, e op.Event) error {
	about := corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: Namespace, Name: recordName}
	namespace := Namespace
	if e.Node != "" {
		about = corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: e.Node, UID: types.UID(e.NodeUID)}
		namespace = metav1.NamespaceDefault
	}
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:          metav1.ObjectMeta{GenerateName: about.Name + ".", Namespace: namespace},
		InvolvedObject:      about,
		Reason:              e.Reason,
		Message:             printable.Line(e.Message),
		Type:                corev1.EventTypeNormal,
		Source:              corev1.EventSource{Component: fieldManager},
		ReportingController: fieldManager,
		FirstTimestamp:      now,
		LastTimestamp:       now,
		Count:               1,
	}
	if e.Warning {
		event.Type = corev1.EventTypeWarning
	}
	if _, err := c.api.CoreV1().Events(namespace).Create(ctx, event, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("recording event %s: %w", e.Reason, err)
	}
	return nil
}
