package op

import (
	"errors"
	"fmt"
)

// Failure says what is known of an op that was not done.
type Failure int

const (
	// Unknown means that the write may have happened: look again before repeating it.
	// It is the class of every error that is not marked otherwise.
	Unknown Failure = iota
	// Outdated means that nothing was written, because a precondition no longer holds. Plan again.
	Outdated
	// Deferred means that nothing was written, and that the same op may pass shortly, as after throttling.
	Deferred
	// Rejected means that nothing was written, and that this will not change by itself, as with a missing permission.
	Rejected
)

type classified struct {
	error
	class Failure
}

func (c classified) Unwrap() error { return c.error }

// Stale returns an Outdated error.
func Stale(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), Outdated}
}

// Defer marks err as Deferred.
func Defer(err error) error { return classified{err, Deferred} }

// Reject marks err as Rejected.
func Reject(err error) error { return classified{err, Rejected} }

// Classify returns the class of an op's error.
func Classify(err error) Failure {
	if c, ok := errors.AsType[classified](err); ok {
		return c.class
	}
	return Unknown
}
