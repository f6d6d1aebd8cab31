package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/nodetide/nodetide/internal/model/state"
)

// asideSuffix ends the name of the ConfigMap that keeps a damaged one for whoever wants to look.
const asideSuffix = "-damaged"

// PutRecordAside copies the stored record, which is about to be written over.
func (c *Client) PutRecordAside(ctx context.Context) error { return c.putAside(ctx, recordName) }

func (c *Client) putAside(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	maps := c.api.CoreV1().ConfigMaps(Namespace)
	aside, err := maps.Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		aside.ObjectMeta = ownMeta(name+asideSuffix, "")
		_, err = maps.Update(ctx, aside, metav1.UpdateOptions{FieldManager: fieldManager})
		if gone(err) {
			_, err = maps.Create(ctx, aside, metav1.CreateOptions{FieldManager: fieldManager})
		}
	}
	if err != nil {
		return fmt.Errorf("copying ConfigMap %s/%s aside: %w", Namespace, name, err)
	}
	return nil
}

// KeepOverrides sees that there are overrides that can be read, since those who intervene may only update them.
func (c *Cluster) KeepOverrides(ctx context.Context) error {
	if read := c.overrides.Load(); read.exists && !errors.Is(read.err, state.ErrDamaged) {
		return nil
	}
	return c.editOverrides(ctx, func(*state.Overrides) {})
}

// loadOverrides also reports whether they are stored as they are returned.
func (c *Client) loadOverrides(ctx context.Context) (overrides state.Overrides, version string, sound bool, err error) {
	overrides, version, err = load[state.Overrides](ctx, c, overridesName)
	if errors.Is(err, state.ErrDamaged) {
		return state.InPlaceOfDamaged(time.Now()), version, false, nil
	}
	return overrides, version, version != "", err
}

func (c *Client) editOverrides(ctx context.Context, change func(*state.Overrides)) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		overrides, version, sound, err := c.loadOverrides(ctx)
		if err != nil {
			return err
		}
		before := state.Encode(overrides)
		change(&overrides)
		if sound && bytes.Equal(before, state.Encode(overrides)) {
			return nil
		}
		if !sound && version != "" {
			c.log.Warn("the stored interventions are damaged, and a pause takes their place", "copy", overridesName+asideSuffix, "error", c.putAside(ctx, overridesName))
		}
		_, err = save(ctx, c, overridesName, version, overrides)
		if version == "" && apierrors.IsForbidden(err) {
			return fmt.Errorf("%w; the daemon makes it when it first runs", err)
		}
		return err
	})
}
