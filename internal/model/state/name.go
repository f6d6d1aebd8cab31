package state

import "time"

// Name is a DNS name in our inventory. It is stored before its record is written.
type Name struct {
	Zone string `json:"zone"`
	Name string `json:"name"`
	// Balancer is the key of the one that it leads to.
	Balancer string `json:"balancer"`
	// Written holds digests of the records that we have set out to write, and Synced that of the last seen to have spread.
	Written []string `json:"written,omitempty"`
	Synced  string   `json:"synced,omitempty"`
	// Passing is set while clients may still be led to the balancer that had it before.
	Passing *Passing `json:"passing,omitempty"`
	// Deleting outlasts the inventory's entry of a balancer that is deleted.
	Deleting bool `json:"deleting,omitempty"`
	// DeletingSince is when the deletion of its record began.
	DeletingSince time.Time `json:"doomed,omitzero"`
	Waiting       Waiting   `json:"waiting,omitzero"`
}

// Passing is a name's way from one balancer to another.
type Passing struct {
	From string `json:"from"`
	// TTL is the old record's in seconds, and Until when that runs out, once the new one has spread.
	TTL   int       `json:"ttl"`
	Until time.Time `json:"until,omitzero"`
}

// Key is the entry's place in the inventory.
func (n Name) Key() string { return n.Zone + "/" + n.Name }

// CloudBalancer is what is kept for a cloud's load balancer besides its name.
type CloudBalancer struct {
	// Tags are the keys that we have set from the manifest.
	Tags []string `json:"tags,omitempty"`
	// Waits is keyed by the topic of the change that waits.
	Waits map[string]Waiting `json:"waits,omitempty"`
	// DeletingSince is when its deletion began.
	DeletingSince time.Time `json:"doomed,omitzero"`
}
