package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestASleepKeepsTheNodeOfAnOnlyCopy(t *testing.T) {
	for kind, workload := range onlyCopies {
		for _, name := range []string{"external", "zero"} {
			t.Run(kind+", "+name, func(t *testing.T) {
				w := townOf(t, name)
				app := w.Run(workload, w.nodes[2])
				w.begin()
				w.waitUntil(w.night.From.Add(20 * time.Minute))
				assert.True(t, w.Says(report.Blocked, "add "+kind+" to disruption.discard"))
				assert.Equal(t, w.nodes[2:3], w.Surviving(w.nodes))
				assert.Zero(t, app.Removed+w.Kube.ReadyPods(w.web))
				w.wake()
			})
		}
	}
}

func TestAStatefulSetThatDeletesItsClaimsIsNeverScaled(t *testing.T) {
	inEveryLayout(t, func(t *testing.T, w *town) {
		set := zonalDB
		set.DeletesClaims = true
		db := w.Run(set, w.nodes[0])
		disks := w.Kube.Disks()
		w.sleep()
		assert.Equal(t, []int{1, 0}, []int{db.Replicas, w.Kube.ReadyPods(db)})
		w.wake()
		assert.Equal(t, disks, w.Kube.Disks())
	})
}

func TestASleepMovesWhatANodeThatStaysCanRun(t *testing.T) {
	t.Parallel()
	w := &town{Sim: New(t, Options{})}
	w.Kube.MilliCPU = 1000
	nodes := addWorkers(w.Sim, 2, func(g *awssim.GroupSpec) { g.Labels = inGroup })
	w.AddGroup(awssim.GroupSpec{Name: "system", Min: 1, Max: 1, Desired: 1, Age: Day})
	api := w.Run(kubemodel.Workload{Name: "api", Replicas: 2, MinAvailable: 1, MilliCPU: 100}, nodes...)
	flux := w.Run(kubemodel.Workload{Name: "flux", Replicas: 1, ManagedBy: "Flux"}, nodes[0])
	big := w.Run(kubemodel.Workload{Name: "big", Replicas: 2, MilliCPU: 800}, nodes...)
	tied := w.Run(kubemodel.Workload{Name: "tied", Replicas: 1, NodeSelector: inGroup})
	w.night = Night{w.Now().Truncate(time.Minute).Add(time.Minute), w.Now().Truncate(time.Minute).Add(time.Hour)}
	w.source = Source{Groups: declared.Groups, Turndowns: []Turndown{{Name: "nights", Groups: []string{"workers"}, Nights: []Night{w.night}, Kept: []string{"api", "flux"}}}}
	w.begin()
	assert.Equal(t, 1, lowest(w.Sim, flux, gone(w.Sim, nodes)))
	w.Wait(time.Minute)
	assert.Equal(t, []int{2, 0, 0}, []int{w.Kube.ReadyPods(api), big.Replicas, tied.Replicas})
	w.wake()
}

func TestASleepKeepsAProtectedPodRunning(t *testing.T) {
	inEveryLayout(t, func(t *testing.T, w *town) {
		training := w.Run(kubemodel.Workload{Name: "training", Replicas: 1, DoNotDisrupt: true}, w.nodes[2])
		w.begin()
		assert.Equal(t, 1, lowest(w.Sim, training, func() bool { return w.Now().After(w.night.From.Add(20 * time.Minute)) }))
		assert.Zero(t, w.Kube.ReadyPods(w.web))
		w.wake()
		assert.Zero(t, training.Removed)
	})
}

func TestDNSDoesNotPushAKeptPodOut(t *testing.T) {
	t.Parallel()
	w := &town{Sim: New(t, Options{})}
	w.Kube.MilliCPU = 1000
	nodes := addWorkers(w.Sim, 3)
	prom := w.Run(kubemodel.Workload{Name: "prom", Namespace: "monitoring", Replicas: 1, MilliCPU: 950}, nodes[0])
	dns := w.Run(kubemodel.Workload{Name: "coredns", Namespace: "kube-system", Replicas: 1, Labels: map[string]string{"k8s-app": "kube-dns"}, Critical: true, MilliCPU: 100}, nodes[1])
	w.night = Night{w.Now().Truncate(time.Minute).Add(time.Minute), w.Now().Truncate(time.Minute).Add(time.Hour)}
	w.source.Turndowns = []Turndown{{Name: "nights", Nights: []Night{w.night}, More: "keep: {namespaces: [monitoring]}", Kept: []string{"prom"}}}
	w.begin()
	assert.Equal(t, 1, lowest(w.Sim, prom, func() bool { return w.Now().After(w.night.From.Add(20 * time.Minute)) }))
	assert.Equal(t, nodes[:2], w.Surviving(nodes))
	assert.Equal(t, 1, w.Kube.ReadyPods(dns))
	w.wake()
}
