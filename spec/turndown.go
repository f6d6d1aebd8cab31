package spec

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/nodetide/nodetide/internal/calendar"
)

// A Turndown puts node groups to sleep on a schedule.
type Turndown struct {
	Header
	// The schedule and what it covers.
	Spec TurndownSpec `json:"spec" required:"true"`
}

// TurndownSpec is the body of a Turndown.
type TurndownSpec struct {
	// How the daemon survives the night.
	Strategy TurndownStrategy `json:"strategy" default:"auto"`
	// The groups are asleep in the union of these windows.
	Sleep []Window `json:"sleep" required:"true" min:"1" max:"500"`
	// They are awake in these windows, whatever sleep says.
	Except []Window `json:"except,omitzero" max:"500"`
	// Names of NodeGroups, or all for every worker group.
	NodeGroups GroupSelection `json:"nodeGroups" required:"true"`
	// Names of Karpenter NodePools that sleep too.
	KarpenterNodePools []string `json:"karpenterNodePools,omitzero" format:"name"`
	// The node that stays up under the masterless strategy.
	Host TurndownHost `json:"host"`
	// Workloads that keep running, with enough nodes for them.
	Keep Keep `json:"keep,omitzero"`
	// How long before the end of a window waking starts.
	WakeAhead Duration `json:"wakeAhead" default:"0s"`
	// How long running Jobs get to finish.
	JobGrace Duration `json:"jobGrace" default:"10m"`
}

// Schedule returns the times at which the groups are asleep, without regard to WakeAhead.
func (s TurndownSpec) Schedule() calendar.Schedule {
	return calendar.New(compile(s.Sleep), compile(s.Except))
}

// A TurndownStrategy says how the daemon survives the sleep of its own cluster.
type TurndownStrategy string

// The turndown strategies.
const (
	TurndownAuto       TurndownStrategy = "auto"
	TurndownStandard   TurndownStrategy = "standard"
	TurndownMasterless TurndownStrategy = "masterless"
	TurndownZero       TurndownStrategy = "zero"
	TurndownExternal   TurndownStrategy = "external"
)

func (TurndownStrategy) values() []string {
	return texts(TurndownAuto, TurndownStandard, TurndownMasterless, TurndownZero, TurndownExternal)
}

// TurndownHost describes the node that stays up under the masterless strategy.
type TurndownHost struct {
	// The instance type of a host that nodetide creates. For an ARM image, t3.small stands for t4g.small. On GKE the default is e2-medium.
	InstanceType string `json:"instanceType" default:"t3.small" format:"machineType"`
	// Labels of the host.
	Labels map[string]string `json:"labels,omitzero" keys:"labelKey" format:"labelValue"`
}

// Keep names the workloads that do not sleep.
type Keep struct {
	// Every workload in these namespaces.
	Namespaces []string `json:"namespaces,omitzero" format:"namespace"`
	// Every workload that matches one of these selectors.
	Selectors []Selector `json:"selectors,omitzero"`
}

// A GroupSelection is a list of NodeGroups' names, or the word "all".
type GroupSelection struct {
	All   bool
	Names []string
}

const allGroups = "all"

// Includes reports whether the selection covers the worker group of that name.
func (g GroupSelection) Includes(name string) bool { return g.All || slices.Contains(g.Names, name) }

// MarshalJSON writes "all" or the list.
func (g GroupSelection) MarshalJSON() ([]byte, error) {
	if g.All {
		return json.Marshal(allGroups)
	}
	return json.Marshal(append([]string{}, g.Names...))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (g *GroupSelection) UnmarshalJSON(data []byte) error {
	*g = GroupSelection{All: string(data) == `"`+allGroups+`"`}
	if g.All {
		return nil
	}
	if err := json.Unmarshal(data, &g.Names); err != nil {
		return fmt.Errorf("reading node groups: %w", err)
	}
	return nil
}
