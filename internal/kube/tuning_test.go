package kube

import (
	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
)

func (b bench) editsTimings() {
	const kubelet = "kind: KubeletConfiguration\nnodeStatusUpdateFrequency: 0s # ours\nport: 1\n"
	b.store(Namespace, "kubelet-config", map[string]string{"kubelet": kubelet})
	set := func(to state.Tuning) {
		b.do(op.SetKubeletConfig{Tuning: to.Kubelet})
		b.do(op.SetExtraArgs{Component: op.ControllerManager, Flags: []op.Flag{{Name: op.GraceFlag, Value: to.Grace}}})
		b.do(op.SetExtraArgs{Component: op.APIServer, Flags: []op.Flag{{Name: op.NotReadyFlag, Value: to.NotReadySeconds}, {Name: op.UnreachableFlag, Value: to.UnreachableSeconds}}})
		b.until("the timings", func() bool { return b.kubeadm().Tuning == to })
	}
	for _, c := range []struct{ version, found, set string }{
		{"v1beta3", "    default-not-ready-toleration-seconds: \"9\"\n    v: \"2\"\n", "    default-unreachable-toleration-seconds: \"61\"\n"},
		{
			"v1beta4", "  - name: default-not-ready-toleration-seconds\n    value: \"9\"\n  - name: v\n    value: \"2\"\n",
			"  - name: default-unreachable-toleration-seconds\n    value: \"61\"\n",
		},
	} {
		before := "apiServer:\n  extraArgs:\n" + c.found + "apiVersion: kubeadm.k8s.io/" + c.version + "\ncontrollerManager: {}\nkubernetesVersion: v1.31.2-x\n"
		b.store(Namespace, "kubeadm-config", map[string]string{"ClusterConfiguration": before})
		set(state.Tuning{
			Kubelet: state.KubeletTuning{UpdateFrequency: "20s", ReportFrequency: "5m0s", LeaseSeconds: "20"},
			Grace:   "2m0s", NotReadySeconds: "60", UnreachableSeconds: "61",
		})
		assert.Equal(b, 31, b.kubeadm().MinorVersion)
		assert.Contains(b, b.stored(Namespace, "kubeadm-config")["ClusterConfiguration"], c.set)
		assert.Contains(b, b.stored(Namespace, "kubelet-config")["kubelet"], "\nnodeLeaseDurationSeconds: 20\n")

		set(state.Tuning{Kubelet: state.KubeletTuning{UpdateFrequency: "0s"}, NotReadySeconds: "9"})
		assert.Equal(b, before, b.stored(Namespace, "kubeadm-config")["ClusterConfiguration"])
		assert.Equal(b, kubelet, b.stored(Namespace, "kubelet-config")["kubelet"])
	}
}
