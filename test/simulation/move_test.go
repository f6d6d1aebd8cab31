package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// interrupt plays a case once for each of its writes. The interruption returns the case as it should then end.
func interrupt(t *testing.T, names []string, arm func(s *site, c endpointCase, write int) endpointCase) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			atEachWrite(t, func(t *testing.T, write int) int {
				c, s := endpointCases[name], newSite(t, 2, Options{Seed: uint64(write)})
				s.reach(c.before...)
				s.commit(c.after...)
				if write > 0 {
					c = arm(s, c, write)
				}
				s.rest()
				s.assertSettled(c.want)
				assert.Equal(t, []string{c.edge1, c.edge2}, []string{s.ports(edge1), s.ports(edge2)})
				return len(s.Writes)
			})
		})
	}
}

// after lets that many writes happen, or as many as there are.
func (s *site) after(writes int) {
	s.run(s.now.Add(10*time.Minute), func() bool { return len(s.Writes) >= writes })
}

func TestAKillAfterAnyWriteOfAMoveChangesNothing(t *testing.T) {
	interrupt(t, []string{"attach", "detach", "rename", "a renamed manifest with another port"}, func(s *site, c endpointCase, write int) endpointCase {
		s.CrashAfter(write)
		return c
	})
}

func TestARevertAtAnyWriteMovesBack(t *testing.T) {
	interrupt(t, []string{"attach", "detach", "rename", "another", "a renamed manifest"}, func(s *site, c endpointCase, write int) endpointCase {
		s.after(write)
		s.commit(c.before...)
		if c.before == nil {
			return endpointCases["detach"]
		}
		return endpointCases["attach"]
	})
}

func TestAMoveIsRetargetedAtAnyWrite(t *testing.T) {
	interrupt(t, []string{"attach", "detach", "rename"}, func(s *site, _ endpointCase, write int) endpointCase {
		s.after(write)
		s.commit(other)
		return endpointCases["another"]
	})
}

func TestWorkersMoveByCanaryAndThenInBatches(t *testing.T) {
	t.Parallel()
	s := newSite(t, 7, Options{})
	s.commit(front.with(func(b *Balancer) { b.Batch = "3" }))
	s.untilWrite(repoint)
	s.Wait(10 * time.Second)
	assert.Equal(t, []string{"w1"}, s.Access().Editing)
	s.Until("a full batch", time.Minute, func() bool { return len(s.Access().Editing) == 3 })
	s.rest()
	assert.Len(t, s.When(repoint), 7)

	s.addWorker(8)
	assert.Equal(t, at(apiName, 6443), s.host("w8").Kubeconfigs[world.KubeletConf], "a new worker joins through the balancer")
}

func TestANodeThatFailsItsCheckStopsTheMove(t *testing.T) {
	for node, write := range map[string]string{"c2": certify, "w1": repoint} {
		t.Run(node, func(t *testing.T) {
			s := siteWith(t, front)
			s.host(node).Flaw = "it did not come back"
			s.commit(renamed)
			s.Expect(report.Blocked, node+" was put back, since it failed its check: it did not come back", time.Hour)
			s.Crash()
			s.Wait(8 * time.Minute)
			assert.Len(t, s.When(write, node), 1)
			assert.Empty(t, s.When(repoint, "w2"))
			assert.Equal(t, at(apiName, 6443), s.host("w1").Kubeconfigs[world.KubeletConf])

			s.Wait(3 * time.Minute)
			assert.Len(t, s.When(write, node), 2, "it is tried again")
			s.host(node).Flaw = ""
			s.Resume()
			s.Wait(time.Minute)
			assert.Len(t, s.When(write, node), 3, "and at once after resume")
			s.rest()
			s.assertSettled(at(newName, 6443))
		})
	}
}

func TestNothingChangesUntilEveryInputIsThere(t *testing.T) {
	closed := at(edge1, 6443)
	for want, fault := range map[string]func(s *site, on bool){
		"host w2 cannot be seen":                     func(s *site, on bool) { s.host("w2").Unreachable = on },
		"host c3 cannot be seen":                     func(s *site, on bool) { s.host("c3").Down = on },
		"the API server of c2 to be ready":           func(s *site, on bool) { s.host("c2").API.Sick = on },
		"port 6443 of api.example, which is closed,": func(s *site, on bool) { s.Hosts.Closed[closed] = on },
		"the name api.example to resolve": func(s *site, on bool) {
			s.Hosts.Records[apiName] = map[bool][]string{false: {edge1}}[on]
		},
		"w2 has no kubelet.conf": func(s *site, on bool) {
			s.host("w2").Kubeconfigs = map[bool]map[string]world.Address{false: {world.KubeletConf: firstNode}}[on]
		},
		"c2 cannot issue certificates, as with an external CA; give its API server one that also has api.example": func(s *site, on bool) {
			if api := s.host("c2").API; on {
				api.ExternalCA = true
			} else {
				api.Names = append(api.Names, apiName)
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			s := siteWith(t)
			fault(s, true)
			s.commit(front)
			s.Expect(report.Blocked, want, time.Hour)
			s.Settle()
			assert.Nil(t, s.Record().Endpoint.Move)
			assert.Empty(t, s.When(certify))
			s.Writes = nil
			s.Wait(10 * time.Minute)
			assert.Empty(t, s.Writes, "blocked means silent")

			fault(s, false)
			s.rest()
			s.assertSettled(at(apiName, 6443))
		})
	}
}

