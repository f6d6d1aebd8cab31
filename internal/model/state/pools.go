package state

import "time"

// Pools is what GKE's node pools have no place for. It is stored apart from the record, as another provider's marks are.
type Pools struct {
	// Cluster is GKE's ID for the cluster that they are of.
	Cluster string          `json:"cluster"`
	Notes   map[string]Pool `json:"notes,omitempty"`
}

// Pool is what we have noted of one node pool.
type Pool struct {
	Marks map[string]string `json:"marks,omitempty"`
	// ZoneSizes is what each zone had when the pool was marked.
	ZoneSizes map[string]int `json:"zoneSizes,omitempty"`
	// Held is set from before we switch its autoscaler off.
	Held *HeldAutoscaler `json:"held,omitempty"`
	// Scheduled is set from before we make a Cloud Scheduler job for it.
	Scheduled bool `json:"scheduled,omitempty"`
}

// HeldAutoscaler is an autoscaler that we keep off, and the limits that stand in for its own meanwhile.
type HeldAutoscaler struct {
	Original Autoscaling `json:"original"`
	Min      int         `json:"min"`
	Max      int         `json:"max"`
}

// Autoscaling is the settings of a pool's autoscaler. The limits are either for each zone or in total.
type Autoscaling struct {
	ZoneMin         int    `json:"zoneMin,omitempty"`
	ZoneMax         int    `json:"zoneMax,omitempty"`
	TotalMin        int    `json:"totalMin,omitempty"`
	TotalMax        int    `json:"totalMax,omitempty"`
	LocationPolicy  string `json:"locationPolicy,omitempty"`
	Autoprovisioned bool   `json:"autoprovisioned,omitempty"`
}

// WakeJob is the description of a Cloud Scheduler job: the resize that it is a part of.
type WakeJob struct {
	At      time.Time `json:"at"`
	Min     int       `json:"min"`
	Max     int       `json:"max"`
	Desired int       `json:"desired"`
}
