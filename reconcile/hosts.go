package reconcile

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// hostIdleFactor is how many times CloudPoll lies between reads of a machine for which nothing waits.
const hostIdleFactor = 100

// hostRoute is what decides how machines are reached.
type hostRoute struct {
	access spec.Hosts
	region string
}

// hostView keeps the facts of machines fresh without ever holding up a pass.
type hostView struct {
	config *Config

	mu       sync.Mutex
	route    hostRoute
	hosts    Hosts
	machines map[string]*hostEntry
	// quietUntil ends the wait for the first readings.
	quietUntil time.Time
}

type hostEntry struct {
	facts *world.Host
	// ended is when the last read ended, and failures how many in a row have failed.
	ended    time.Time
	failures int
	// seen means that some read has succeeded.
	seen    bool
	reading bool
	// edits counts the ops begun and ended, so that a read which overlapped one is not believed. It is odd during one.
	edits int
}

// follow makes later reads and ops go by the source's settings.
func (v *hostView) follow(source *spec.Source) {
	route := hostRoute{access: source.Cluster.Spec.HostAccess()}
	if cloud := source.Cluster.Spec.AWS; cloud != nil {
		route.region = cloud.Region
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if route == v.route {
		return
	}
	v.route, v.hosts = route, nil
	// An edit under way must still find its entry when it ends.
	for _, entry := range v.machines {
		entry.facts, entry.failures, entry.edits = nil, 0, entry.edits+2
	}
}

// adapter connects on first use, so that a source which needs no machine needs no credentials for one.
func (v *hostView) adapter(ctx context.Context) (hosts Hosts, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.hosts == nil {
		hosts, err = v.config.Hosts(ctx, v.route.access, v.route.region)
		if err != nil {
			return nil, err
		}
		v.hosts = hosts
	}
	return v.hosts, nil
}

func (v *hostView) facts() map[string]*world.Host {
	v.mu.Lock()
	defer v.mu.Unlock()
	facts := make(map[string]*world.Host, len(v.machines))
	for key, entry := range v.machines {
		if entry.facts != nil {
			facts[key] = entry.facts
		}
	}
	return facts
}

func (v *hostView) entry(host world.HostRef) *hostEntry {
	if v.machines == nil {
		v.machines = map[string]*hostEntry{}
	}
	if v.machines[host.Key()] == nil {
		v.machines[host.Key()] = &hostEntry{}
	}
	return v.machines[host.Key()]
}

// poll starts the reads that are due. It returns when to ask again, and whether every ask has been answered.
func (v *hostView) poll(ctx context.Context, asks []world.HostAsk, facts map[string]*world.Host, now time.Time) (next time.Time, answered bool) {
	var start []func()
	asked := map[string]bool{}
	answered = true
	v.mu.Lock()
	for _, ask := range asks {
		asked[ask.Host.Key()], answered = true, answered && facts[ask.Host.Key()].Answers(ask)
		entry := v.entry(ask.Host)
		switch due := entry.due(ask, v.config.CloudPoll); {
		case entry.reading || entry.edits%2 == 1:
		case now.Before(due):
			next = earliest(next, due)
		default:
			entry.reading = true
			start = append(start, func() { v.read(ctx, entry, ask); v.config.Wake() })
		}
	}
	maps.DeleteFunc(v.machines, func(key string, entry *hostEntry) bool { return !asked[key] && entry.edits%2 == 0 })
	v.mu.Unlock()
	for _, read := range start {
		v.config.Spawn(read)
	}
	return next, answered
}

// warmingUp is true for a short while after a start, until the first readings are in. A status stored then would only say so.
func (v *hostView) warmingUp(answered bool, now time.Time) bool {
	const longest = 30 * time.Second
	if answered {
		v.quietUntil = now
	} else if v.quietUntil.IsZero() {
		v.quietUntil = now.Add(longest)
	}
	return now.Before(v.quietUntil)
}

func (e *hostEntry) due(ask world.HostAsk, poll time.Duration) time.Time {
	switch {
	case !e.facts.Answers(ask):
		return ask.After
	case e.failures > 0:
		return e.ended.Add(poll * time.Duration(min(e.failures, idleFactor)))
	case e.facts.Busy || ask.Awaited:
		return e.ended.Add(poll)
	}
	return e.ended.Add(poll * hostIdleFactor)
}

func (v *hostView) read(ctx context.Context, entry *hostEntry, ask world.HostAsk) {
	v.mu.Lock()
	edits := entry.edits
	v.mu.Unlock()
	began := v.config.Now()
	var facts world.Host
	hosts, err := v.adapter(ctx)
	if err == nil {
		facts, err = hosts.Read(ctx, ask.Host, ask.HostWant)
	}
	facts.Read = world.Observed()
	if err != nil {
		facts = world.Host{Read: world.Failed(err)}
	}
	facts.Want, facts.ReadAt = ask.HostWant, began

	v.mu.Lock()
	defer v.mu.Unlock()
	entry.reading = false
	if entry.edits != edits || edits%2 == 1 {
		return
	}
	entry.facts, entry.ended = &facts, v.config.Now()
	entry.failures++
	if err == nil {
		entry.failures, entry.seen = 0, true
	}
}

// conclusive is false while a machine that used to answer has failed to only once or twice.
func (v *hostView) conclusive() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, entry := range v.machines {
		if entry.seen && entry.failures > 0 && entry.failures < readTries {
			return false
		}
	}
	return true
}

// readAll reads, now, the machines whose facts do not answer. It reports whether there were any.
func (v *hostView) readAll(ctx context.Context, asks []world.HostAsk) bool {
	facts := v.facts()
	asks = slices.DeleteFunc(slices.Clone(asks), func(ask world.HostAsk) bool {
		ask.After = time.Time{}
		return facts[ask.Host.Key()].Answers(ask)
	})
	var reads sync.WaitGroup
	for _, ask := range asks {
		v.mu.Lock()
		entry := v.entry(ask.Host)
		v.mu.Unlock()
		reads.Go(func() { v.read(ctx, entry, ask) })
	}
	reads.Wait()
	return len(asks) > 0
}

// do runs an op. From its start until the machine has been read again, the facts say that it is busy.
func (v *hostView) do(ctx context.Context, o op.HostOp) error {
	hosts, err := v.adapter(ctx)
	if err != nil {
		return op.Reject(err)
	}
	mark := func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		entry := v.entry(o.Machine())
		entry.edits, entry.ended = entry.edits+1, (time.Time{})
		if entry.facts != nil {
			busy := *entry.facts
			busy.Busy, entry.facts = true, &busy
		}
	}
	mark()
	defer mark()
	return hosts.Do(ctx, o)
}
