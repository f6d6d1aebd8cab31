package latency

import (
	"cmp"
	"slices"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/spec"
)

// noteFound records the settings of each node before our first edit of it. One that is down at the start is noted when it is back.
func (k *kubeadm) noteFound() {
	if k.record == nil {
		k.record = &state.Latency{Found: k.stored.Tuning}
		for _, node := range slices.Concat(k.nodes, k.down) {
			k.record.Unread = append(k.record.Unread, node.Name())
		}
	}
	for _, node := range k.nodes {
		at := slices.Index(k.record.Unread, node.Name())
		if at < 0 {
			continue
		}
		k.record.Unread = slices.Delete(k.record.Unread, at, at+1)
		usual := k.record.Found
		if node.Host.Kubeadm.APIServer == nil {
			usual = state.Tuning{Kubelet: usual.Kubelet}
		}
		if written := node.Host.Tuning.Written; written != usual {
			if k.record.FoundOn == nil {
				k.record.FoundOn = map[string]state.Tuning{}
			}
			k.record.FoundOn[node.Name()] = written
		}
	}
}

func (k *kubeadm) foundOn(node procedure.Member) state.Tuning {
	if found, differed := k.record.FoundOn[node.Name()]; differed {
		return found
	}
	return k.record.Found
}

// found is the goal once the document is gone: of control nodes that differed, the shortest times. It does not depend on which have been read.
func (k *kubeadm) found() (least state.Timings) {
	for _, m := range k.Machines {
		if m.ControlPlane() {
			own := k.controlOf(k.foundOn(procedure.Member{Machine: m}))
			least = cmp.Or(least, own)
			least.Grace, least.NotReady, least.Unreachable = min(least.Grace, own.Grace), min(least.NotReady, own.NotReady), min(least.Unreachable, own.Unreachable)
		}
	}
	return cmp.Or(least, k.controlOf(k.record.Found))
}

// target is where this hop takes a copy of the settings. The last hop of a removal gives each its own back.
func (k *kubeadm) target(found state.Tuning) state.Timings {
	if k.restoring {
		return k.controlOf(found)
	}
	return k.to
}

func (k *kubeadm) controlOf(written state.Tuning) state.Timings {
	return state.Timings{Grace: k.graceOf(written.Grace), Tolerations: tolerationsOf(written)}
}

func (k *kubeadm) graceOf(written string) spec.Duration {
	return cmp.Or(span(written), defaultGrace(k.stored.MinorVersion))
}

// restorable keeps the values found for as long as a node that is down may still need them.
func (k *kubeadm) restorable() *procedure.Gap {
	for _, node := range k.down {
		if !node.Leaving() && !slices.Contains(k.record.Unread, node.Name()) {
			return procedure.Block("node %s is down, and may still have the profile's values; bring it back, or delete its Node", node.Name())
		}
	}
	return nil
}
