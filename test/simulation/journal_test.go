package simulation

import (
	"bytes"
	"encoding/json"
	"reflect"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/test/awssim"
)

// A journal holds what a release did to the world, so that the world can be brought there again with no planner.
type journal struct {
	Writes []journalEntry `json:"writes"`
	End    time.Time      `json:"end"`
}

// journalEntry is a call to AWS or, with no Service, an op.
type journalEntry struct {
	At      time.Time       `json:"at"`
	Service awssim.Service  `json:"service,omitempty"`
	Call    string          `json:"call"`
	Input   json.RawMessage `json:"input"`
}

var journalOps = []op.Op{
	op.PatchNode{}, op.DeleteNode{}, op.Evict{}, op.DeletePod{}, op.Scale{}, op.SetToleration{}, op.SetReleased{},
	op.SetCertSANs{}, op.SetEndpoint{}, op.SetDiscovery{}, op.PointClient{}, op.Restart{}, op.Reconnect{},
	op.SetNginx{}, op.SetAPICertificate{}, op.SetKubeconfigs{},
}

// keepJournal notes the daemon's writes from now on.
func (s *Sim) keepJournal() *journal {
	j, planned := &journal{}, map[string]op.Op{}
	add := func(service awssim.Service, call string, input any) {
		j.Writes = append(j.Writes, journalEntry{s.now, service, call, s.withoutNulls(input)})
	}
	s.Approve = func(p *plan.Plan) error {
		for _, tasks := range p.Tasks {
			for _, task := range tasks {
				planned[task.Write().String()] = task.Write()
			}
		}
		return nil
	}
	wrote := func(what string) {
		// A later pass may have planned the same patch with other times in its marks.
		if patch, ok := planned[what].(op.PatchNode); ok && patch.Annotations[state.MarksAnnotation] != nil {
			patch.Annotations[state.MarksAnnotation] = new(s.Node(patch.Name).Annotations[state.MarksAnnotation])
		}
		if o := planned[what]; o != nil {
			add("", reflect.TypeOf(o).Name(), o)
		}
		s.wrote(what)
	}
	s.Kube.OnWrite = wrote
	if s.Hosts != nil {
		s.Hosts.OnWrite = wrote
	}
	s.AWS.OnWrite(func(call awssim.Call) {
		if s.supervisor.running {
			add(call.Service, call.Operation, call.Input)
		}
	})
	return j
}

// withoutNulls keeps the SDK's inputs short. In an op, a null removes something.
func (s *Sim) withoutNulls(input any) json.RawMessage {
	text, err := json.Marshal(input)
	require.NoError(s.t, err)
	if _, isOp := input.(op.Op); isOp {
		return text
	}
	var tree any
	require.NoError(s.t, json.Unmarshal(text, &tree))
	dropNulls(tree)
	text, err = json.Marshal(tree)
	require.NoError(s.t, err)
	return text
}

func dropNulls(tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		for key, value := range tree {
			dropNulls(value)
			if value == nil {
				delete(tree, key)
			}
		}
	case []any:
		for _, value := range tree {
			dropNulls(value)
		}
	}
}

// replay lets time pass while there is no daemon, and makes each of the journal's writes in nodetide's name when it is due.
func (s *Sim) replay(j *journal, end time.Time) {
	s.t.Helper()
	for ; len(j.Writes) > 0 && !j.Writes[0].At.After(end); j.Writes = j.Writes[1:] {
		entry := j.Writes[0]
		s.Wait(entry.At.Sub(s.now))
		s.supervisor.running = true
		if entry.Service == "" {
			require.NoError(s.t, s.replayOp(entry), "replaying %s %s", entry.Call, entry.Input)
		} else {
			require.Nil(s.t, s.replayCall(entry).Interface(), "replaying %s %s", entry.Call, entry.Input)
		}
		s.supervisor.running = false
	}
	s.Wait(end.Sub(s.now))
}

func (s *Sim) inputOf(entry journalEntry, kind reflect.Type) reflect.Value {
	input, decoder := reflect.New(kind), json.NewDecoder(bytes.NewReader(entry.Input))
	decoder.DisallowUnknownFields()
	require.NoError(s.t, decoder.Decode(input.Interface()), entry.Call)
	return input
}

// replayCall returns the call's error.
func (s *Sim) replayCall(entry journalEntry) reflect.Value {
	method := reflect.ValueOf(map[awssim.Service]any{
		awssim.ServiceAutoScaling: s.AWS.AutoScaling(), awssim.ServiceEC2: s.AWS.EC2(), awssim.ServiceELB: s.AWS.ELB(),
		awssim.ServiceEKS: s.AWS.EKS(), awssim.ServiceRoute53: s.AWS.Route53(),
	}[entry.Service]).MethodByName(entry.Call)
	return method.Call([]reflect.Value{reflect.ValueOf(s.t.Context()), s.inputOf(entry, method.Type().In(1).Elem())})[1]
}

func (s *Sim) replayOp(entry journalEntry) error {
	var decoded any
	for _, example := range journalOps {
		if kind := reflect.TypeOf(example); kind.Name() == entry.Call {
			decoded = s.inputOf(entry, kind).Elem().Interface()
		}
	}
	switch o := decoded.(type) {
	case op.PatchNode:
		o.Version = s.Node(o.Name).Version
		return s.Kube.Do(s.t.Context(), o)
	case op.ClusterOp:
		return s.Kube.Do(s.t.Context(), o)
	case op.HostOp:
		return s.Hosts.Do(s.t.Context(), o)
	}
	return op.Stale("journalOps lacks %s", entry.Call)
}
