// Package world holds what is observed of a cluster and its cloud. A World is never changed once built.
package world

import (
	"maps"
	"reflect"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

// World is everything that one planning pass may know.
type World struct {
	Cluster Cluster
	Cloud   Cloud
	// Hosts holds the machines that earlier passes asked about, by HostRef.Key.
	Hosts map[string]*Host
	// Gates holds what this process has read from Prometheus, by GateKey and oldest first.
	Gates map[string][]report.GateReading
	// Playbooks holds the results of our runs, by the key of their op.
	Playbooks map[string]PlaybookResult
	// KeptOutput is the ID of the last op.KeepOutput that this writer has done. It is nil for a reader.
	KeptOutput *string
	// Record is what the writer stored in earlier passes.
	Record state.Record
	// Overrides is what people asked for outside Git.
	Overrides state.Overrides
	// Self is where this process runs. It is zero outside the cluster.
	Self     Self
	Operator Operator
	// Unsettled holds the targets of our writes that are in flight, or whose outcome is still in doubt.
	Unsettled map[string]bool
	// Rejected holds the targets whose last write was refused for good.
	Rejected map[string]bool
	// Resizes are our changes to desired sizes, and Terminations may have lowered those too.
	Resizes, Terminations GroupWrites
	// WaitingSince holds when each wait began that the last pass was in, of those that the record does not date.
	WaitingSince map[string]time.Time
}

// Same reports whether two worlds show the same. Unless timely, it does not matter when the cloud and the machines were read.
// Facts that hold a function are the same only if they are shared, so it may wrongly say no.
func (w *World) Same(other *World, timely bool) bool {
	a, b := *w, *other
	if !timely {
		a.Cloud.ReadAt, a.Hosts, b.Hosts = b.Cloud.ReadAt, nil, nil
		if !maps.EqualFunc(w.Hosts, other.Hosts, sameHost) {
			return false
		}
	}
	return reflect.DeepEqual(&a, &b)
}

func sameHost(a, b *Host) bool {
	if a == b {
		return true
	}
	again := *a
	again.ReadAt, again.Maintenance.Uptime = b.ReadAt, b.Maintenance.Uptime
	return reflect.DeepEqual(&again, b)
}

// GroupWrites is what the writer knows of its own writes of one kind to groups.
type GroupWrites struct {
	// Since is when it became the writer. It is zero for a reader.
	Since time.Time
	// Last holds, by group, when one last ended that was done or may have been.
	Last map[string]time.Time
}

// NoneSince reports whether it is certain that nodetide has made no such write to the group since then.
func (w GroupWrites) NoneSince(group string, t time.Time) bool {
	return !w.Since.IsZero() && !w.Since.After(t) && w.Last[group].Before(t)
}

// Self locates nodetide's own pod.
type Self struct {
	Node string
	Pod  PodRef
}

// Read tells whether a part of the world was observed. The zero value is unknown, so that a
// part which nobody filled in is never mistaken for an empty one.
type Read struct {
	presence presence
	// Problem is why the part is unknown.
	Problem string
}

type presence int

const (
	unknown presence = iota
	known
	absent
)

// Observed is the Read of a part that was seen whole.
func Observed() Read { return Read{presence: known} }

// NotThere is the Read of a part that does not exist, such as the cloud of a cluster that has none.
func NotThere() Read { return Read{presence: absent} }

// Failed is the Read of a part that could not be seen, or only partly.
func Failed(err error) Read { return Read{Problem: err.Error()} }

// AllOf returns the first of the reads that is not known, if one is not.
func AllOf(reads ...Read) Read {
	for _, read := range reads {
		if !read.Known() {
			return read
		}
	}
	return Observed()
}

// Known reports whether the part was seen whole.
func (r Read) Known() bool { return r.presence == known }

// Unknown reports whether the part may exist but was not seen. With no Problem, it has not been read yet.
func (r Read) Unknown() bool { return r.presence == unknown }
