package state

import (
	"fmt"
	"time"
)

const (
	// OriginalAnnotation holds the Original of a workload or a NodePool for as long as a night has changed it.
	OriginalAnnotation = "nodetide.dev/original"
	// NightTag is on the group of a Turndown's host, and holds "v1:" and its NodeGroup's name.
	NightTag = "nodetide.dev/host"
)

// Original is what a night has changed in an object. It is kept on the object itself, in the
// same write as the change, so that the morning comes even if the record is lost.
type Original struct {
	Turndown string `json:"turndown"`
	Replicas int    `json:"replicas,omitempty"`
	Ready    int    `json:"ready,omitempty"`
	// Tolerates means that the control plane's toleration is ours.
	Tolerates bool `json:"tolerates,omitempty"`
	// Limits are a NodePool's, as JSON.
	Limits string `json:"limits,omitempty"`
}

// OriginalOf returns the Original among an object's annotations, or nil if none can be read.
func OriginalOf(annotations map[string]string) *Original {
	text, present := annotations[OriginalAnnotation]
	if !present {
		return nil
	}
	original, err := Decode[Original]([]byte(text))
	if err != nil || original.Replicas < 0 {
		return nil
	}
	return &original
}

// OriginalSizeTag is the key of the tag that holds an OriginalSize on a group of the cluster with that UID.
func OriginalSizeTag(uid string) string { return "nodetide.dev/original/" + uid }

// OriginalSize is Original for a group.
type OriginalSize struct {
	Min, Max, Desired  int
	Strategy, Turndown string
	// Until is that of the Sleep.
	Until time.Time
}

// Tags allow few characters besides these.
const sizeFormat = "v1 %d/%d/%d %s %s %d"

// String returns the value of the tag.
func (o OriginalSize) String() string {
	return fmt.Sprintf(sizeFormat, o.Min, o.Max, o.Desired, o.Strategy, o.Turndown, max(0, o.Until.Unix()))
}

// ParseOriginalSize reads the value of the tag.
func ParseOriginalSize(text string) (o OriginalSize, ok bool) {
	var until int64
	_, err := fmt.Sscanf(text, sizeFormat, &o.Min, &o.Max, &o.Desired, &o.Strategy, &o.Turndown, &until)
	if until > 0 {
		o.Until = time.Unix(until, 0).UTC()
	}
	return o, err == nil && 0 <= o.Min && o.Min <= o.Desired && o.Desired <= o.Max
}
