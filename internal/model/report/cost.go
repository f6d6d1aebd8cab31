package report

// Cost is what a plan does to the bill for machines. Amounts are for a month of 730 hours.
type Cost struct {
	Currency string `json:"currency"`
	// Change is the sum over Groups. It is nil if that of any group is unknown.
	Change *float64 `json:"change"`
	// Groups holds those whose machines change in number, type or way of purchase.
	Groups  []GroupCost `json:"groups,omitempty"`
	Savings []Saving    `json:"savings,omitempty"`
	// NotCounted names what no amount includes.
	NotCounted string `json:"notCounted"`
}

// GroupCost is what a group costs while awake, before and after.
type GroupCost struct {
	Group  string `json:"group"`
	Before Bill   `json:"before"`
	After  Bill   `json:"after"`
	// Change is nil if either bill is unknown.
	Change *float64 `json:"change"`
}

// Bill is some machines and their price.
type Bill struct {
	// Machines describes them, as in "3 m5.large".
	Machines string `json:"machines"`
	// Monthly is nil if it is unknown, and Unknown then says why.
	Monthly *float64 `json:"monthly"`
	Unknown string   `json:"unknown,omitempty"`
}

// Saving is what a Turndown saves by its schedule.
type Saving struct {
	Turndown string `json:"turndown"`
	// HoursAsleep is for an average month.
	HoursAsleep float64 `json:"hoursAsleep"`
	// Bill is for the machines that it stops, over those hours.
	Bill
}
