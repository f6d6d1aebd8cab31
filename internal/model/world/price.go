package world

// Offer is one way of buying a machine.
type Offer struct {
	Type string
	Spot bool
}

// Price is what an offer costs in US dollars, or with a Problem why that is unknown.
type Price struct {
	Hourly  float64
	Problem string
}

// Prices holds those that were asked for.
type Prices map[Offer]Price
