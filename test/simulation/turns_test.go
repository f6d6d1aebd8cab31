package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// The checker fails this if two control nodes are edited at once.
func TestTheOldNameLeavesTheCertificatesBeforeOrAfterALatencyHop(t *testing.T) {
	for name, begun := range map[string]bool{"a hop that had begun": true, "a hop that waited": false} {
		t.Run(name, func(t *testing.T) {
			s := tuned(t, unset)
			if begun {
				s.commit(medium)
				s.untilWrite(restartManager)
			}
			s.balancers = balancers{apiOnly.with(func(b *Balancer) { b.Address = newName })}
			if !begun {
				s.commit(unset)
				s.untilWrite(repoint)
			}
			s.reach(medium)
			s.assertTuned(medium)
			s.assertSettled(at(newName, 6443))
			for _, reissued := range s.When(certify, "(-"+apiName) {
				restarts := s.When("restart ")
				assert.False(t, reissued.After(restarts[0]) && reissued.Before(restarts[len(restarts)-1]), "a certificate was reissued during the hop")
			}
		})
	}
}

func TestAControlNodeThatWasDownLosesTheOldNameToo(t *testing.T) {
	s, control := cloudSite(t, Options{})
	s.Commit(cloudSource("", apiOnly))
	s.rest()
	s.Commit(cloudSource(""))
	s.untilWrite("(-" + apiName)
	last := s.host(control[2])
	last.Down = true
	s.Wait(10 * time.Minute)
	last.Down = false
	s.Wait(10 * time.Minute)
	s.rest()
	assert.NotContains(t, last.API.Names, apiName)
}

func TestAHopBehindABlockedMoveIsBlockedAndSilent(t *testing.T) {
	s := tuned(t, unset)
	s.Kube.StopKubelet("w2")
	s.balancers = balancers{apiOnly.with(func(b *Balancer) { b.Address = newName })}
	s.commit(medium)
	s.Expect(report.Blocked, "bring back w2", 2*time.Hour)
	s.assertStatus(report.LatencyDegraded, "the API endpoint must move first")
	s.assertSilent()
	s.Kube.StartKubelet("w2")
	s.rest()
	s.assertTuned(medium)
}

func TestARestartForgetsNoRoleOfABalancerWhoseManifestIsGone(t *testing.T) {
	t.Parallel()
	s, _ := cloudSite(t, Options{})
	worker := s.Members("workers")[0].PrivateDNSName
	app := s.Run(kubemodel.Workload{Name: "app", Replicas: 1}, worker)
	s.Commit(cloudSource("", front))
	s.rest()
	// The endpoint cannot leave the balancer, which therefore goes on sending to the worker.
	s.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) { k.Forbidden = true })
	s.Commit(cloudSource(""))
	s.Retire(worker, false)
	s.Expect(report.Waiting, "to stop sending it traffic", 10*time.Minute)
	s.host(edge1).Unreachable = true
	s.Crash()
	s.Wait(time.Minute)
	assert.Zero(t, app.Removed)
}

func TestAHopThatWaitsItsTurnIsSilent(t *testing.T) {
	moving := func(t *testing.T) tunedSite {
		s := tuned(t, usual)
		s.balancers = balancers{apiOnly.with(func(b *Balancer) { b.Address, b.Soak = newName, "2h" })}
		s.commit(medium)
		s.untilWrite(repoint)
		return s
	}
	for name, begin := range map[string]func(*testing.T) *Sim{
		"behind a paused move": func(t *testing.T) *Sim {
			s := moving(t)
			s.Pause(0)
			return s.Sim
		},
		"behind a soak": func(t *testing.T) *Sim {
			s := moving(t)
			s.Expect(report.Waiting, "the soak", time.Hour)
			return s.Sim
		},
		"behind the slow drain of a control node": func(t *testing.T) *Sim {
			t.Parallel()
			s, control := cloudSite(t, Options{})
			s.setVersion(36)
			for _, node := range control {
				s.Run(kubemodel.Workload{Name: node, Replicas: 1, StopTime: time.Hour}, node)
			}
			s.Commit(cloudSource("", apiOnly))
			s.rest()
			s.Commit(cloudSource(expiry.Lifecycle, apiOnly))
			untilDraining(s)
			s.Commit(withProfile(cloudSource(expiry.Lifecycle, apiOnly), medium))
			return s
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.Wait(3 * time.Minute)
			s.Writes = nil
			s.Wait(5 * time.Minute)
			assert.Empty(t, s.Writes)
			s.assertStatus(report.LatencyProgressing, "")
		})
	}
}
