package kube

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodetide/nodetide/internal/model/op"
)

// classify says what an API error means for the write that met it.
func classify(err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsConflict(err), apierrors.IsNotFound(err), apierrors.IsAlreadyExists(err):
		return op.Stale("%w", err)
	case apierrors.IsTooManyRequests(err):
		return op.Defer(err)
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err), apierrors.IsInvalid(err),
		apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err):
		return op.Reject(err)
	}
	return err
}

// gone reports that the object which a request named does not exist.
func gone(err error) bool { return apierrors.IsNotFound(err) }

func ignoreGone(err error) error {
	if gone(err) {
		return nil
	}
	return err
}

func forbidden(err error) bool { return apierrors.IsForbidden(err) }
