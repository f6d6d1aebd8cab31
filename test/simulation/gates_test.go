package simulation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const (
	onErrors  = "prometheus: {query: " + ErrorRate + ", max: 0.01}"
	onAlerts  = "alerts: {matchLabels: {severity: critical}}"
	onJob     = "job: {fromCronJob: {namespace: storage, name: in-sync}}"
	blamed    = "gate shop passed before a drain, and for 5m after it fails"
	jobFailed = "FailureTarget Failed BackoffLimitExceeded"
)

func gate(body string) string { return document("HealthGate", "shop", body) }

// gated is a group of ours under one gate, with a pod on each node.
type gated struct {
	*Sim
	*Prometheus
	group Owned
	body  string
	old   []string
}

func newGated(t *testing.T, size int, body string, options Options) *gated {
	g := &gated{Sim: New(t, options), group: pool(size), body: body}
	g.Prometheus = g.AddPrometheus()
	g.old = create(g.Sim, g.group)
	g.Run(kubemodel.Workload{Name: "web", Replicas: size}, g.old...)
	return g
}

func openGated(t *testing.T, size int, body string) *gated {
	t.Parallel()
	return newGated(t, size, body, Options{})
}

func (g *gated) roll(image string) {
	g.group.Image = image
	g.Commit(Source{Owned: []Owned{g.group}, More: gate(g.body)})
}

func (g *gated) failure() string {
	plan := g.Plan()
	if group := plan.Group(g.group.Name); group != nil {
		return group.Failure()
	}
	return ""
}

func TestAnImageThatFailsUsersWithEveryPodReadyCostsOneNode(t *testing.T) {
	t.Parallel()
	atEachWrite(t, func(t *testing.T, write int) int {
		g := newGated(t, 4, onErrors, Options{})
		g.ErrsOn = imageB
		g.CrashAfter(write)
		g.roll(imageB)
		g.Expect(report.Blocked, blamed+" at 0.25 (at most 0.01)", time.Hour)
		g.Settle()
		assert.Equal(t, g.old, g.Ready())
		assert.Empty(t, g.Cordoned())
		assert.Len(t, g.Launched(imageB), 1)
		assert.Equal(t, report.GatePasses, g.Plan().Gates[0].Answer)
		return len(g.Writes)
	})
}

func TestEachDrainWaitsForPassesAfterTheLast(t *testing.T) {
	g := openGated(t, 3, onErrors+", interval: 5m")
	g.roll(imageB)
	g.Converge()
	assertRuns(g.Sim, g.group)
	for i, began := range g.When(cordon)[1:] {
		assert.GreaterOrEqual(t, began.Sub(g.When(terminate)[i]), 10*time.Minute)
	}
	assert.GreaterOrEqual(t, g.Now().Sub(g.When(terminate)[2]), 10*time.Minute, "the last drain is judged too")
}

func TestAnUnknownAnswerHoldsAndNeverRollsBack(t *testing.T) {
	vector := `{"status":"success","data":{"resultType":"vector","result":[%s]}}`
	for reason, set := range map[string]func(*Prometheus){
		"connection refused":    func(p *Prometheus) { p.Down = true },
		"returns no series":     func(p *Prometheus) { p.Answer = fmt.Sprintf(vector, "") },
		"a value is NaN":        func(p *Prometheus) { p.Answer = fmt.Sprintf(vector, `{"metric":{},"value":[1,"NaN"]}`) },
		"the query was refused": func(p *Prometheus) { p.Answer = "<html>" },
	} {
		t.Run(reason, func(t *testing.T) {
			g := openGated(t, 3, onErrors)
			g.roll(imageB)
			untilDraining(g.Sim)
			set(g.Prometheus)
			g.Wait(3 * time.Hour)
			assert.True(t, g.Says(report.Blocked, reason))
			assert.Empty(t, g.failure())
			assert.Len(t, g.When(cordon), 1)
			assert.Equal(t, g.old, g.Surviving(g.old))
			g.Down, g.Answer = false, ""
			g.Converge()
			assertRuns(g.Sim, g.group)
		})
	}
}

