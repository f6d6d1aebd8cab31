package host

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// FuzzAnswer holds that nothing which a machine prints can end the daemon.
func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{
		"failure 1 a 5 no\nbusy\nrevision patch 1 a\nrun patch 1 a 1 0\noutput patch YQ==\nexists /a",
		"nginx-file 0a api.conf\nnginx-ports api.conf 6443\nnginx-targets api.conf [::1] 10.0.0.1\napi 10.0.0.1:6443\ncertificate YQ==",
		"written kubelet 2 nodeStatusUpdateFrequency: 4s\ndrop-in 1 kind: K\nloaded 1 kind: K\nchecked kubelet 1 kind: K\nstatus-flag 5s",
		"file kube-apiserver 0a /a\nwritten kube-apiserver spec: {containers: [{command: [kube-apiserver, --a=1]}]}\nprocess kube-apiserver a=1",
		`etcd-members {"members":[{"ID":1,"peerURLs":["https://a:2380"]}]}` + "\n" + `etcd-status [{"Status":{"leader":1}}]` + "\nexpiry a Jan  2 15:04:05 2030 GMT",
		`deprecated apiserver_requested_deprecated_apis{group="a",removed_release="1.35",resource="b",version="v1"} 1` + "\nkubelet-config YTogYg==",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		found, err := parseAnswer("nodetide-begin\nnow 9\nboot a 1\nwritten kubelet 1 kind: K\n"+text+"\nnodetide-end\n", "", 0)
		if err != nil {
			require.Contains(t, text, "refused")
			return
		}
		for _, want := range []world.HostWant{{Maintenance: true, Nginx: true}, {Kubeadm: true}, {Tuning: true}, {ControlPlane: true, Upgrade: true}} {
			_, _ = parseHost(found, want)
		}
		if config, err := parseKubeletFile(found); err == nil {
			changes := config.with(state.KubeletTuning{UpdateFrequency: "7s"})
			require.True(t, config.values[updateKey] == "7s" || strings.Contains(changes.String(), "7s"))
		}
	})
}

// FuzzOutline holds that an edit is aimed only at the line that has the setting.
func FuzzOutline(f *testing.F) {
	f.Add("clusters:\n- cluster:\n    server: https://a:6443\n  name: a\ncontexts:\n- context:\n    cluster: a\n    user: b\n  name: c\ncurrent-context: c\nusers:\n- name: b\n  user:\n    token: ~")
	f.Add("spec:\n  containers:\n  - command:\n    - kube-controller-manager\n    - ~\n    - --node-monitor-grace-period=40s\n    args:\n    - '--node-monitor-grace-period=50s'")
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(text, "\n")
		if config, err := parseKubeconfig(lines); err == nil {
			require.True(t, strings.HasPrefix(lines[config.serverLine-1], config.indent+"server:"))
		}
		if pod, err := parseStaticPod(lines, op.ControllerManager); err == nil {
			pod.with([]op.Flag{{Name: op.GraceFlag, Value: "1m"}})
			for _, line := range pod.lines[op.GraceFlag] {
				require.Contains(t, lines[line-1], op.GraceFlag)
			}
		}
	})
}
