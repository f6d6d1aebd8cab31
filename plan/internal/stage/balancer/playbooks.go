package balancer

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// playbookRest, times the failures so far, is the time before a failed playbook is tried again.
const playbookRest = 3 * time.Second

// playbook is one of a balancer's, in this pass.
type playbook struct {
	spec.Playbook
	*state.PlaybookRuns
	lb *traffic.Balancer
	// key tells it from the balancer's others, however they are ordered.
	key string
	// bundle is nil for a source that was read from the cluster's copy.
	bundle *spec.Bundle
	// occasion identifies the change that it is to have followed.
	occasion string
}

func (p *playbook) fullKey() string { return p.lb.Key() + "/" + p.key }

// playbooks plans the runs of all of them.
type playbooks struct{ *traffic.Set }

// run runs those that are due, one at a time for each balancer.
func (b playbooks) run() {
	for _, lb := range b.Balancers {
		if lb.Spec == nil || b.World.Operator.Dismantle {
			continue
		}
		var ahead *intent.Change
		for _, p := range b.playbooksOf(lb) {
			if b.playbookDue(p) {
				change := b.advancePlaybook(p, ahead)
				b.Wants.Add(change)
				ahead = cmp.Or(ahead, &change)
			}
		}
	}
}

// playbooksOf brings a balancer's record of runs up to date.
func (b playbooks) playbooksOf(lb *traffic.Balancer) (all []*playbook) {
	stored := lb.Playbooks
	lb.Playbooks = map[string]*state.PlaybookRuns{}
	for _, declared := range lb.Spec.Playbooks {
		name := string(declared.After) + "/" + declared.Path
		p := &playbook{Playbook: declared, lb: lb, key: name, bundle: b.Source.Bundles[declared.Path]}
		for n := 2; lb.Playbooks[p.key] != nil; n++ {
			p.key = name + "#" + strconv.Itoa(n)
		}
		p.PlaybookRuns = cmp.Or(stored[p.key], &state.PlaybookRuns{})
		p.occasion = b.occasionOf(p)
		if stored[p.key] == nil && p.After == spec.AfterEndpointMove {
			// It follows only the moves that are yet to end.
			p.Done = p.occasion
		}
		b.noteResult(p)
		lb.Playbooks[p.key], all = p.PlaybookRuns, append(all, p)
	}
	return all
}

