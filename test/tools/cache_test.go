package tools

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// script installs with a shell script, whose $1 is the folder to fill.
type script string

const installsWidget script = `echo run >> "$1.runs"; mkdir -p "$1/bin"; touch "$1/bin/widget"`

func (script) String() string { return "by script" }
func (script) needs() string  { return "sh" }

func (s script) commands(ctx context.Context, dir string) ([]*exec.Cmd, error) {
	return []*exec.Cmd{exec.CommandContext(ctx, "sh", "-c", string(s), "sh", dir)}, nil
}

func widget(sources ...source) bundle {
	return bundle{name: "widget", version: "1", tools: []Tool{"widget"}, sources: sources, cure: "buy a widget"}
}

func newCache(t *testing.T) cache { return cache{root: t.TempDir(), progress: io.Discard} }

func TestConcurrentCallersInstallOnce(t *testing.T) {
	c := newCache(t)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			dir, err := c.ensure(t.Context(), widget(installsWidget))
			assert.NoError(t, err)
			assert.FileExists(t, binary(dir, "widget"))
		})
	}
	callers.Wait()
	assert.Equal(t, "run", Tail(filepath.Join(c.root, "widget-1.runs"), 10))
}

func TestInterruptedInstallStartsAfresh(t *testing.T) {
	c := newCache(t)
	_, err := c.ensure(t.Context(), widget(installsWidget+`; touch "$1/debris"; kill -9 $$`))
	require.Error(t, err)

	dir, err := c.ensure(t.Context(), widget(installsWidget))
	require.NoError(t, err)
	assert.NoFileExists(t, filepath.Join(dir, "debris"))
	assert.Equal(t, "run\nrun", Tail(dir+".runs", 10))
}

func TestNextSourceFollowsAFailure(t *testing.T) {
	dir, err := newCache(t).ensure(t.Context(), widget(script("exit 1"), script("true"), installsWidget))
	require.NoError(t, err)
	assert.FileExists(t, binary(dir, "widget"))
}

func TestFailureCarriesTheLogAndTheCure(t *testing.T) {
	_, err := newCache(t).ensure(t.Context(), widget(script("echo disk $((1+1)) is full; exit 1")))
	require.ErrorContains(t, err, "disk 2 is full")
	require.ErrorContains(t, err, "buy a widget")
}

func TestWaitingForTheLockEndsWithTheContext(t *testing.T) {
	c := newCache(t)
	held, err := c.lock(t.Context(), filepath.Join(c.root, "widget-1.lock"), widget())
	require.NoError(t, err)
	defer held.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = c.ensure(ctx, widget(installsWidget))
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestMotoWithoutPythonSaysWhatToInstall(t *testing.T) {
	t.Setenv(CacheVariable, t.TempDir())
	t.Setenv("PATH", t.TempDir())
	_, err := Path(t.Context(), Moto)
	require.ErrorContains(t, err, "install micromamba, or Python")
}

func TestModulesHoldThePinnedVersions(t *testing.T) {
	for name, requirement := range map[string]string{
		"etcd":                 "go.etcd.io/etcd/server/v3 v" + EtcdVersion,
		"helm":                 "helm.sh/helm/v4 v" + helmVersion,
		"kwok":                 "sigs.k8s.io/kwok v" + kwokVersion,
		"kubernetes":           "k8s.io/kubernetes v" + KubernetesVersion,
		"kubernetes-next":      "k8s.io/kubernetes v" + nextKubernetesVersion,
		"cluster-api":          "sigs.k8s.io/cluster-api/test v" + ClusterAPIVersion,
		"karpenter":            "sigs.k8s.io/karpenter v" + KarpenterVersion,
		"source-controller":    "github.com/fluxcd/source-controller v" + sourceControllerVersion,
		"kustomize-controller": "github.com/fluxcd/kustomize-controller v" + kustomizeControllerVersion,
		"keda":                 "github.com/kedacore/keda/v2 v" + kedaVersion,
		"kubeconform":          "github.com/yannh/kubeconform v" + kubeconformVersion,
		"golangci-lint":        "github.com/golangci/golangci-lint/v2 v" + golangciLintVersion,
	} {
		folder, err := moduleFolder(name)
		require.NoError(t, err)
		goMod, err := os.ReadFile(filepath.Join(folder, "go.mod"))
		require.NoError(t, err)
		assert.Regexp(t, regexp.QuoteMeta(requirement)+`\s`, string(goMod))
	}
}
