package host

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

const aptSource = "etc/apt/sources.list.d/kubernetes.list"

// packagedMachine is a worker at 1.33.4. Its apt installs a program by writing down its version, and each program logs its arguments.
func packagedMachine(t *testing.T) *machine {
	m := bootedMachine(t)
	m.patience = 10 * time.Second
	m.write(aptSource, "deb https://mirror.example/core:/stable:/v1.33/deb/ /\n")
	m.write("var/lib/kubelet/config.yaml", "healthzPort: 0\n")
	m.write("var/lib/kubelet/kubeadm-flags.env", "KUBELET_KUBEADM_ARGS=\n")
	m.write("kubeadm.version", "1.33.4")
	m.write("proc/7/cmdline", "kubelet")
	m.program("apt-mark", `[ "$1" = hold ] && echo "hold $2" >>"$root/log" || echo "$2"`)
	m.program("apt-get", `for last; do :; done
		case "$*" in
			*update) ;;
			*--download-only*) grep -q v1.34 "$root/`+aptSource+`" && [ ! -e "$root/expired" ] || { echo the key has expired; exit 100; } ;;
			*kubeadm=*) echo 1.34.3 >"$root/kubeadm.version" ;;
			*kubelet=*) sed -i s/1.33.4/1.34.3/ "$root/bin/kubelet" ;;
		esac
		echo "apt $last" >>"$root/log"`)
	m.program("kubelet", "echo Kubernetes v1.33.4")
	m.kubeadm(`echo "new: true" >>"$root/var/lib/kubelet/config.yaml"`)
	m.program("systemctl", `mkdir -p "$root/proc/7" && echo kubelet >"$root/proc/7/comm"
		if [ -e "$root/removed-flag" ] && kubelet | grep -q 1.34; then rm "$root/proc/7/comm"; fi`)
	m.program("journalctl", "echo unknown flag")
	return m
}

func (m *machine) kubeadm(upgrade string) {
	m.program("kubeadm", `[ "$1" != version ] || exec sed s/^/v/ "$root/kubeadm.version"
		echo "kubeadm $*" >>"$root/log"
		`+upgrade)
}

func (m *machine) upgrade(step op.UpgradeStep) world.ScriptRun {
	step.Version = "1.34.3"
	require.NoError(m.t, m.Do(m.t.Context(), op.RunScript{OnHost: there, Name: "step", ID: string(step.Action), Try: "1", Own: step, Limit: time.Minute}))
	return m.maintenance().Runs["step"]
}

func TestFetchingSwitchesTheRepositoryAndLeavesTheKubelet(t *testing.T) {
	m := packagedMachine(t)
	require.Zero(t, m.upgrade(op.UpgradeStep{Action: op.Fetch}).Status)
	assert.Equal(t, "deb https://mirror.example/core:/stable:/v1.34/deb/ /\n", m.content(aptSource))
	assert.Equal(t, "apt update\napt kubelet=1.34.3-*\nhold kubelet\napt kubeadm=1.34.3-*\nhold kubeadm\n", m.content("log"))
	assert.Contains(t, m.content("bin/kubelet"), "1.33.4")
}

func TestADownloadThatFailsIsAFailure(t *testing.T) {
	m := packagedMachine(t)
	m.write("expired", "")
	run := m.upgrade(op.UpgradeStep{Action: op.Fetch})
	assert.Equal(t, []any{100, "the key has expired\n"}, []any{run.Status, run.Output})
}

func TestAnInstallScriptIsToldWhatAndIsHeldToIt(t *testing.T) {
	for script, status := range map[string]int{`[ "$NODETIDE_COMPONENT" = kubeadm ]; echo "$NODETIDE_VERSION" >ROOT/kubeadm.version`: 0, "true": 1} {
		t.Run(script, func(t *testing.T) {
			m := packagedMachine(t)
			assert.Equal(t, status, m.upgrade(op.UpgradeStep{Action: op.Fetch, Install: strings.ReplaceAll(script, "ROOT", quote(m.root))}).Status)
			assert.False(t, m.exists("log"), "apt is left alone")
		})
	}
}

func TestWhichFaultsOfThePreflightAreTriedAgain(t *testing.T) {
	const apply = "kubeadm upgrade apply v1.34.3 --yes"
	const once, patches = `[ -e "$root/failed" ] || { touch "$root/failed"; `, " --patches /etc/our patches\n"
	for name, c := range map[string]struct {
		kubeadm, calls string
		status         int
	}{
		"a slow Job":              {once + `echo "[ERROR CreateJob]: timed out"; exit 1; }`, strings.Repeat(apply+patches, 2), 0},
		"a Job that never runs":   {`echo "[ERROR CreateJob]: timed out"; exit 1`, strings.Repeat(apply+patches, 4), 1},
		"no CoreDNS":              {once + `echo "[ERROR CoreDNSMigration]: start version '' not supported"; exit 1; }`, apply + patches + apply + " --ignore-preflight-errors=CoreDNSUnsupportedPlugins,CoreDNSMigration" + patches, 0},
		"a Corefile that is lost": {`echo "[ERROR CoreDNSUnsupportedPlugins]: federation"; exit 1`, apply + patches, 1},
	} {
		t.Run(name, func(t *testing.T) {
			m := packagedMachine(t)
			m.write("kubeadm.version", "1.34.3")
			m.kubeadm(c.kubeadm)
			assert.Equal(t, c.status, m.upgrade(op.UpgradeStep{Action: op.UpgradeFirst, Patches: "/etc/our patches"}).Status)
			assert.Equal(t, c.calls, m.content("log"))
		})
	}
}