func TestAFailureBeforeAnyDrainOnlyHolds(t *testing.T) {
	g := openGated(t, 3, onErrors)
	g.Incident = true
	g.roll(imageB)
	g.Wait(2 * time.Hour)
	assert.True(t, g.Says(report.Blocked, "gate shop fails at 1 (at most 0.01)"))
	assert.Empty(t, g.failure())
	assert.Empty(t, g.Launched(imageB))
	g.Writes = nil
	g.Wait(time.Hour)
	assert.Empty(t, g.Writes, "the same answer is not stored again")
	g.Incident = false
	g.Converge()
	assertRuns(g.Sim, g.group)
}

func TestErrorsAndFailuresInTurnNeitherPassNorFail(t *testing.T) {
	g := openGated(t, 3, onErrors)
	g.roll(imageB)
	untilDraining(g.Sim)
	g.Incident = true
	for range 60 {
		g.Down = !g.Down
		g.Wait(time.Minute)
	}
	assert.Len(t, g.When(cordon), 1)
	assert.Empty(t, g.When(terminate))
	assert.Empty(t, g.failure())
}

func TestAGateThatFailsAfterTheLastDrainRollsBack(t *testing.T) {
	g := openGated(t, 2, onErrors)
	g.roll(imageB)
	untilTerminated(g.Sim, 2)
	g.ErrsOn = imageB
	g.Expect(report.Blocked, blamed, time.Hour)
	g.Settle()
	assertRuns(g.Sim, pool(2))
}

func TestARestartOfPrometheusKeepsAnAlertGateShut(t *testing.T) {
	g := openGated(t, 3, onAlerts+", failAfter: 1d")
	g.roll(imageB)
	untilTerminated(g.Sim, 1)
	g.Alerts["DiskFull"] = "firing"
	g.Wait(2 * time.Minute)
	g.Restarted, g.Alerts["DiskFull"] = true, "pending"
	g.Wait(10 * time.Minute)
	assert.Contains(t, g.Plan().Gates[0].Detail, "alert Watchdog does not fire")
	g.Restarted = false
	g.Wait(10 * time.Minute)
	assert.Equal(t, "fails at 1 (at most 0): DiskFull", g.Plan().Gates[0].Standing())
	assert.Len(t, g.When(cordon), 1)
	clear(g.Alerts)
	g.Converge()
}

func TestAGateHoldsOnlyItsOwnGroups(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	s.AddPrometheus().Alerts["NodeDown"] = "firing"
	a, b := addWorkers(s, 2), addWorkers(s, 2, func(g *awssim.GroupSpec) { g.Name = "others" })
	s.Commit(Source{Lifecycle: expiry.Lifecycle, Groups: []Group{{Name: "workers"}, {Name: "others"}}, More: gate("nodeGroups: [others], " + onAlerts)})
	s.Wait(2 * time.Hour)
	assert.Empty(t, s.Surviving(a))
	assert.Equal(t, b, s.Surviving(b))
}

func TestAJobMustSucceedBeforeEachDrain(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	s.AddPrometheus()
	addWorkers(s, 2)
	source := Source{Lifecycle: expiry.Lifecycle, More: gate(onJob)}
	s.Commit(source)
	for i, step := range []struct {
		conditions string
		drained    int
	}{{jobFailed, 0}, {jobFailed, 0}, {"Complete", 0}, {"FailureTarget Failed DeadlineExceeded", 1}, {"Complete", 1}} {
		s.Until("a Job", time.Hour, func() bool { return len(s.Kube.Jobs) > i })
		s.Crash()
		s.Wait(2 * time.Minute)
		require.Len(t, s.Kube.Jobs, i+1, "a restart finds its Job")
		assert.Len(t, s.When(cordon), step.drained)
		assert.Len(t, s.When(terminate), step.drained)
		s.Kube.EndJob(step.conditions)
	}
	s.Wait(time.Hour)
	s.Converge()
	assert.Len(t, s.When(terminate), 2)
	assert.Len(t, s.Kube.Jobs, 5)
}

func TestTheOperatorSaysWhomAGateMayAsk(t *testing.T) {
	for body, refusal := range map[string]string{onJob: "not given --allow-gate-jobs storage", onErrors: "given no --prometheus-url"} {
		t.Run(refusal, func(t *testing.T) {
			s, _ := workers(t, 2)
			s.Commit(Source{Lifecycle: expiry.Lifecycle, More: gate(body)})
			s.Settle()
			assert.True(t, s.Says(report.Blocked, refusal))
			assert.Len(t, s.AWS.Instances(), 2)
			assert.Empty(t, s.Kube.Jobs)
		})
	}
}

