package report

import (
	"cmp"
	"time"
)

// Release is what every node of a group runs, and how long that has been in service.
type Release struct {
	// Image and ImageName are the cloud's, and empty where there is none.
	Image     string `json:"image,omitempty"`
	ImageName string `json:"imageName,omitempty"`
	// Kubernetes is the version of the kubelets.
	Kubernetes string `json:"kubernetes"`
	// Paused says why the time does not count just now, and Failing that what has counted so far is void.
	Paused  string `json:"paused,omitempty"`
	Failing bool   `json:"failing,omitempty"`
	// First is when it came into service and Since when its time last began to count. Seconds is what had counted before that.
	// Only a writer's status has these.
	First   time.Time `json:"first,omitzero"`
	Since   time.Time `json:"since,omitzero"`
	Seconds int64     `json:"seconds,omitempty"`
}

// InService is how long it has run healthy and awake.
func (r *Release) InService(now time.Time) time.Duration {
	total := time.Duration(r.Seconds) * time.Second
	if !r.Since.IsZero() {
		total += max(0, now.Sub(r.Since))
	}
	return total
}

// Continue takes over the time of the group's earlier release, if that is the same. It may be nil.
func (r *Release) Continue(earlier *Release, now time.Time) {
	if earlier != nil && earlier.Image == r.Image && earlier.Kubernetes == r.Kubernetes && !r.Failing {
		r.First, r.Since, r.Seconds = earlier.First, earlier.Since, earlier.Seconds
	}
	switch {
	case r.Paused != "":
		r.Since, r.Seconds = time.Time{}, int64(r.InService(now)/time.Second)
	case r.Since.IsZero():
		r.First, r.Since = cmp.Or(r.First, now), now
	}
}
