package kube

import (
	"context"
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/internal/model/state"
)

func (b bench) giveLease(holder string) {
	patch := fmt.Appendf(nil, `{"spec": {"holderIdentity": %q}}`, holder)
	_, err := b.box.Client.CoordinationV1().Leases(Namespace).Patch(b.Context(), leaseName, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(b, err)
}

func (b bench) leaseHolder() string {
	holder, err := b.cluster.Holder(b.Context())
	require.NoError(b, err)
	return holder.Identity
}

func (b bench) givesUpTheLease() {
	// The term is so long that no later renewal shows the successor.
	require.NoError(b, b.cluster.Lead(b.Context(), "test", time.Hour, func(context.Context, func() bool) error {
		b.until("the renewal that follows the election", func() bool {
			lease, err := b.box.Client.CoordinationV1().Leases(Namespace).Get(b.Context(), leaseName, metav1.GetOptions{})
			return err == nil && lease.Spec.RenewTime.After(lease.Spec.AcquireTime.Time)
		})
		b.giveLease("successor")
		return nil
	}))
	assert.Equal(b, "successor", b.leaseHolder(), "a successor's Lease is not released")

	b.giveLease("")
	err := b.cluster.Lead(b.Context(), "test", 8*time.Second, func(ctx context.Context, holding func() bool) error {
		b.giveLease("")
		b.until("the term to end, since another writer may have come and gone", func() bool { return ctx.Err() != nil })
		assert.False(b, holding())
		return ctx.Err()
	})
	assert.ErrorIs(b, err, state.ErrDeposed)
}
