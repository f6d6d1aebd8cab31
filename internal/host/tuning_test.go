package host

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	kubeletFile = "var/lib/kubelet/config.yaml"
	managerFile = "etc/kubernetes/manifests/kube-controller-manager.yaml"
	kubeletHead = "apiVersion: kubelet.config.k8s.io/v1beta1\n# ours\nkind: KubeletConfiguration\n"
	kubeletTail = "logging:\n  nodeStatusUpdateFrequency: 7s\nstaticPodURLHeader: {Authorization: [good-token]}\n"
)

// tunedNode has a /proc of plain files, which has been up for 1000s. Its systemctl starts a kubelet there.
type tunedNode struct{ *node }

func newTunedNode(t *testing.T, timings string) tunedNode {
	n := tunedNode{newNode(t)}
	n.write("etc/kubernetes/kubelet.conf", n.kubeconfig(n.address))
	n.write(kubeletFile, kubeletHead+timings+kubeletTail)
	n.write("proc/uptime", "1000.00 1.00\n")
	n.write("proc/sys/kernel/random/boot_id", "boot\n")
	n.program("systemctl", `echo "$*" >>"$root/restarts"
echo "7 (kubelet) S 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 $((100000 + $(wc -l <"$root/restarts"))) 0" >"$root/proc/7/stat"`)
	n.run(7, 0, kubelet)
	return n
}

func (n tunedNode) run(pid int, age time.Duration, words ...string) {
	folder := fmt.Sprint("proc/", pid)
	n.write(folder+"/comm", fmt.Sprintf("%.15s\n", words[0]))
	n.write(folder+"/cmdline", strings.Join(words, "\x00")+"\x00")
	n.write(folder+"/stat", fmt.Sprintf("%d (a) b) S%s %d 0\n", pid, strings.Repeat(" 0", 18), 100000-age.Milliseconds()/10))
}

func (n tunedNode) tuning() world.HostTuning { return n.read(world.HostWant{Tuning: true}).Tuning }

func (n tunedNode) managerPod(flags string) string {
	return fmt.Sprintf(`metadata:
  annotations:
    example.com/note: good-token
spec:
  containers:
  - name: sidecar
    command:
    - watch
    - --node-monitor-grace-period=9s
  - command:
    - kube-controller-manager
%s    - --secure-port=%d # ours
    - --password=good-token
    env:
    - name: KEY
      value: good-token
`, flags, n.address.Port)
}

func (n tunedNode) setGrace(grace string) error {
	return n.Do(n.t.Context(), op.SetStaticPodFlags{OnHost: there, Component: op.ControllerManager, Flags: []op.Flag{{Name: op.GraceFlag, Value: grace}}})
}

func TestStaticPodEdits(t *testing.T) {
	const line = "    - --node-monitor-grace-period="
	for name, c := range map[string]struct{ before, written, grace, after string }{
		"added":    {grace: "2m0s", after: line + "2m0s\n"},
		"removed":  {before: line + "40s\n", written: "40s"},
		"in place": {before: "    - --v=1\n    - \"--node-monitor-grace-period=40s\" # why\n", written: "40s", grace: "5m0s", after: "    - --v=1\n" + line + "5m0s\n"},
		"repeated": {before: line + "1s\n    - --v=1\n" + line + "2s\n", written: "2s", grace: "3s", after: "    - --v=1\n" + line + "3s\n"},
		"as it is": {before: line + "40s # why\n", written: "40s", grace: "40s", after: line + "40s # why\n"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newTunedNode(t, "")
			n.write(managerFile, n.managerPod(c.before))
			assert.Equal(t, world.HostTuning{Written: state.Tuning{Grace: c.written}, Running: state.Tuning{Grace: c.written}}, n.tuning())
			words := []string{"kube-controller-manager", "--password=good-token"}
			if c.grace != "" {
				words = append(words, "--node_monitor_grace_period", c.grace)
			}
			n.run(8, 0, words...)
			assert.Equal(t, c.grace, n.tuning().Running.Grace)
			require.NoError(t, n.setGrace(c.grace))
			assert.Equal(t, n.managerPod(c.after), n.content(managerFile))
			assert.False(t, n.exists("restarts"))
			files, err := os.ReadDir(n.path("etc/kubernetes/manifests"))
			require.NoError(t, err)
			assert.Len(t, files, 2, "the kubelet would run a backup")
			n.requireNoSecretTravelled()
		})
	}
}

func TestStaticPodThatStaysStaleIsPutBack(t *testing.T) {
	n := newTunedNode(t, "")
	n.patience = time.Second
	n.write(managerFile, n.managerPod(""))
	n.run(8, 0, "kube-controller-manager", "--node-monitor-grace-period=1s")
	requireClass(t, op.Rejected, "kept its old flags", n.setGrace("2s"))
	assert.Equal(t, n.managerPod(""), n.content(managerFile))
	assert.False(t, n.exists("restarts"))

	requireClass(t, op.Rejected, "kept its old flags", n.setGrace(""))
	assert.True(t, n.exists("restarts"), "a kubelet that has overlooked the file is restarted")
}

func TestAPIServerThatIsNotReadyIsPutBack(t *testing.T) {
	const file = "etc/kubernetes/manifests/kube-apiserver.yaml"
	n := newTunedNode(t, "")
	n.patience = time.Second
	n.unready.Store(true)
	before := n.content(file)
	n.run(8, 0, "kube-apiserver", "--default-unreachable-toleration-seconds=2", "--default-not-ready-toleration-seconds=1")
	o := op.SetStaticPodFlags{OnHost: there, Component: op.APIServer, Flags: []op.Flag{{Name: op.NotReadyFlag, Value: "1"}, {Name: op.UnreachableFlag, Value: "2"}}}
	requireClass(t, op.Rejected, "was not healthy", n.Do(t.Context(), o))
	assert.Equal(t, before, n.content(file))

	n.unready.Store(false)
	n.patience = time.Minute
	require.NoError(t, n.Do(t.Context(), o))
	want := state.Tuning{NotReadySeconds: "1", UnreachableSeconds: "2"}
	assert.Equal(t, world.HostTuning{Written: want, Running: want}, n.tuning())
}

