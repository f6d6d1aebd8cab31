//go:build soak

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gitserver"
	"github.com/nodetide/nodetide/test/invariant"
)

var endure = flag.Duration("endure", time.Hour, "how long the daemon is kept at work")

const recordSize = "the record's bytes"

// endurance is one daemon, whose group is replaced again and again.
type endurance struct {
	*ordeal
	git    *remote
	daemon replica
	dice   *rand.Rand
	// samples holds each gauge's value after every round.
	samples map[string][]float64
}

func TestEndurance(t *testing.T) {
	e := &endurance{ordeal: newOrdeal(t, 3), git: newRemote(t), dice: rand.New(rand.NewPCG(1, 1)), samples: map[string][]float64{}}
	e.guarded("web", 4, 3)
	e.guarded("lone", 1, 1)
	e.watcher = e.watch(invariant.Limits{MaxUnavailable: invariant.Count(1)})
	first := e.commit(0)
	e.daemon = startReplica(t, e.command("run", e.git.URL, "--path", "clusters/dev", "--git-ca-file", e.git.CAFile, "--interval", "1s", "--git-timeout", "2s"))
	e.awaitStatus("the daemon", settledAt(first))

	rounds := 0
	for began := time.Now(); time.Since(began) < *endure && !t.Failed(); {
		rounds++
		e.play(rounds)
		e.sample()
		assert.Empty(t, e.watcher.Violations())
	}
	t.Logf("%d rounds replaced %d machines", rounds, len(e.instances(ended)))
	// The first quarter fills the caches and the history.
	for name, samples := range e.samples {
		early, late := median(samples[rounds/4:rounds/2]), median(samples[rounds*3/4:])
		t.Logf("%s: %.0f in the second quarter, %.0f in the last", name, early, late)
		assert.LessOrEqual(t, late, 1.15*early, name)
	}
	assert.Zero(t, e.daemon.stop(syscall.SIGTERM))
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

func (e *endurance) commit(round int) string {
	return e.git.push(fmt.Sprint("Round ", round), e.cluster("disruption: {maxUnavailable: 1}"), lifecycle(fmt.Sprintf("expireAfter: %dd", 30+round)),
		manifest("NodeGroup", "workers", "provider: autoScaling", "existing: {name: workers}", "rollout: {maxSurge: 1, soak: 1s}"))
}

// play replaces every machine, while AWS fails, Git is away for a while, and a broken commit precedes a good one.
func (e *endurance) play(round int) {
	image := fmt.Sprintf("ami-%017x", round)
	e.AWS.SetFaults(awssim.Faults{ThrottleRate: 0.15 * e.dice.Float64(), FailureRate: 0.1 * e.dice.Float64(), LostReplyRate: 0.05 * e.dice.Float64()})
	require.NoError(e.t, e.AWS.SetGroupImage("workers", image))

	broken := e.git.push("Break it", e.cluster(fmt.Sprint("noSuchField: ", round)))
	e.awaitStatus("the rejection", func(r report.Report) bool {
		return r.SourceProblem != nil && r.SourceProblem.Revision != nil && r.SourceProblem.Revision.ID == broken
	})
	e.git.SetMode([]gitserver.Mode{gitserver.Unreachable, gitserver.Silent}[round%2])
	commit := e.commit(round)
	e.awaitStatus("the outage", func(r report.Report) bool { return r.SourceProblem != nil && r.SourceProblem.Revision == nil })
	e.git.SetMode(gitserver.Up)

	for replaced := range len(e.old) {
		e.until("an old machine to end", func() bool {
			return len(e.instances(func(i awssim.Instance) bool { return alive(i) && i.Image != image })) < len(e.old)-replaced
		})
	}
	e.awaitStatus("the round to end", settledAt(commit))
	e.AWS.ClearFaults()
	e.AWS.ResetCalls()
	assert.Len(e.t, e.instances(alive), len(e.old))
	if round%10 == 0 {
		e.expireWatches([]replica{e.daemon})
	}
}

func (e *endurance) sample() {
	status, text := e.daemon.get("/metrics")
	require.Equal(e.t, http.StatusOK, status)
	for _, name := range []string{"go_goroutines", "process_resident_memory_bytes", "process_open_fds"} {
		value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(text)[1], 64)
		require.NoError(e.t, err)
		e.samples[name] = append(e.samples[name], value)
	}
	record, err := e.Client.CoreV1().ConfigMaps("kube-system").Get(e.ctx, "nodetide-state", metav1.GetOptions{})
	require.NoError(e.t, err)
	require.NotEmpty(e.t, record.Data["data.json"])
	e.samples[recordSize] = append(e.samples[recordSize], float64(len(record.Data["data.json"])))
}
