package kubemodel

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
)

// WithFlags returns the settings with those flags set or removed. A component does not start with a flag that it does not know.
func WithFlags(tuning state.Tuning, flags []op.Flag) state.Tuning {
	settings := map[string]*string{
		"node-monitor-grace-period":              &tuning.Grace,
		"default-not-ready-toleration-seconds":   &tuning.NotReadySeconds,
		"default-unreachable-toleration-seconds": &tuning.UnreachableSeconds,
	}
	for _, flag := range flags {
		if settings[flag.Name] == nil {
			panic("unknown flag: --" + flag.Name)
		}
		*settings[flag.Name] = flag.Value
	}
	return tuning
}

// tolerance is how long the pod stays on its node, which is not Ready.
func (p *pod) tolerance(n *node) time.Duration {
	if n.Unreachable {
		return time.Duration(p.Tolerations.Unreachable) * time.Second
	}
	return time.Duration(p.Tolerations.NotReady) * time.Second
}

func (c *Cluster) setPodTolerations(o op.SetPodTolerations) error {
	switch p := first(c.pods, func(p *pod) bool { return p.PodRef == o.Pod }); {
	case p == nil:
	case p.UID != o.UID:
		return op.Stale("pod %s has another UID", o.Pod)
	default:
		p.Tolerations = o.To
		c.bump()
	}
	return nil
}