func TestUnusualStaticPodsAreLeftAlone(t *testing.T) {
	n := newTunedNode(t, "")
	for text, words := range map[string]string{
		n.managerPod("    - --node-monitor-grace-period\n    - 40s\n"):                  "apart from its value",
		"spec:\n  containers:\n  - command: [kube-controller-manager]\n":                "a word on each line",
		"spec:\n  containers:\n  - command:\n    - sh\n    - kube-controller-manager\n": "a word on each line",
	} {
		n.write(managerFile, text)
		requireClass(t, op.Rejected, words, n.setGrace("1s"))
		assert.Equal(t, text, n.content(managerFile))
	}
}

func TestKubeletEdits(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		tuning        state.KubeletTuning
	}{
		"set": {
			before: "nodeStatusUpdateFrequency: 0s\n", after: "nodeLeaseDurationSeconds: 20\nnodeStatusReportFrequency: 5m0s\nnodeStatusUpdateFrequency: 20s\n",
			tuning: state.KubeletTuning{UpdateFrequency: "20s", ReportFrequency: "5m0s", LeaseSeconds: "20"},
		},
		"removed": {
			before: "nodeLeaseDurationSeconds: 20\nnodeStatusUpdateFrequency: \"20s\" # why\n", after: "nodeStatusUpdateFrequency: \"20s\" # why\n",
			tuning: state.KubeletTuning{UpdateFrequency: "20s"},
		},
		"only restarted": {},
	} {
		t.Run(name, func(t *testing.T) {
			n := newTunedNode(t, c.before)
			n.run(7, time.Minute, kubelet)
			assert.Equal(t, unknownKubelet, n.tuning().Running.Kubelet, "the file is newer than the process")
			require.NoError(t, n.Do(t.Context(), op.SetKubelet{OnHost: there, Tuning: c.tuning}))
			assert.Equal(t, kubeletHead+c.after+kubeletTail, n.content(kubeletFile))
			want := state.Tuning{Kubelet: c.tuning}
			assert.Equal(t, world.HostTuning{Written: want, Running: want}, n.tuning())

			n.write(kubeletFile, kubeletHead+"nodeLeaseDurationSeconds: 99\n")
			assert.Equal(t, world.HostTuning{Written: state.Tuning{Kubelet: state.KubeletTuning{LeaseSeconds: "99"}}, Running: want}, n.tuning())
			n.requireNoSecretTravelled()
		})
	}
}

func TestSilentKubeletGetsItsTimingsBack(t *testing.T) {
	n := newTunedNode(t, "")
	n.patience = time.Second
	n.write("dead", "")
	requireClass(t, op.Rejected, "did not renew its Lease", n.Do(t.Context(), op.SetKubelet{OnHost: there, Tuning: state.KubeletTuning{LeaseSeconds: "8"}}))
	assert.Equal(t, kubeletHead+kubeletTail, n.content(kubeletFile))
	assert.Equal(t, "restart kubelet\nrestart kubelet\n", n.content("restarts"))
}

func TestTimingsOfAnEditThatDiedDoNotCount(t *testing.T) {
	n := newTunedNode(t, "nodeLeaseDurationSeconds: 20\n")
	n.write(managerFile, n.managerPod("    - --node-monitor-grace-period=2s\n"))
	n.run(8, 0, "kube-controller-manager", "--node-monitor-grace-period=2s")
	n.write("var/lib/nodetide/journal/kubelet/saved"+n.path(kubeletFile), kubeletHead)
	n.write("var/lib/nodetide/journal/kube-controller-manager/saved"+n.path(managerFile), n.managerPod(""))
	written := state.Tuning{Grace: "2s", Kubelet: state.KubeletTuning{LeaseSeconds: "20"}}
	assert.Equal(t, world.HostTuning{Written: written}, n.tuning())

	require.NoError(t, n.setGrace("2s"))
	require.NoError(t, n.Do(t.Context(), op.SetKubelet{OnHost: there, Tuning: written.Kubelet}))
	assert.Equal(t, world.HostTuning{Written: written, Running: written}, n.tuning())
}

func TestWhatOverridesTheKubeletsFile(t *testing.T) {
	n := newTunedNode(t, "nodeStatusUpdateFrequency: 1s\n")
	n.run(7, 0, kubelet, "--config-dir", "/etc/drop-ins")
	n.write("etc/drop-ins/a.conf", kubeletHead)
	assert.Empty(t, n.tuning().Pinned)

	n.write("etc/drop-ins/b.conf", kubeletHead+"nodeStatusUpdateFrequency: 2s\n")
	want := state.Tuning{Kubelet: state.KubeletTuning{UpdateFrequency: "2s"}}
	assert.Equal(t, world.HostTuning{Written: want, Running: want, Pinned: "--config-dir"}, n.tuning())

	n.write("etc/default/kubelet", "# A=--node-status-update-frequency=9s\nKUBELET_EXTRA_ARGS=\"--node-status-update-frequency=3s --v=2\"\n")
	want.Kubelet.UpdateFrequency = "3s"
	assert.Equal(t, world.HostTuning{Written: want, Running: want, Pinned: "--node-status-update-frequency"}, n.tuning())
}
