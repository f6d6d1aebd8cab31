package awssim

import "time"

// eksHook is on the Auto Scaling group of every managed node group.
var eksHook = hook{name: "Terminate-LC-Hook", transition: onTerminate, result: resultContinue, heartbeat: 30 * time.Minute}

// eksLetsGo returns when EKS completes its hook. It drains the node first, which takes all the time that it allows if the kubelet is dead.
func (s *Sim) eksLetsGo(i *instance) time.Time {
	if i.End == EndNodeGroupUpdate || !i.Booted || (i.ready() && !i.silent) {
		return s.now.Add(s.config.ReactionTime)
	}
	return s.now.Add(s.config.DrainTimeout)
}

// Silence tells EKS that an instance's kubelet has stopped.
func (s *Sim) Silence(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.instance(id); i != nil {
		i.silent = true
	}
}
