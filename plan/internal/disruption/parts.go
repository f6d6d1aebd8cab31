package disruption

import (
	"sync"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// parts are the types that make a decision, one for each job. Each is handed only those above it.
type parts struct {
	accountant  *accountant
	finisher    *finisher
	checks      *checks
	pacer       *pacer
	placer      *placer
	launcher    *launcher
	chooser     *chooser
	shrinker    *shrinker
	rebalancer  *rebalancer
	resizer     *resizer
	census      *census
	restorer    *restorer
	admission   *admission
	deadlines   *deadlines
	evictor     *evictor
	deregistrar *deregistrar
	terminator  *terminator
	drainer     *drainer
	marker      *marker
	reporter    *reporter
}

func newParts(p *pass) *parts {
	x := &parts{}
	x.accountant = &accountant{pass: p}
	x.finisher = &finisher{pass: p}
	x.checks = &checks{pass: p, windows: map[*snapshot.Pool]*report.Outcome{}}
	x.pacer = &pacer{pass: p}
	x.placer = &placer{pass: p}
	x.launcher = &launcher{pass: p, pacer: x.pacer, placer: x.placer}
	x.chooser = &chooser{pass: p}
	x.shrinker = &shrinker{pass: p, checks: x.checks, chooser: x.chooser, pacer: x.pacer, placer: x.placer}
	x.rebalancer = &rebalancer{pass: p, checks: x.checks, chooser: x.chooser, placer: x.placer, shrinker: x.shrinker}
	x.resizer = &resizer{pass: p, pacer: x.pacer, rebalancer: x.rebalancer}
	x.census = &census{pass: p}
	x.restorer = &restorer{pass: p}
	x.admission = &admission{pass: p, checks: x.checks, launcher: x.launcher, pacer: x.pacer, placer: x.placer, restorer: x.restorer, unpaused: sync.OnceValue(p.findUnpaused)}
	x.deadlines = &deadlines{pass: p, checks: x.checks}
	x.evictor = &evictor{pass: p, leaving: map[*world.Pod]bool{}, deadlines: x.deadlines}
	x.deregistrar = &deregistrar{pass: p, deadlines: x.deadlines}
	x.terminator = &terminator{pass: p, deadlines: x.deadlines, evictor: x.evictor, finisher: x.finisher, pacer: x.pacer}
	x.drainer = &drainer{pass: p, deadlines: x.deadlines, deregistrar: x.deregistrar, evictor: x.evictor, terminator: x.terminator}
	x.marker = &marker{pass: p}
	x.reporter = &reporter{pass: p}
	return x
}