func TestAFewNodesWatchAClosedPortForAll(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2, Options{})
	s.Hosts.Closed[at(edge1, 6443)] = true
	s.commit(front)
	s.Expect(report.Blocked, "open that port to the nodes", time.Hour)
	assert.Equal(t, 1, s.host("w2").Reads)
	clear(s.Hosts.Closed)
	s.Until("the move", 20*time.Second, func() bool { return s.Record().Endpoint.Move != nil })
}

func TestTheOldEndpointStaysWhileSomethingUsesIt(t *testing.T) {
	edit := func(s *site, change func()) { s.Kube.EditKubeadm(func(*kubemodel.Kubeadm) { change() }) }
	pointAt := func(on bool) world.Address {
		return map[bool]world.Address{true: at(apiName, 6443), false: firstNode}[on]
	}
	for want, hold := range map[string]func(s *site, on bool){
		"kube-proxy to roll out": func(s *site, on bool) { edit(s, func() { s.kubeProxy.Stalled = on }) },
		"the old endpoint stays for w2": func(s *site, on bool) {
			s.host("w2").Down = on
			s.Wait(time.Minute)
		},
		"cilium is managed by Flux; give it the address 192.0.2.1:6443 there": func(s *site, on bool) {
			edit(s, func() { s.cilium.ManagedBy, s.cilium.Server = "Flux", pointAt(on) })
		},
		"kube-proxy is managed by Flux": func(s *site, on bool) {
			edit(s, func() { s.kubeProxy.ManagedBy, s.kubeProxy.Server = "Flux", pointAt(on) })
		},
		"while it is named by DaemonSet kube-system/agent": func(s *site, on bool) {
			s.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) {
				k.Clients = []*kubemodel.Client{s.cilium, s.kubeProxy, {Name: "agent", Server: pointAt(on)}}
			})
		},
	} {
		t.Run(want, func(t *testing.T) {
			s := siteWith(t, front)
			hold(s, true)
			s.commit()
			s.Expect(report.Blocked, want, 2*time.Hour)
			s.Wait(time.Hour)
			assert.Equal(t, "443 6443", s.ports(edge1))

			hold(s, false)
			s.rest()
			s.assertSettled(firstNode)
			assert.Empty(t, s.ports(edge1))
		})
	}
}

func TestUserDataThatNamesTheOldEndpointHoldsIt(t *testing.T) {
	t.Parallel()
	s, _ := cloudSite(t, Options{})
	commit := func(b Balancer, joins string) {
		source, g := cloudSource("", b), pool(1)
		g.Min, g.Desired, g.Template = 0, new(0), "userData: 'kubeadm join "+joins+":6443'"
		source.Owned = []Owned{g}
		s.Commit(source)
	}
	commit(front, apiName)
	s.Wait(10 * time.Minute)
	commit(renamed, apiName)
	s.Expect(report.Blocked, "named by the user data of NodeGroup pool", time.Hour)
	commit(renamed, newName)
	s.Wait(5 * time.Minute)
	s.assertSettled(at(newName, 6443))
}

func TestTheSoakStartsAfreshForALateWorker(t *testing.T) {
	s := siteWith(t, front.with(func(b *Balancer) { b.Soak = "5m" }))
	s.commit()
	s.Expect(report.Waiting, "the soak", time.Hour)
	s.Wait(4 * time.Minute)
	s.addWorker(3)
	s.host("w3").Kubeconfigs[world.KubeletConf] = at(apiName, 6443)
	s.rest()
	s.assertSettled(firstNode)
	assert.GreaterOrEqual(t, first(s.Sim, configure).Sub(first(s.Sim, repoint, "w3")), 5*time.Minute)
}

func TestAMoveStartsInAWindowAndStopsForAPause(t *testing.T) {
	s := siteWith(t)
	source, opens := siteSource(front), s.now.Truncate(time.Hour).Add(2*time.Hour)
	source.Disruption = fmt.Sprintf("allow: [{start: '%s', end: '%s'}]", opens.Format(time.RFC3339), opens.Add(10*time.Second).Format(time.RFC3339))
	s.Commit(source)
	s.Expect(report.Waiting, "a disruption window", time.Hour)
	assert.Equal(t, "443 6443", s.ports(edge1), "the balancer does not wait")
	s.untilWrite(configure)
	s.Wait(opens.Sub(s.now) + 5*time.Second)
	require.False(t, first(s.Sim, "edit certSANs").Before(opens))

	for _, during := range []func(){func() { s.untilWrite(repoint) }, func() { s.Expect(report.Waiting, "the soak", time.Hour) }} {
		during()
		s.Pause(0)
		s.Wait(time.Hour)
		assert.True(t, s.Says(report.Waiting, "paused"))
		assert.NotNil(t, s.Record().Endpoint.Move)
		s.Resume()
	}
	s.rest()
	s.assertSettled(at(apiName, 6443))
}

func TestUninstallLeavesBothEndpointsServing(t *testing.T) {
	s := siteWith(t, front)
	s.commit(other)
	s.untilWrite(repoint)
	s.Uninstall()
	s.Converge()
	assert.Nil(t, s.Record().Endpoint)
	assert.Equal(t, []string{"443 6443", "6443"}, []string{s.ports(edge1), s.ports(edge2)})
}
