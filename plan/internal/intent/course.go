package intent

import "github.com/nodetide/nodetide/internal/model/report"

// Course is what the fleet means to do with one cloud group, in this pass and those to come.
type Course struct {
	// Going holds the one wish that counts for each machine.
	Going []Going
	// Size is how many machines the group will have afterwards.
	Size int
	// Pace is how many may be replaced at a time, and Budget how many may be out.
	Pace, Budget int
}

// Going is a retirement, and where it stands.
type Going struct {
	Retire
	Outcome report.Outcome
}
