package op

import (
	"fmt"
	"strings"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Component is a part of the control plane, by the name of its static pod.
type Component string

// The components whose flags we set.
const (
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
)

// Flag is a command-line flag, without its dashes. An empty value removes it.
type Flag struct{ Name, Value string }

// The flags that we set.
const (
	GraceFlag       = "node-monitor-grace-period"
	NotReadyFlag    = "default-not-ready-toleration-seconds"
	UnreachableFlag = "default-unreachable-toleration-seconds"
)

func describeFlags(flags []Flag) string {
	var words []string
	for _, flag := range flags {
		if flag.Value == "" {
			words = append(words, "no --"+flag.Name)
		} else {
			words = append(words, "--"+flag.Name+"="+flag.Value)
		}
	}
	return strings.Join(words, ", ")
}

// SetExtraArgs edits a component's extraArgs in kubeadm-config.
type SetExtraArgs struct {
	Component Component
	Flags     []Flag
}

func (SetExtraArgs) OnCluster()     {}
func (SetExtraArgs) Target() string { return clusterConfigurationTarget }
func (o SetExtraArgs) String() string {
	return fmt.Sprintf("store %s for %s in kubeadm-config", describeFlags(o.Flags), o.Component)
}

// SetStaticPodFlags edits a component's static pod manifest. Its check is that a new process with those flags is healthy.
type SetStaticPodFlags struct {
	OnHost
	Component Component
	Flags     []Flag
}

func (o SetStaticPodFlags) String() string {
	return fmt.Sprintf("restart %s on %s with %s", o.Component, o.Host.Name, describeFlags(o.Flags))
}

// SetKubeletConfig sets the three timings in the kubelet-config ConfigMap, and removes the empty ones.
type SetKubeletConfig struct{ Tuning state.KubeletTuning }

func (SetKubeletConfig) OnCluster()     {}
func (SetKubeletConfig) Target() string { return "kubelet-config" }
func (SetKubeletConfig) String() string { return "store the kubelet's timings in kubelet-config" }

// SetKubelet does the same in a node's own configuration, and restarts the kubelet. Its check is that of SetKubeconfigs.
type SetKubelet struct {
	OnHost
	Tuning state.KubeletTuning
}

func (o SetKubelet) String() string {
	return "restart the kubelet of " + o.Host.Name + " with new timings"
}

// SetPodTolerations changes the seconds of a running pod's two tolerations. It is done if the pod is gone.
type SetPodTolerations struct {
	Pod world.PodRef
	UID string
	To  world.PodTolerations
}

func (SetPodTolerations) OnCluster()       {}
func (o SetPodTolerations) Target() string { return "pod/" + o.Pod.String() }
func (o SetPodTolerations) String() string { return "patch the tolerations of pod " + o.Pod.String() }
