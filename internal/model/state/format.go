// Package state defines what nodetide stores in a cluster. Every format carries a version, and
// one from a newer release is refused rather than half understood.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

// formatVersion is the version in which a value is written. Raise it when an older release would lose
// or misread something, and give Decode a migration. Raise the record's too with any format kept in
// the cloud or on machines, so that an older release stops before it meets one.
func formatVersion[T Stored]() int {
	if _, record := any(new(T)).(*Record); record {
		// Version 2 only adds fields, so version 1 needs no migration.
		return 2
	}
	return 1
}

// ErrNewer marks stored data that only a later release understands.
var ErrNewer = errors.New("it was written by a newer release of nodetide; upgrade this one")

// FirstNewer returns the first of the errors that is ErrNewer, or nil.
func FirstNewer(errs ...error) error {
	for _, err := range errs {
		if errors.Is(err, ErrNewer) {
			return err
		}
	}
	return nil
}

// ErrDamaged marks stored data that no release could read.
var ErrDamaged = errors.New("it is damaged")

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Stored lists the types that are kept in a cluster.
type Stored interface {
	Record | Overrides | Marks | Release | Original | Removal | Hold | Receipt | Pools | WakeJob | Source | Status | History
}

// Encode returns the stored form of a value. Equal values give equal bytes.
func Encode[T Stored](value T) []byte {
	encoded, err := json.Marshal(envelope[T]{Version: formatVersion[T](), Data: value})
	if err != nil {
		panic(fmt.Sprintf("stored types hold only plain data: %v", err))
	}
	return encoded
}

// Decode reads what Encode wrote, in this release or an earlier one.
func Decode[T Stored](encoded []byte) (T, error) {
	var value T
	var outer envelope[json.RawMessage]
	if err := json.Unmarshal(encoded, &outer); err != nil {
		return value, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	switch {
	case outer.Version > formatVersion[T]():
		return value, fmt.Errorf("format %d: %w", outer.Version, ErrNewer)
	case outer.Version < 1:
		return value, fmt.Errorf("%w: it has no format version", ErrDamaged)
	}
	var decoded T
	if err := json.Unmarshal(outer.Data, &decoded); err != nil {
		return value, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if hasNullEntry(reflect.ValueOf(decoded)) {
		return value, fmt.Errorf("%w: it has null in the place of an entry", ErrDamaged)
	}
	return decoded, nil
}

// hasNullEntry finds a nil pointer in a map or a list, which no release writes and no reader expects.
func hasNullEntry(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return !v.IsNil() && hasNullEntry(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanInterface() && hasNullEntry(field) {
				return true
			}
		}
	case reflect.Map, reflect.Slice:
		for _, entry := range v.Seq2() {
			if (entry.Kind() == reflect.Pointer && entry.IsNil()) || hasNullEntry(entry) {
				return true
			}
		}
	}
	return false
}