// occasionOf is empty while there is nothing to follow. Targets are no part of it, or every new node would cause a run.
func (b playbooks) occasionOf(p *playbook) string {
	if p.After == spec.AfterEndpointMove {
		if endpoint := b.Record.Endpoint; endpoint != nil && !endpoint.Moved.IsZero() {
			return endpoint.Moved.UTC().Format(time.RFC3339Nano)
		}
		return ""
	}
	if p.bundle == nil {
		return p.Done
	}
	settings := *p.lb.Spec
	settings.Playbooks, settings.Endpoint, settings.DeletionPolicy = nil, spec.EndpointMove{}, ""
	inputs := []string{traffic.Digest(&settings), p.lb.Address, p.bundle.Digest, p.Limit}
	for _, host := range ownMachines(b.Set, p.lb) {
		inputs = append(inputs, host.Key()+" "+host.Instance)
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q %q", inputs, p.ExtraVars)))
}

func (b playbooks) noteResult(p *playbook) {
	if result, ended := b.World.Playbooks[p.fullKey()]; ended && !result.Ended.Equal(p.Ended) {
		failure := &state.PlaybookFailure{Occasion: result.Occasion, Revision: result.Revision, Count: 1, Output: result.Failure}
		if p.Failure != nil {
			failure.Count += p.Failure.Count
		}
		p.Ended, p.Failure = result.Ended, failure
		if result.Failure == "" {
			p.Done, p.Failure = result.Occasion, nil
		}
	}
	if failure := p.Failure; failure != nil && p.bundle != nil {
		overtaken := failure.Revision != b.Source.Revision || (failure.Occasion != p.occasion && settled(p.lb))
		if overtaken || b.ResumedAfter(nil, p.Ended) {
			p.Failure = nil
		}
	}
}

// settled reports whether the balancer serves as its manifest says.
func settled(lb *traffic.Balancer) bool {
	return lb.Lacks == "" && lb.Doubt == nil && (!lb.Differs || lb.Cause != report.ByCommit)
}

func (b playbooks) playbookDue(p *playbook) bool {
	if p.After == spec.AfterEndpointMove {
		return p.occasion != "" && p.occasion != p.Done && b.Record.Endpoint.Move == nil
	}
	// While a balancer that has not been edited is unread or unwell, its address and machines may only seem to differ.
	return p.Done == "" || (p.occasion != p.Done && (settled(p.lb) || p.lb.Cause == report.ByCommit))
}

func (b playbooks) advancePlaybook(p *playbook, ahead *intent.Change) intent.Change {
	why := "it follows the set-up of balancer " + p.lb.Name
	if p.After == spec.AfterEndpointMove {
		why = "the API endpoint has moved, and balancer " + p.lb.Name + " names it"
	}
	change := intent.NewChange(report.LoadBalancer, report.Topic("run/"+p.fullKey()), report.Update, report.Object{Kind: "playbook", Name: p.Path}, report.ByCommit, why)
	if hold := b.playbookHold(p, ahead); hold != nil {
		return change.With(*hold)
	}
	inventory, doubt := machineInventory(b.Set)
	if doubt != nil {
		return change.With(*doubt)
	}
	p.Began = b.Now
	run := op.RunPlaybook{
		Key: p.fullKey(), Occasion: p.occasion, Revision: b.Source.Revision,
		Balancer: p.lb.Name, Playbook: p.Playbook, Files: p.bundle.Files, Inventory: inventory,
	}
	return change.Do("run it with ansible-playbook", op.Event{Reason: "PlaybookRan", Message: "playbook " + p.Path + " of balancer " + p.lb.Name + " has run"}, run)
}

// playbookHold returns what keeps a playbook that is due from starting, or nil.
func (b playbooks) playbookHold(p *playbook, ahead *intent.Change) *report.Outcome {
	switch running := b.World.Unsettled[op.PlaybookTarget(p.lb.Name)]; {
	case !b.World.Operator.Playbooks:
		return new(report.Refuse("a playbook can run any command, here and on the machines; if that is meant, pass --allow-playbooks"))
	case p.bundle == nil:
		return new(report.Block("its files are not stored in the cluster; it runs once the source can be read again"))
	case p.bundle.Problem != "":
		return new(report.Block("its files cannot be read: %s", p.bundle.Problem))
	case ahead != nil:
		return new(b.behind(ahead))
	case running && p.Began.After(p.Ended):
		return new(report.Await(report.Progress, "ansible-playbook to end", p.Began.Add(p.Timeout.Std()), "it is stopped, and counts as failed"))
	case running:
		return new(b.ExpectWithin("the playbook that is running to end", p.Timeout.Std(), "stop it"))
	case p.After == spec.AfterSetup && !settled(p.lb):
		return b.AwaitBalancer(p.lb, "balancer "+p.lb.Name+" to be set up")
	case p.Failure == nil:
	case p.Failure.Count > p.Retries:
		return new(report.Block("it failed %s; mend it and commit, or run `nodetide resume`; %s", report.Plural(p.Failure.Count, "time"), p.Failure.Output))
	default:
		if again := p.Ended.Add(time.Duration(p.Failure.Count) * playbookRest); !b.Reached(again) {
			return new(report.Await(report.Progress, "its next try, as "+p.Failure.Output, again, "it runs again"))
		}
	}
	return b.Paused(nil)
}

// behind is the wait for an earlier playbook.
func (b playbooks) behind(ahead *intent.Change) report.Outcome {
	if state := ahead.Outcome.State; state == report.Ready || state == report.Waiting {
		return b.AwaitBehind(ahead.Object.String(), ahead.Outcome)
	}
	return report.Block("%s must run first", ahead.Object)
}
