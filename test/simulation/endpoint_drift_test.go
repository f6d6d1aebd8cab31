package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// deeds returns the writes other than to nodetide's own state.
func (s *Sim) deeds() (deeds []string) {
	for _, write := range s.Writes {
		if !strings.HasPrefix(write.What, "save the") && !strings.HasPrefix(write.What, "announce") {
			deeds = append(deeds, write.What)
		}
	}
	return deeds
}

func fieldsOf(r report.Report) (fields []string) {
	for _, change := range r.Changes {
		for _, field := range change.Fields {
			fields = append(fields, field.Name+": "+field.Before+" > "+field.After)
		}
	}
	return fields
}

func TestDriftIsShownExactlyAndMended(t *testing.T) {
	for name, c := range map[string]struct {
		drift  func(s *site)
		fields []string
		deeds  []string
	}{
		"only cluster-info is stale": {
			func(s *site) { s.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) { k.Discovery = firstNode }) },
			[]string{"cluster-info: 192.0.2.1:6443 > api.example:6443"}, []string{"point cluster-info at api.example:6443"},
		},
		"a certificate lacks a name that the configuration has": {
			func(s *site) { s.host("c2").API.Names = []string{"192.0.2.2", "c2"} },
			[]string{"names in the certificate of c2:  > api.example"}, []string{"reissue the API certificate of c2 (+api.example)"},
		},
		"one kubelet of a control node goes through another": {
			func(s *site) { s.host("c3").Kubeconfigs[world.KubeletConf] = firstNode },
			[]string{"kubeconfigs of 1 control node: 192.0.2.1:6443 > api.example:6443"}, []string{"point kubelet.conf of c3 at api.example:6443"},
		},
		"Cilium is pinned to a control node": {
			func(s *site) { s.Kube.EditKubeadm(func(*kubemodel.Kubeadm) { s.cilium.Server = firstNode }) },
			[]string{"DaemonSet kube-system/cilium: 192.0.2.1:6443 > api.example:6443"}, []string{"point DaemonSet kube-system/cilium at api.example:6443"},
		},
		"nginx is stopped": {
			func(s *site) { s.host(edge1).Nginx.Running = false },
			nil, []string{"configure nginx on 192.0.2.101 for front_6f1f3c1e"},
		},
		"its file is edited": {
			func(s *site) { s.host(edge1).Nginx.Files["front_6f1f3c1e"] += "# mine\n" },
			nil, []string{"configure nginx on 192.0.2.101 for front_6f1f3c1e"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := siteWith(t, front)
			c.drift(s)
			preview := s.Preview(siteSource(front))
			if assert.Len(t, preview.Changes, 1) && c.fields != nil {
				assert.Equal(t, c.fields, fieldsOf(preview))
			}
			assert.Equal(t, report.ByDrift, preview.Changes[0].Cause)
			s.Wait(10 * time.Minute)
			s.rest()
			assert.Equal(t, c.deeds, s.deeds())
			s.assertSettled(at(apiName, 6443))
		})
	}
}

func TestOnlyKubeconfigsThatUseTheEndpointMove(t *testing.T) {
	s := siteWith(t)
	s.host("c2").Kubeconfigs[world.KubeletConf] = firstNode
	s.host("c3").API.Issuer = "https://192.0.2.1:6443"
	assert.Contains(t, strings.Join(s.Preview(siteSource(front)).Notes, "\n"), "the service account issuer https://192.0.2.1:6443 names the old endpoint")
	s.commit(front)
	s.rest()
	assert.Equal(t, []string{
		"point admin.conf of c1 at api.example:6443", "point admin.conf, kubelet.conf of c2 at api.example:6443", "point admin.conf of c3 at api.example:6443",
	}, slices.DeleteFunc(s.deeds(), func(deed string) bool { return !strings.Contains(deed, ".conf of c") }))
}

func TestControlNodesThatJoinGetTheNamesInUse(t *testing.T) {
	s := siteWith(t, front)
	for _, node := range []string{"c2", "c3"} {
		s.host(node).Down = true
		s.Kube.DeleteNode(node)
	}
	s.commit(renamed)
	s.untilWrite("edit certSANs")
	s.addControl(4)
	s.untilWrite(repoint)
	s.addControl(5)
	s.rest()
	assert.Equal(t, []string{"192.0.2.1", "192.0.2.4", "192.0.2.5"}, s.host(edge1).Nginx.Serves()["6443/tcp"])
	s.assertEndpoint(at(newName, 6443))
	assert.NotContains(t, s.host("c5").API.Names, apiName)
}

func TestTheEndpointLeavesADeadControlNode(t *testing.T) {
	s := siteWith(t, front)
	s.reach()
	s.Kube.Server = world.Address{}
	s.host("c1").Down = true
	s.Until("the workers to lose the API", time.Hour, func() bool { return len(s.Ready()) == 2 })
	s.Until("them to be back", 15*time.Minute, func() bool { return len(s.Ready()) == 4 })
	// Its pod of kube-proxy cannot be replaced, so the move stays open.
	s.Expect(report.Waiting, "to roll out", 15*time.Minute)
	s.host("c1").Down = false
	s.Wait(5 * time.Minute)
	s.rest()
	s.assertSettled(at("192.0.2.2", 6443))
}

func TestAnEndpointOfSomeoneElsesIsLeftAloneOrTakenOver(t *testing.T) {
	t.Parallel()
	s := &site{Sim: New(t, Options{})}
	theirs := at("theirs.example", 6443)
	s.Kubeadm(theirs)
	s.Hosts.Outside = func(address world.Address) ([]world.Address, bool) {
		return []world.Address{firstNode}, address == theirs
	}
	s.addControl(1)
	s.addWorker(1)
	addEdges(s.Sim)
	s.reach(plain)
	assert.Zero(t, s.host("c1").Reads)

	s.commit(front)
	assert.Equal(t, "moved to another balancer", planned(s.Sim, moveID).Why)
	s.rest()
	s.assertSettled(at(apiName, 6443))
}

func TestWithoutHostCredentials(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2, Options{})
	s.NoHostKey = true
	s.reach()
	assert.Subset(t, fieldsOf(s.Preview(siteSource(front))), []string{
		"front.ports: (not seen) > 443/tcp, 6443/tcp", "controlPlaneEndpoint: 192.0.2.1:6443 > api.example:6443",
	})
	s.commit(front)
	s.Expect(report.Blocked, "cannot be seen: no SSH key", time.Minute)
	s.Settle()
	assert.Empty(t, s.deeds())
}

func TestAnIdleDaemonWritesNothingAndReadsNoWorker(t *testing.T) {
	s := siteWith(t, front)
	for _, m := range s.Hosts.Machines() {
		m.Reads = 0
	}
	s.Wait(2 * time.Hour)
	s.Crash()
	s.Wait(2 * time.Hour)
	assert.Empty(t, s.Writes)
	for _, m := range s.Hosts.Machines() {
		if m.API != nil || m.IP == edge1 {
			assert.InDelta(t, 30, m.Reads, 3, m.IP)
		} else {
			assert.Zero(t, m.Reads, m.IP)
		}
	}
}
