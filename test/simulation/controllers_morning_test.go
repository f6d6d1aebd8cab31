package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/simulation/controllermodel"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestOurLimitIsNeverTakenForAPoolsOwn(t *testing.T) {
	for name, patch := range map[string]string{
		"its own are applied again": `{"spec": {"limits": {"memory": "1Ti"}}}`,
		"ours is taken off":         `{"spec": {"limits": {"cpu": null, "memory": "1Ti"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, Options{Tolerance: worstDelay}, ofPool(false))
			l.sleepFor(time.Hour)
			l.Wait(30 * time.Minute)
			require.NoError(t, l.Controllers.EditAsOthers("nodepools", patch))
			l.Wait(40 * time.Minute)
			l.Converge()
			assert.NotEmpty(t, l.Ready())
			assert.Empty(t, l.Controllers.Marks())
		})
	}
}

func TestAMachineThatIsStuckInDeletionHoldsNoOther(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, shapes["a fixed MachineDeployment"])
	require.NoError(t, l.Controllers.EditAsOthers("machines", `{"metadata": {"annotations": {"pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup": ""}}}`))
	l.Retire(l.Ready()[0], false)
	l.Wait(20 * time.Minute)
	require.Len(t, l.Cordoned(), 1)
	l.sleepFor(time.Hour)
	l.Wait(30 * time.Minute)
	assert.Len(t, l.Kube.Facts().Nodes, 1)
	l.Wait(45 * time.Minute)
	assert.Len(t, l.Kube.Facts().Nodes, 3)
	assert.Empty(t, l.Controllers.Marks())
}

func TestAGroupWakesWhileItsOwnRollIsStuck(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, ofDeployment(controllermodel.Deployment{Min: 2, Max: 5, RollsItself: true}))
	l.Run(kubemodel.Workload{Name: "controller", Replicas: 1, Labels: map[string]string{"cluster.x-k8s.io/provider": "cluster-api"}})
	l.sleepFor(time.Hour)
	l.Wait(30 * time.Minute)
	require.Len(t, l.Ready(), 1)
	l.Controllers.SetImage(deployment, controllermodel.NeverJoins)
	l.Wait(40 * time.Minute)
	_, groups := l.Controllers.Truth()
	assert.True(t, groups[0].Rolling)
	assert.Equal(t, []int{2, 5, 3}, []int{groups[0].Min, groups[0].Max, groups[0].Desired})
}

func TestTheDaemonSpendsNoNightOnANodeThatNothingWouldReplace(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, ofPool(false))
	l.Install(l.Ready()[0])
	l.sleepFor(time.Hour)
	l.Expect(report.Refused, "could run on no host", 10*time.Minute)
	assert.Empty(t, l.Cordoned())
}

func TestUninstallWakesAControllersGroupWithNoRecord(t *testing.T) {
	eachShape(t, func(l *lab) {
		l.sleepFor(12 * time.Hour)
		l.Wait(30 * time.Minute)
		l.LoseState("record", "")
		l.Uninstall()
		l.Wait(20 * time.Minute)
		assert.NotEmpty(l.t, l.Ready())
		assert.Empty(l.t, l.Controllers.Marks())
	})
}
