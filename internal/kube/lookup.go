package kube

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Node returns the one of that name, which is zero if there is none.
func (c *Client) Node(ctx context.Context, name string) (*world.Node, error) {
	node, err := c.api.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	switch {
	case gone(err):
		return &world.Node{}, nil
	case err != nil:
		return nil, fmt.Errorf("reading node %s: %w", name, err)
	}
	return trimNode(node), nil
}

// Outstanding returns the requests whose nodes still exist.
func (c *Client) Outstanding(ctx context.Context, requests []state.RetireRequest) ([]state.RetireRequest, error) {
	var outstanding []state.RetireRequest
	for _, request := range requests {
		node, err := c.Node(ctx, request.Node)
		if err != nil {
			return nil, err
		}
		if node.UID == request.NodeUID {
			outstanding = append(outstanding, request)
		}
	}
	return outstanding, nil
}

// Stored lists the objects that nodetide keeps in the cluster now.
func (c *Client) Stored(ctx context.Context) (objects []report.Object, failures error) {
	note := func(kind, name string, err error) {
		if err == nil {
			objects = append(objects, report.Object{Kind: kind, Name: Namespace + "/" + name})
		}
		failures = errors.Join(failures, ignoreGone(err))
	}
	for _, name := range storedConfigMaps {
		_, err := c.api.CoreV1().ConfigMaps(Namespace).Get(ctx, name, metav1.GetOptions{})
		note("ConfigMap", name, err)
	}
	for _, name := range storedSecrets {
		_, err := c.api.CoreV1().Secrets(Namespace).Get(ctx, name, metav1.GetOptions{})
		note("Secret", name, err)
	}
	_, err := c.api.CoordinationV1().Leases(Namespace).Get(ctx, leaseName, metav1.GetOptions{})
	note("Lease", leaseName, err)
	return objects, failures
}
