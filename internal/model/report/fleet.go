package report

import "time"

// PromotionState is where a pinned value that follows something stands.
type PromotionState string

// The states. The last four are what `promote` makes of one that is due.
const (
	PromotionCurrent PromotionState = "current"
	PromotionWaiting PromotionState = "waiting"
	// PromotionUnknown means that a cluster or the cloud could not be read.
	PromotionUnknown PromotionState = "unknown"
	PromotionDue     PromotionState = "due"

	PromotionWritten  PromotionState = "written"
	PromotionProposed PromotionState = "proposed"
	PromotionDeclined PromotionState = "declined"
	PromotionFailed   PromotionState = "failed"
)

// Promotion is the next value of a group's image or, with no Group, of its cluster's version.
type Promotion struct {
	Cluster string         `json:"cluster"`
	Group   string         `json:"group,omitempty"`
	State   PromotionState `json:"state"`
	Detail  string         `json:"detail,omitempty"`
	// From is pinned now, and To is due. The names are those of images.
	From     string `json:"from"`
	To       string `json:"to,omitempty"`
	FromName string `json:"fromName,omitempty"`
	ToName   string `json:"toName,omitempty"`
	// Evidence says where To has run, or how old it is.
	Evidence []string `json:"evidence,omitempty"`
	File     string   `json:"file,omitempty"`
	// Request is the URL of its pull request, and Withdrawn that of one which this run closed.
	Request   string `json:"request,omitempty"`
	Withdrawn string `json:"withdrawn,omitempty"`
	// Stands means that nothing is known against a request that is open, although it waits.
	Stands bool `json:"-"`
}

// Subject names the value within its cluster.
func (p *Promotion) Subject() string {
	if p.Group == "" {
		return "Kubernetes"
	}
	return p.Group
}

// Title says what a promotion that is due does.
func (p *Promotion) Title() string {
	if p.Group == "" {
		return "Upgrade " + p.Cluster + " to Kubernetes " + p.To
	}
	return "Promote " + p.To + " to " + p.Cluster + "/" + p.Group
}

// Promotions is what `promote` prints.
type Promotions struct {
	Version    int         `json:"version"`
	Promotions []Promotion `json:"promotions"`
}

// Fleet is what `fleet` prints.
type Fleet struct {
	Version  int         `json:"version"`
	Clusters []FleetLine `json:"clusters"`
}

// FleetLine is one cluster. All but its name, path and promotions is empty if it cannot be reached.
type FleetLine struct {
	Name string `json:"name"`
	Path string `json:"path"`
	Verdict
	UpdatedAt  time.Time   `json:"updatedAt,omitzero"`
	Revision   Revision    `json:"revision,omitzero"`
	Kubernetes string      `json:"kubernetes,omitempty"`
	Groups     []Group     `json:"groups,omitempty"`
	Promotions []Promotion `json:"promotions,omitempty"`
}
