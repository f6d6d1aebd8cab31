package world

import "github.com/nodetide/nodetide/internal/model/state"

// KeepTolerations is the annotation by which a pod keeps the tolerations that it has.
const KeepTolerations = "nodetide.dev/keep-tolerations"

// HostTuning is a node's timings. A worker has only the kubelet's.
type HostTuning struct {
	// Written is what its files say, with a kubelet's flag over its configuration.
	Written state.Tuning
	// Running is what its processes were started with. For one that does not run, it is as Written.
	Running state.Tuning
	// Pinned names a flag of the kubelet that overrides its configuration file, if one does.
	Pinned string
}

// PodTolerations are the seconds of a pod's first tolerations of the two NoExecute taints of an unwell node.
type PodTolerations struct {
	// Bounded is false if it lacks either, has either for good, or has the annotation KeepTolerations.
	Bounded               bool
	NotReady, Unreachable int32
}
