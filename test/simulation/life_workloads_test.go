package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// runShop adds what a careless drain would take down.
func (l *life) runShop() {
	l.Run(kubemodel.Workload{Name: "lone", Replicas: 1, MinAvailable: pick(l, 0, 1)})
	l.Run(kubemodel.Workload{
		Name: "db", Kind: kubemodel.StatefulSet, Replicas: 1, Storage: kubemodel.Zonal, DeletesClaims: l.oneIn(2),
		StartTime: pick(l, 10*time.Second, 2*time.Minute), DetachTime: 20 * time.Second,
	})
	l.Run(kubemodel.Workload{Name: "cart", Replicas: 3, FailsOn: breaksPods, NodeSelector: pick(l, nil, map[string]string{"group": "pool"})})
}

func (l *life) workloadEvents() []event {
	return []event{
		{"a bare pod", l.onWorker(l.visit(kubemodel.Workload{Name: "shell", Kind: kubemodel.Bare}))},
		{"a local volume", l.onWorker(l.visit(kubemodel.Workload{Name: "cache", Kind: kubemodel.StatefulSet, Replicas: 1, Storage: kubemodel.Local}))},
		{"a protected pod", l.onWorker(l.visit(kubemodel.Workload{Name: "training", Replicas: 1, DoNotDisrupt: true}))},
		{"a stuck budget", always(l.stickBudget)}, {"a partition", l.partition}, {"silent control nodes", l.silenceControl},
	}
}

// visit runs a workload on a node that is open, until its owner deletes it: soon, or at the end of the life.
func (l *life) visit(w kubemodel.Workload) func(node string) bool {
	return func(node string) bool {
		if n := l.Node(node); !n.Ready || n.Cordoned || l.Ended(node) {
			return false
		}
		l.visitors++
		named := w
		named.Name += strconv.Itoa(l.visitors)
		l.Note("%s starts on %s", named.Name, node)
		running := l.Run(named, node)
		leave := func() {
			l.Note("%s is deleted", running.Name)
			l.Kube.Delete(running)
		}
		if l.oneIn(2) {
			l.later(leave)
		} else {
			l.lastChores = append(l.lastChores, leave)
		}
		return true
	}
}

// stickBudget keeps the new pods of a workload under a PodDisruptionBudget from becoming Ready, for longer than a drain may take.
func (l *life) stickBudget() {
	at := slices.IndexFunc(l.Kube.Workloads(), func(w *kubemodel.Workload) bool { return w.Name == "web" })
	l.Note("the new pods of web fail")
	w := l.Kube.Workloads()[at]
	w.Broken = true
	l.later(func() {
		l.Wait(l.upTo(20 * time.Minute))
		l.Kube.Edit(w, func(w *kubemodel.Workload) { w.Broken = false })
	})
}

func (l *life) partition() bool {
	group := pick(l, "workers", "pool")
	return l.cutOff(l.Nodes(func(n *world.Node) bool { return n.Ready && n.Labels["group"] == group }))
}

// silenceControl stops two kubelets, and not the API servers beside them.
func (l *life) silenceControl() bool {
	control := l.Nodes(func(n *world.Node) bool { return n.Ready && n.ControlPlane() })
	return len(control) > 2 && l.cutOff(control[:2])
}

// cutOff silences nodes for long enough that they may seem dead.
func (l *life) cutOff(nodes []string) bool {
	l.Note("%v are cut off", nodes)
	for _, name := range nodes {
		l.Kube.StopKubelet(name)
	}
	l.later(func() {
		l.Wait(l.upTo(10 * time.Minute))
		for _, name := range l.Surviving(nodes) {
			l.Kube.StartKubelet(name)
		}
	})
	return len(nodes) > 0
}

// restoreVolumes is a person restoring from a snapshot each volume whose zone lost its last machine to someone other than nodetide.
func (l *life) restoreVolumes() {
	for _, disk := range l.Kube.Disks() {
		var last awssim.Instance
		for _, instance := range l.AWS.Instances() {
			worker := instance.Zone == disk.Zone && instance.Labels["group"] != "" && instance.Behaviour == awssim.ImageWorks
			if worker && (last.ID == "" || instance.End == "" || (last.End != "" && instance.EndedAt.After(last.EndedAt))) {
				last = instance
			}
		}
		if last.End != "" && last.End != awssim.EndTerminateInGroup {
			l.Note("volume %s is restored elsewhere", disk.Name)
			l.Kube.DeleteDisk(disk)
		}
	}
}
