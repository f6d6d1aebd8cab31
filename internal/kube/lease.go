package kube

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/nodetide/nodetide/internal/model/state"
)

const leaseName = "nodetide"

// Holder returns who holds the Lease, which is zero when nobody does.
func (c *Client) Holder(ctx context.Context) (state.Holder, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lease, err := c.api.CoordinationV1().Leases(Namespace).Get(ctx, leaseName, metav1.GetOptions{})
	if gone(err) {
		return state.Holder{}, nil
	}
	if err != nil {
		return state.Holder{}, fmt.Errorf("reading Lease %s/%s: %w", Namespace, leaseName, err)
	}
	record := resourcelock.LeaseSpecToLeaderElectionRecord(&lease.Spec)
	if record.HolderIdentity == "" {
		return state.Holder{}, nil
	}
	return state.Holder{
		Identity: record.HolderIdentity,
		Renewed:  record.RenewTime.UTC(),
		Expires:  record.RenewTime.UTC().Add(time.Duration(record.LeaseDurationSeconds) * time.Second),
	}, nil
}

// HolderAlive watches the Lease until it is renewed or lapses, so that a writer which has only just died is not taken for a live one.
func (c *Client) HolderAlive(ctx context.Context) (bool, error) {
	first, err := c.Holder(ctx)
	for holder := first; err == nil && holder.Alive(time.Now()); holder, err = c.Holder(ctx) {
		if holder.Renewed.After(first.Renewed) {
			return true, nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(250 * time.Millisecond):
		}
	}
	return false, err
}

// DeleteLease removes the Lease, unless someone holds it.
func (c *Client) DeleteLease(ctx context.Context) error {
	leases := c.api.CoordinationV1().Leases(Namespace)
	lease, err := leases.Get(ctx, leaseName, metav1.GetOptions{})
	if err == nil {
		if holder := lease.Spec.HolderIdentity; holder != nil && *holder != "" {
			return fmt.Errorf("deleting Lease %s/%s: %s holds it", Namespace, leaseName, *holder)
		}
		err = leases.Delete(ctx, leaseName, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &lease.ResourceVersion}})
	}
	if ignoreGone(err) != nil {
		return fmt.Errorf("deleting Lease %s/%s: %w", Namespace, leaseName, err)
	}
	return nil
}
