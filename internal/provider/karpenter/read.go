// Package karpenter is the adapter for Karpenter's NodePools.
package karpenter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/controller"
)

var errNotInstalled = errors.New("the cluster does not serve karpenter.sh/v1; install Karpenter 1.0 or later")

type driver struct {
	api controller.API
	now func() time.Time
}

// New returns the adapter for a cluster's own Karpenter.
func New(api controller.API, now func() time.Time) *controller.Adapter {
	return controller.New(driver{api, now}, now)
}

func (d driver) Read(ctx context.Context, query world.CloudQuery) ([]controller.Group, error) {
	groups, err := d.read(ctx, func(pool string) bool {
		return slices.ContainsFunc(query.Groups, func(ref world.GroupRef) bool {
			_, name := world.ControllerOf(ref.Name)
			return name == pool || name == world.EveryGroup
		})
	})
	if err != nil {
		return nil, fmt.Errorf("reading Karpenter's NodePools: %w", err)
	}
	return groups, nil
}

func (d driver) read(ctx context.Context, wanted func(pool string) bool) (groups []controller.Group, err error) {
	pools, err := controller.List[nodePool](ctx, d.api, nodePoolsPath, errNotInstalled)
	if err != nil {
		return nil, err
	}
	claims, err := controller.List[nodeClaim](ctx, d.api, nodeClaimsPath, errNotInstalled)
	if err != nil {
		return nil, err
	}
	for _, pool := range pools {
		if !wanted(pool.Name) {
			continue
		}
		g := &group{driver: d, pool: pool, claims: slices.DeleteFunc(slices.Clone(claims), func(c *nodeClaim) bool { return c.Labels[poolLabel] != pool.Name })}
		if err := json.Unmarshal(pool.Spec.Template.Spec, &g.template); err != nil {
			return nil, fmt.Errorf("decoding the template of %s: %w", pool.Name, err)
		}
		if text, held := pool.Annotations[state.HoldAnnotation]; held {
			hold, err := state.Decode[state.Hold]([]byte(text))
			if err != nil {
				return nil, fmt.Errorf("decoding annotation %s of %s: %w", state.HoldAnnotation, pool.Name, err)
			}
			g.hold = &hold
		}
		g.class, g.classErr = d.readClass(ctx, g.template.NodeClassRef)
		groups = append(groups, g)
	}
	return groups, nil
}

func (d driver) readClass(ctx context.Context, ref classRef) (class nodeClass, err error) {
	var served metav1.APIGroup
	err = d.api.Get(ctx, "/apis/"+ref.Group, &served)
	if err == nil {
		// Every cloud's kind ends in NodeClass.
		err = d.api.Get(ctx, "/apis/"+served.PreferredVersion.GroupVersion+"/"+strings.ToLower(ref.Kind)+"es/"+ref.Name, &class)
	}
	if err != nil {
		return class, fmt.Errorf("reading %s %s: %w", ref.Kind, ref.Name, err)
	}
	return class, nil
}
