package bench

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/test/sandbox"
)

// The daemon reads the cluster and settles. Then every node comes due, with no slot in the budget, so that each pass is a busy one.
func BenchmarkMemory(b *testing.B) {
	const nodes, chartLimit = 5000, int64(1 << 30)
	l := newLab(b, sandbox.Options{NodeGracePeriod: time.Hour})
	l.populate(nodes)
	manifests := func(budget, expiry string) string {
		return clusterManifest(l.uid, budget) + groupManifests() + manifest("NodeLifecycle", "all", "expireAfter: "+expiry)
	}
	source := l.source(manifests("10%", "30d"))
	b.Setenv("GOMEMLIMIT", fmt.Sprint(chartLimit))
	daemon := l.start(program(b, "nodetide"), "run", source, "--interval", "1s")
	l.await("the daemon", l.settled(""))
	settled := peakOf(b, daemon)
	row("the daemon's peak memory, until settled", megabytes(settled), "the chart's limit: "+megabytes(chartLimit), ratio(settled, chartLimit, 0.5))

	require.NoError(b, os.WriteFile(source, []byte(manifests("0", "12h")), 0o600))
	l.await("every node to be due", l.statusHas(fmt.Sprintf(`"blocked":%d`, nodes)))
	for round := range 100 {
		l.touchPod(round)
		time.Sleep(300 * time.Millisecond)
	}
	busy := peakOf(b, daemon)
	row("the daemon's peak memory, with every node due", megabytes(busy), "the chart's limit: "+megabytes(chartLimit), ratio(busy, chartLimit, 0.5))
}

func (l *lab) touchPod(n int) {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{"touched":"%d"}}}`, n)
	_, err := l.Client.CoreV1().Pods("shop").Patch(l.ctx, podName(n), types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(l.b, err)
}

func peakOf(b *testing.B, p *process) int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	require.NoError(b, err)
	kilobytes, err := strconv.ParseInt(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 10, 64)
	require.NoError(b, err)
	return kilobytes << 10
}
