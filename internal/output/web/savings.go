package web

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

const (
	savingsAge = 10 * time.Minute
	// unknownSavingsAge is shorter, since what was missing may have been mended.
	unknownSavingsAge = time.Minute
)

// savings is the outcome of one pricing. It has neither list nor failure until the first has ended.
type savings struct {
	list    []report.Saving
	failure error
}

func (s savings) complete() bool {
	return s.failure == nil && !slices.ContainsFunc(s.list, func(one report.Saving) bool { return one.Monthly == nil })
}

// savingsKeeper prices in the background, since AWS may take many seconds.
type savingsKeeper struct {
	mu       sync.Mutex
	pricing  bool
	revision report.Revision
	expires  time.Time
	latest   savings
}

// get returns what is known for the revision, and has it renewed if it is old.
func (k *savingsKeeper) get(ctx context.Context, config *Config, revision report.Revision, source *spec.Source) savings {
	if source == nil || len(source.Turndowns) == 0 {
		return savings{}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.pricing && (k.revision != revision || !config.Now().Before(k.expires)) {
		k.pricing = true
		go k.renew(ctx, config, revision, source)
	}
	if k.revision != revision {
		return savings{}
	}
	return k.latest
}

func (k *savingsKeeper) renew(ctx context.Context, config *Config, revision report.Revision, source *spec.Source) {
	var found savings
	found.list, found.failure = config.Savings(ctx, source)
	age := unknownSavingsAge
	if found.complete() {
		age = savingsAge
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pricing, k.revision, k.latest, k.expires = false, revision, found, config.Now().Add(age)
}

type savingView struct {
	report.Saving
	// Amount is empty if it is unknown.
	Amount string
	// Share is the percentage of the time that is slept.
	Share float64
}

func savingViews(list []report.Saving) (views []savingView) {
	const hoursInMonth = 730
	for _, saving := range list {
		view := savingView{Saving: saving, Share: 100 * saving.HoursAsleep / hoursInMonth}
		if saving.Monthly != nil {
			view.Amount = dollars(*saving.Monthly)
		}
		views = append(views, view)
	}
	return views
}

// dollars leaves out the cents of a large amount, which an estimate cannot vouch for.
func dollars(amount float64) string {
	if amount < 100 {
		return fmt.Sprintf("$%.2f", amount)
	}
	digits := fmt.Sprintf("%.0f", amount)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return "$" + digits
}
