package git

import (
	"errors"
	"fmt"
)

// What a repository that could be read may lack.
var (
	ErrNoRef  = errors.New("no such branch, tag or commit")
	ErrNoPath = errors.New("no such folder or file")
)

// absence is one of those errors in other words.
type absence struct {
	kind    error
	message string
}

func absent(kind error, format string, args ...any) error {
	return absence{kind, fmt.Sprintf(format, args...)}
}

func (a absence) Error() string { return a.message }
func (a absence) Unwrap() error { return a.kind }