func TestNoGateHoldsTheWayBack(t *testing.T) {
	for name, back := range map[string]func(g *gated){
		"abort":  func(g *gated) { require.True(g.t, g.Abort("pool")) },
		"revert": func(g *gated) { g.roll(imageA) },
		"revert, with the new nodes retired by hand": func(g *gated) {
			for _, instance := range g.Launched(imageB)[:2] {
				g.Retire(instance.PrivateDNSName, true)
			}
			g.roll(imageA)
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := openGated(t, 4, onErrors)
			g.roll(imageB)
			untilTerminated(g.Sim, 2)
			g.Down = true
			g.Wait(20 * time.Minute)
			back(g)
			g.Wait(2 * time.Hour)
			assertRuns(g.Sim, pool(4))
		})
	}
}

func TestNoGateHoldsAGroupThatAnotherToolPutsBack(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	prometheus, source := s.AddPrometheus(), Source{Groups: declared.Groups, More: gate(onAlerts)}
	addWorkers(s, 4)
	group := s.Group("workers")
	require.NoError(t, s.AWS.SetGroupImage("workers", imageB))
	s.Commit(source)
	untilTerminated(s, 2)
	prometheus.Down = true
	s.Wait(20 * time.Minute)
	accepted(s.AWS.AutoScaling().UpdateAutoScalingGroup(t.Context(), &autoscaling.UpdateAutoScalingGroupInput{
		AutoScalingGroupName: &group.Name, LaunchTemplate: &types.LaunchTemplateSpecification{LaunchTemplateName: &group.Name, Version: new("1")},
	}))
	s.Wait(2 * time.Hour)
	for _, instance := range s.Members("workers") {
		assert.Equal(t, awssim.DefaultImage, instance.Image)
	}
}

func TestANightDoesNotProveAnImage(t *testing.T) {
	t.Parallel()
	w := newTown(t, layouts["created host"], 2, Options{})
	prometheus := w.AddPrometheus()
	w.Crash()
	prometheus.ErrsOn, w.source.More, w.source.Owned[0].Image = imageB, gate(onErrors), imageB
	w.begin()
	untilDraining(w.Sim)
	prometheus.Down = true
	w.waitUntil(w.night.To)
	prometheus.Down = false
	w.Expect(report.Blocked, blamed, time.Hour)
	w.Settle()
	for _, instance := range w.Members(w.group) {
		assert.Equal(t, imageA, instance.Image)
	}
}

func TestAJobSpeaksForTheEndOfASoak(t *testing.T) {
	g := openGated(t, 2, onJob)
	g.group.Rollout = "soak: 30m"
	g.roll(imageB)
	g.Until("the first Job", time.Hour, func() bool { return len(g.Kube.Jobs) == 1 })
	g.Kube.EndJob("Complete")
	g.Until("the second", time.Hour, func() bool { return len(g.Kube.Jobs) == 2 })
	assert.GreaterOrEqual(t, g.Now().Sub(first(g.Sim, cordon)), 30*time.Minute)
}

func TestNoGateHoldsRepairOrAnInterruption(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	s.AddPrometheus().Down = true
	nodes := addWorkers(s, 6, func(g *awssim.GroupSpec) { g.Spot = true })
	s.AWS.AddQueue(listening.Queue)
	s.Wait(20 * time.Minute)
	s.Commit(Source{Queue: listening.Queue, Lifecycle: "repair: {notReadyFor: 5m}", More: gate(onErrors)})
	s.Wait(time.Minute)
	s.Advise(nodes[0], s.AWS.RecommendRebalance)
	s.Wait(20 * time.Minute)
	(&life{Sim: s, dice: rand.New(rand.NewPCG(1, 1))}).cutOff(nodes[1:2])
	s.Wait(time.Hour)
	assert.Equal(t, nodes[2:], s.Surviving(nodes))
}

func TestNoGateHoldsANight(t *testing.T) {
	t.Parallel()
	w := newTown(t, layouts["created host"], 3, Options{})
	w.AddPrometheus().Down = true
	w.Crash()
	w.source.More = gate(onErrors)
	w.sleep()
	w.wake()
}

