package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/source/forge"
)

// Forge keeps the pull requests of one repository.
type Forge interface {
	PullsFrom(ctx context.Context, branch string) ([]forge.Pull, error)
	// SavePull opens one that has no number.
	SavePull(context.Context, forge.Pull) (forge.Pull, error)
}

// Requests proposes promotions.
type Requests struct {
	Forge Forge
	// Base is the branch that they are merged into.
	Base string
	// Commit makes a commit on the revision that was read, and writes nothing. The same edit gives the same commit.
	Commit func(edit Edit, message string) (id string, push func(ctx context.Context, branch string) error, err error)
	// Describe draws a request's text.
	Describe func(*report.Promotion) string
}

// marker is the first line of a request, by which later runs know it.
type marker struct {
	from, to, commit string
	withdrawn        bool
}

var markerLine = regexp.MustCompile(`^<!-- nodetide promote v1 from=(\S+) to=(\S+) commit=([0-9a-f]+)( withdrawn)? -->`)

func (m marker) String() string {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "--", "-%2D") }
	return fmt.Sprintf("<!-- nodetide promote v1 from=%s to=%s commit=%s%s -->", escape(m.from), escape(m.to), m.commit, map[bool]string{true: " withdrawn"}[m.withdrawn])
}

// markerOf is zero for a request that is not ours.
func markerOf(pull forge.Pull) (m marker) {
	if match := markerLine.FindStringSubmatch(pull.Body); match != nil {
		m.from, _ = url.QueryUnescape(match[1]) // What cannot be read matches no value.
		m.to, _ = url.QueryUnescape(match[2])
		m.commit, m.withdrawn = match[3], match[4] != ""
	}
	return m
}

// branchOf cannot give a version the branch of a group, whose name has no underscore.
func branchOf(p *report.Promotion) string {
	return "nodetide/" + p.Cluster + "/" + cmp.Or(p.Group, "kubernetes_version")
}

// Keep opens, renews or withdraws the one request of a promotion, and notes in it what was done.
func (r *Requests) Keep(ctx context.Context, f *Fleet, p *report.Promotion) error {
	pulls, err := r.Forge.PullsFrom(ctx, branchOf(p))
	if err != nil {
		return err
	}
	open := forge.Pull{Head: branchOf(p), Base: r.Base, Open: true}
	if at := slices.IndexFunc(pulls, func(pull forge.Pull) bool { return pull.Open }); at >= 0 {
		open = pulls[at]
	}
	if p.State == report.PromotionDue && markerOf(open).to != p.To {
		decline(p, pulls)
	}
	switch {
	case p.State == report.PromotionDue:
		return r.propose(ctx, f, p, open)
	case p.Stands || markerOf(open).to == "":
		p.Request = cmp.Or(p.Request, open.URL)
		return nil
	}
	return r.withdraw(ctx, p, open)
}

// decline heeds a request that someone closed, and one that was merged and then reverted.
func decline(p *report.Promotion, pulls []forge.Pull) {
	for _, pull := range pulls {
		switch m := markerOf(pull); {
		case pull.Open || m.to != p.To || m.withdrawn:
		case !pull.Merged:
			p.State, p.Request, p.Detail = report.PromotionDeclined, pull.URL, "its request was closed; reopen that, or pin it by hand"
		case m.from == p.From:
			p.State, p.Request, p.Detail = report.PromotionDeclined, pull.URL, "its request was merged, and the change has been reverted; pin it by hand"
		}
	}
}

func (r *Requests) propose(ctx context.Context, f *Fleet, p *report.Promotion, pull forge.Pull) error {
	edit, err := f.Edit(p)
	if err != nil {
		return err
	}
	commit, push, err := r.Commit(edit, strings.TrimSpace(p.Title()+"\n\n"+p.ToName)+"\n")
	if err != nil {
		return err
	}
	was, now := markerOf(pull), marker{from: p.From, to: p.To, commit: commit}
	p.State, p.File, p.Request = report.PromotionProposed, edit.File, pull.URL
	switch {
	case pull.Number == 0 || pull.Commit == commit && was != now:
	case was == now:
		return nil
	case pull.Commit != was.commit && was.to == p.To:
		p.Detail = "someone has added to its branch, so it is left as it is"
		return nil
	case was.to == "":
		return errors.New("the open request from its branch is not nodetide's; merge or close that")
	case pull.Commit != was.commit:
		// Closed, the request keeps their commits.
		if err := r.withdraw(ctx, &report.Promotion{Detail: p.To + " is due in its place"}, pull); err != nil {
			return err
		}
		p.Withdrawn, pull = pull.URL, forge.Pull{Head: pull.Head, Base: r.Base, Open: true}
	}
	if err := push(ctx, pull.Head); err != nil {
		return err
	}
	pull.Title, pull.Body = p.Title(), now.String()+"\n"+r.Describe(p)
	pull, err = r.Forge.SavePull(ctx, pull)
	p.Request = pull.URL
	return err
}

// withdraw marks the request as it closes it, so that it declines nothing.
func (r *Requests) withdraw(ctx context.Context, p *report.Promotion, pull forge.Pull) error {
	m := markerOf(pull)
	m.withdrawn = true
	_, text, _ := strings.Cut(pull.Body, "\n")
	pull.Open, pull.Body = false, m.String()+"\n"+r.Describe(&report.Promotion{Detail: cmp.Or(p.Detail, p.From+" is current")})+"\n"+text
	_, err := r.Forge.SavePull(ctx, pull)
	if err == nil {
		p.Withdrawn = pull.URL
	}
	return err
}
