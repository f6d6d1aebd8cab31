package simulation

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// The disruption windows open and close at these times, on weekdays.
const opens, closes = 8 * time.Hour, 18 * time.Hour

// monday is the midnight before every life.
var monday = march(2, 0)

// newLife makes seven in ten a kubeadm cluster on AWS, which has work for all five stages. Two are EKS, and one has no cloud.
func newLife(t *testing.T, options Options) *life {
	kind := options.Seed % 10
	l := &life{dice: rand.New(rand.NewPCG(options.Seed, 2)), cloud: kind != 0, kubeadm: kind != 4 && kind != 8, struck: map[string]bool{}}
	l.weekly, l.schedule = Night{march(7, 0), march(9, 0)}, "{days: [Sat, Sun]}"
	if l.oneIn(2) {
		l.weekly, l.schedule = Night{march(4, 17), march(5, 9)}, "{days: [Wed], from: '18:00', to: '10:00', timeZone: Europe/Berlin}"
	}
	var first desired
	options.NoEKS = l.kubeadm
	if l.cloud {
		l.Sim = New(t, options)
		first = l.populate()
	} else {
		l.Sim, first.Source = newSite(t, 3, options).Sim, siteSource()
	}
	l.MassDelete, l.SingleEndpoint, l.born = true, true, l.now
	if l.kubeadm {
		l.setVersion(36)
	}
	l.Run(kubemodel.Workload{Name: "agent", Kind: kubemodel.DaemonSet})
	l.Run(kubemodel.Workload{Name: "dns", Replicas: 2, Critical: true, DetachTime: pick(l, 0, 20*time.Second)})
	web(l.Sim, 2+l.dice.IntN(3))
	if l.cloud {
		l.runShop()
	}
	l.takeNotes()
	for _, change := range []func(*desired){l.newPolicy, l.newBalancers, l.newProfile} {
		change(&first)
	}
	l.commit(first)
	return l
}

func (l *life) populate() (first desired) {
	l.Kube.KeepTerminatedNodes = l.oneIn(4)
	l.AWS.AddZone(hostedZone, "example")
	l.groups = []string{"workers"}
	if !l.kubeadm {
		l.groups = append(l.groups, "batch")
	}
	for _, name := range l.groups {
		l.addGroup(name)
	}
	if l.kubeadm {
		first.Platform = "kubeadm"
		control := l.AddGroup(awssim.GroupSpec{
			Name: "control", Min: 3, Max: 4, Desired: 3, Age: Day, Ages: []time.Duration{pick(l, Day, month), pick(l, Day, 15*Day)}, Zones: l.AWS.Zones()[:1],
			Labels: map[string]string{ControlPlane: ""}, Taints: []awssim.Taint{{Key: ControlPlane, Effect: "NoSchedule"}},
		})
		l.Kubeadm(at(l.InstanceOf(control[0]).PrivateIP, 6443))
		if l.oneIn(2) {
			l.Install(pick(l, l.Ready()...))
		}
	}
	addEdges(l.Sim)
	l.reachNLBsFromHosts()
	if l.oneIn(3) {
		first.Queue = listening.Queue
		l.AWS.AddQueue(first.Queue)
	}
	g := pool(1 + l.dice.IntN(3))
	g.Zones, g.Surge, g.Shortfall, g.Rollout = 1+l.dice.IntN(3), pick(l, "1", "2"), pick(l, 0, 0, 1), "joinTimeout: 5m, soak: 1m"
	g.Scripted = l.kubeadm
	first.Owned, first.Turndowns = []Owned{g}, l.turndown()
	if !l.kubeadm {
		first.systemDisk = 20
	}
	return first
}

func (l *life) addGroup(name string) {
	size := 2 + l.dice.IntN(2)
	spec := awssim.GroupSpec{
		Name: name, Min: pick(l, 1, size), Max: size + pick(l, 0, 3), Desired: size, Spot: !l.oneIn(3),
		Zones: l.AWS.Zones()[:1+l.dice.IntN(3)], Labels: map[string]string{"group": name}, Tags: map[string]string{"kubernetes.io/cluster/" + ClusterName: "owned"},
	}
	for range size {
		spec.Ages = append(spec.Ages, pick(l, Day, 18*Day, month))
	}
	if !l.kubeadm && !l.oneIn(3) {
		spec.Cluster = ClusterName
	} else if l.oneIn(2) {
		spec.TargetGroups = []string{l.AWS.AddTargetGroup(awssim.TargetGroupSpec{Name: name, DeregistrationDelay: 30 * time.Second})}
	}
	l.AddGroup(spec)
}
