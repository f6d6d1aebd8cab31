package world

import "time"

// Image is a machine image that can be launched.
type Image struct {
	ID, Name, Owner, Architecture string
	Created                       time.Time
}