func TestAFixGoesPastTheGatesOnRequest(t *testing.T) {
	g := openGated(t, 3, onErrors)
	g.Incident = true
	g.roll(imageB)
	g.Expect(report.Blocked, "gate shop fails", time.Hour)
	g.RollPastGates("pool")
	untilDraining(g.Sim)
	assert.Contains(t, g.Plan().Overrides[0], "roll of group pool past its gates")
	g.Converge()
	assertRuns(g.Sim, g.group)
	g.Retire(g.Ready()[0], false)
	g.Expect(report.Blocked, "gate shop fails", time.Hour)
}

func TestAGateIsAskedBetweenNodesOfAMaintenance(t *testing.T) {
	y := openYard(t, 3)
	alerts := y.AddPrometheus().Alerts
	y.Crash()
	y.source.More += gate(onAlerts)
	y.maintain("patch", ofWorkers+patching)
	first := untilDraining(y.Sim)
	alerts["SlowDisks"] = "firing"
	y.Wait(time.Hour)
	assert.Len(t, y.When(cordon), 1)
	assert.Empty(t, y.Cordoned(), "%s is back in service", first)
	clear(alerts)
	y.Converge()
	assert.Len(t, y.When(cordon), 3)
}

func TestAReleaseCountsOnlyItsHealthyTime(t *testing.T) {
	g := openGated(t, 2, onErrors)
	for _, image := range []string{imageB, imageC} {
		g.AWS.PublishImage("/latest", image, "1.34")
	}
	release := func() *report.Release { return g.Plan().Groups[0].Release }
	inService := func() float64 { return release().InService(g.Now()).Minutes() }
	g.roll(imageB)
	g.Converge()
	began := inService()
	assert.Less(t, began, 4.0)
	assert.Equal(t, imageB, release().Image)
	g.Wait(30 * time.Minute)
	g.Crash()
	g.Wait(30 * time.Minute)
	g.Down = true
	g.Wait(time.Hour)
	assert.InDelta(t, began+60, inService(), 1)
	g.Down = false
	g.Wait(time.Hour)
	assert.InDelta(t, began+120, inService(), 1)
	g.Incident = true
	g.Wait(10 * time.Minute)
	g.Incident = false
	g.Wait(time.Hour)
	assert.InDelta(t, 60, inService(), 1, "a gate that keeps failing voids what went before")
	g.Stop(true)
	g.Wait(Day)
	g.Down = true
	g.Stop(false)
	g.Wait(time.Minute)
	assert.Less(t, inService(), 62.0, "nobody saw when it ceased to be healthy")
	g.Down = false
	g.roll(imageC)
	g.Converge()
	assert.Less(t, inService(), 4.0)
}

// TestRandomGates rolls out good and bad images, while Prometheus comes and goes and the daemon is killed.
func TestRandomGates(t *testing.T) {
	eachSeed(t, *seeds/5, func(t *testing.T, options Options) {
		dice := rand.New(rand.NewPCG(options.Seed, 10))
		g := newGated(t, 2+dice.IntN(4), onErrors, options)
		l := &life{Sim: g.Sim, dice: dice}
		g.group.Surge, g.group.Rollout = pick(l, "1", "2"), pick(l, "", "soak: 10s", "canary: 0")
		bad := l.oneIn(2)
		if bad {
			g.ErrsOn = imageB
		}
		g.Down = l.oneIn(3)
		g.roll(imageB)
		for range 8 {
			l.Wait(l.upTo(time.Minute, 5*time.Minute, 20*time.Minute))
			if g.Down = l.oneIn(2); l.oneIn(3) {
				l.CrashAfter(1 + dice.IntN(6))
			}
		}
		g.Down = false
		l.Wait(2 * time.Hour)
		l.Settle()
		switch runs := l.Members(g.group.CloudName())[0].Image; {
		case bad && (runs == imageB || !strings.Contains(g.failure(), blamed)):
			l.violate(invariant.Gates, "an image that fails its users was not rolled back")
		case !bad && runs != imageB:
			l.violate(invariant.Gates, "a good image was not rolled out: %s", g.failure())
		}
		l.requireSound()
	})
}
