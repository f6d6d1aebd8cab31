// Package reconcile is the loop, for one-shot runs and the daemon alike: observe, plan, do what is
// safe now. It knows no stage's rules, and is not for other modules to call.
package reconcile

import (
	"context"
	"log/slog"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

// Cluster is a watched Kubernetes cluster, with nodetide's state in it.
type Cluster interface {
	// Facts returns at once, and shows every write of ours that was done.
	Facts() world.Cluster
	// Blind fails while Facts cannot be kept up to date, for want of a permission.
	Blind() error
	// Follow makes Facts answer the query. It takes time only when the query is new.
	Follow(context.Context, world.ClusterQuery)
	Overrides() (state.Overrides, error)
	// KeepOverrides creates them if they are missing, and replaces damaged ones by a pause.
	KeepOverrides(context.Context) error
	Do(context.Context, op.ClusterOp) error
	Announce(context.Context, op.Event) error

	LoadRecord(context.Context) (record state.Record, version string, err error)
	// PutRecordAside keeps a copy of one that is damaged.
	PutRecordAside(context.Context) error
	// SaveRecord fails unless the stored record is still at that version.
	SaveRecord(ctx context.Context, record state.Record, version string) (string, error)
	LoadSource(context.Context) (state.Source, error)
	SaveSource(context.Context, state.Source) error
	LoadStatus(context.Context) (state.Status, error)
	SaveStatus(context.Context, state.Status) error
	LoadHistory(context.Context) (state.History, error)
	SaveHistory(context.Context, state.History) error
	LoadArchive(context.Context) (state.History, error)
	// SaveArchive fails with state.ErrTooLarge if there is no room for it.
	SaveArchive(context.Context, state.History) error
}

// Provider reads groups and their machines, and writes to them.
type Provider interface {
	Refresh(context.Context, world.CloudQuery) error
	// Facts returns at once with what Refresh last found, and shows every write of ours that was done.
	Facts() world.Cloud
	Do(context.Context, op.Op) error
}

// Listener is a cloud that sends notices.
type Listener interface {
	// Listen waits a while for notices on a queue, and adds them to the facts.
	Listen(ctx context.Context, queue string) error
}

// Hosts reads and edits machines. It bounds its own concurrency, retries and deadlines.
type Hosts interface {
	// Read leaves Read, Want and ReadAt for the caller to fill in.
	Read(context.Context, world.HostRef, world.HostWant) (world.Host, error)
	Do(context.Context, op.HostOp) error
}

// Lineage tells whether a signed source has only moved forwards.
type Lineage interface {
	// SignedRef is empty for a source of which that is not asked.
	SignedRef() string
	CheckDescent(ctx context.Context, tip, earlier string) error
}

// Config is what a Reconciler works with.
type Config struct {
	Cluster Cluster
	// Cloud connects to the one that a Cluster names.
	Cloud func(context.Context, world.Site) (Provider, error)
	// Controller prepares to reach the objects of a provider that is no cloud's.
	Controller func(spec.Provider) (Provider, error)
	// Hosts prepares to reach machines. The region is empty without a cloud.
	Hosts func(ctx context.Context, access spec.Hosts, region string) (Hosts, error)
	// Lineage is set when the sources that are offered come from Git.
	Lineage Lineage
	// Prices looks up what machines cost, for previews. Without it they say nothing of money.
	Prices func(ctx context.Context, site world.Site, offers []world.Offer) world.Prices
	// RunPlaybook is nil unless the operator allows playbooks.
	RunPlaybook func(context.Context, op.RunPlaybook) error
	// AskPrometheus is nil unless the operator says where that is. JobNamespaces are where a HealthGate may start Jobs.
	AskPrometheus func(context.Context, *spec.HealthGateSpec) report.GateReading
	JobNamespaces []string
	// Channels deliver notifications. Their names are stored with what is yet to be delivered.
	Channels map[string]Channel
	// CloudPoll is the time between reads of the cloud or a machine while work is under way. Idle, it is twenty times that.
	CloudPoll time.Duration
	// PlanLasts is how long a plan with nothing to write is used again while the world stays the same.
	PlanLasts time.Duration
	Self      world.Self
	// Kinds, MassDelete, SingleEndpoint and Scripts are as in world.Operator.
	Kinds          []string
	MassDelete     bool
	SingleEndpoint bool
	Scripts        bool
	// Writer is this process's name in the status.
	Writer string
	// MayWrite is asked before every write. When it is nil, nothing is ever written.
	MayWrite func() bool
	// Approve, if set, sees each plan before any of its writes. An error ends the run.
	Approve func(*plan.Plan) error
	// OnPass, if set, is told how each pass of the loop ended. It must not block.
	OnPass func(took time.Duration, err error)
	// Bind accepts a source that nothing ties to this cluster yet.
	Bind bool
	// Dismantle ignores interventions and stores no source or status, for `uninstall`.
	Dismantle bool

	Now func() time.Time
	// Spawn runs a function concurrently.
	Spawn func(func())
	// Wake asks for a pass soon. It must not block.
	Wake func()
	Log  *slog.Logger
}