func TestANewKubeletStaysOnlyIfItLasts(t *testing.T) {
	for _, lasts := range []bool{true, false} {
		t.Run(strconv.FormatBool(lasts), func(t *testing.T) {
			m := packagedMachine(t)
			if !lasts {
				m.write("removed-flag", "")
			}
			run := m.upgrade(op.UpgradeStep{Action: op.UpgradeKubelet})
			assert.Equal(t, lasts, run.Status == 0, run.Output)
			assert.Equal(t, lasts, strings.Contains(m.content("bin/kubelet"), "1.34.3"))
			assert.Equal(t, lasts, strings.Contains(m.content("var/lib/kubelet/config.yaml"), "new: true"))
			assert.Equal(t, !lasts, strings.HasSuffix(run.Output, "unknown flag\nkubelet 1.34.3 failed, and the old one is back\n"))
			assert.False(t, m.exists("var/lib/nodetide/kubelet-before-1.34.3"))
		})
	}
}

func TestASnapshotCountsOnlyOnceItHasBeenRestored(t *testing.T) {
	for _, sound := range []bool{true, false} {
		t.Run(strconv.FormatBool(sound), func(t *testing.T) {
			m := packagedMachine(t)
			m.write("etc/kubernetes/manifests/etcd.yaml", "")
			for _, old := range []string{"1", "2", "3"} {
				m.write("saved/"+old+".db", "")
			}
			m.program("etcdctl", `for file; do :; done; echo data >"$file"`)
			m.program("etcdutl", strconv.FormatBool(sound))
			assert.Equal(t, sound, m.upgrade(op.UpgradeStep{Action: op.SaveEtcd, File: "/saved/4.db"}).Status == 0)
			assert.Equal(t, []bool{!sound, true, sound, false}, []bool{m.exists("saved/1.db"), m.exists("saved/2.db"), m.exists("saved/4.db"), m.exists("saved/4.db.new")})
		})
	}
}

func TestEditsByHandAreNamedWithoutTheirValues(t *testing.T) {
	m := packagedMachine(t)
	m.write("var/lib/kubelet/config.yaml", "maxPods: 200\nstaticPodURLHeader:\n  Authorization:\n  - hunter2\nsyncFrequency: 0s\n")
	m.write("etc/kubernetes/manifests/kube-apiserver.yaml", "    image: example/kube-apiserver:v1.33.4\n")
	m.write("etc/kubernetes/manifests/etcd.yaml", "    - --name=cp1\n    - --listen-metrics-urls=http://0.0.0.0:2381\n    - --election-timeout=5000\n      path: /var/lib/etcd\n")
	m.write("patches/kube-scheduler+json.yaml", "value: --v=4")
	m.program("kubectl", `case "$*" in
		*/metrics) echo 'apiserver_requested_deprecated_apis{group="batch",removed_release="1.34",resource="jobs",version="v1beta1"} 1'; echo other 1 ;;
		*) printf '%s\n' '{"data":{"ClusterConfiguration":"etcd:\n  local:\n    extraArgs:\n    - name: election-timeout\n      value: \"5000\"\n"}}' ;;
		esac`)
	m.kubeadm(`printf '%s\n' '--- /etc/kubernetes/manifests/kube-apiserver.yaml' '+++ new manifest' '@@ -3 +3 @@' \
		'-    - --token=hunter2' '-    - --moved=1' '+    - --moved=1' '+    - --taken-out=true' \
		'--- /etc/kubernetes/manifests/kube-controller-manager.yaml' '-    - mountPath: /extra' \
		'--- /etc/kubernetes/manifests/kube-scheduler.yaml' '-    - --v=4'`)
	assert.Equal(t, world.HostUpgrade{
		Deprecated: []world.DeprecatedAPI{{Name: "jobs.v1beta1.batch", RemovedIn: 34}},
		Edits:      []string{"kube-apiserver.taken-out", "kube-apiserver.token", "kube-controller-manager.manifest", "etcd.listen-metrics-urls"},
		Kubelet:    world.KubeletSettings{"maxPods": "200"},
	}, m.read(world.HostWant{Upgrade: true, Patches: "/patches"}).Upgrade)
	assert.NotContains(t, m.traffic.String(), "hunter2")
}

func TestEditsOfEtcdAreFound(t *testing.T) {
	const pod = "    - --data-dir=/data/etcd\n    - --snapshot-count=500\n    - --feature-gates=A=true\n  - hostPath:\n      path: /data/etcd\n"
	for _, c := range []struct {
		before, after string
		edits         []string
	}{
		{},
		{"dir=/data/etcd", "dir=/restored", []string{"etcd.data-dir"}},
		{"path: /data/etcd", "path: /restored", []string{"etcd.data-dir"}},
		{"=500", "=600", []string{"etcd.snapshot-count"}},
	} {
		t.Run(c.after, func(t *testing.T) {
			m := packagedMachine(t)
			m.write("etc/kubernetes/manifests/kube-apiserver.yaml", "    image: example/kube-apiserver:v1.33.4\n")
			m.write("etc/kubernetes/manifests/etcd.yaml", strings.Replace(pod, c.before, c.after, 1))
			m.program("kubectl", `printf '%s\n' '{"data":{"ClusterConfiguration":"apiServer:\n  extraArgs:\n    feature-gates: B=true\n`+
				`etcd:\n  local:\n    dataDir: /data/etcd\n    extraArgs:\n      snapshot-count: \"500\"\nkind: ClusterConfiguration\n"}}'`)
			m.kubeadm("true")
			assert.Equal(t, c.edits, m.read(world.HostWant{Upgrade: true}).Upgrade.Edits)
		})
	}
}
