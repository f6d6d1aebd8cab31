package bench

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

const (
	day      = 24 * time.Hour
	patience = 15 * time.Minute
)

// program is one that `make bench` has built.
func program(b *testing.B, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", "bin", name))
	require.NoError(b, err)
	require.FileExists(b, path, "run this through `make bench`")
	return path
}

func tool(b *testing.B, name tools.Tool) string {
	path, err := tools.Path(b.Context(), name)
	require.NoError(b, err)
	return path
}

func row(name, ours, theirs, verdict string) {
	fmt.Printf("\n| %s | %s | %s | %s |\n", name, ours, theirs, verdict)
}

// ratio judges ours over theirs.
func ratio[N ~int | ~int64](ours, theirs N, most float64) string {
	got := float64(ours) / float64(theirs)
	return fmt.Sprintf("%.2f; %s %.2f", got, judge(got <= most), most)
}

func judge(met bool) string {
	if met {
		return "within"
	}
	return "MISSES"
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }
func millis(d time.Duration) string  { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
func megabytes(n int64) string       { return fmt.Sprintf("%d MB", n>>20) }

func percentile[N ~int64](samples []N, percent int) N {
	return slices.Sorted(slices.Values(samples))[(len(samples)*percent+99)/100-1]
}

// runs are the times and peak memories of one command.
type runs struct {
	times  []time.Duration
	peaks  []int64
	output string
}

func (r *runs) measure(b *testing.B, env []string, command ...string) {
	var output bytes.Buffer
	cmd := exec.Command(program(b, "peak"), command...)
	cmd.Env, cmd.Stderr = env, &output
	figures, err := cmd.Output()
	require.NoError(b, err, "%s", &output)
	var took time.Duration
	var peak int64
	_, err = fmt.Sscan(string(figures), &took, &peak)
	require.NoError(b, err)
	r.times, r.peaks, r.output = append(r.times, took), append(r.peaks, peak), output.String()
}

func (r *runs) time() time.Duration { return percentile(r.times, 50) }
func (r *runs) peak() int64         { return percentile(r.peaks, 50) }

func manifest(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: nodetide.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", kind, name, spec)
}

func clusterManifest(uid, budget string) string {
	return manifest("Cluster", "dev", "platform: eks, id: "+uid+", aws: {region: us-east-1, accountID: '123456789012'}, disruption: {maxUnavailable: "+budget+"}")
}

// lab is a sandbox in which nodetide runs with its default settings.
type lab struct {
	*sandbox.Sandbox
	b   *testing.B
	ctx context.Context
	uid string
}

func newLab(b *testing.B, options sandbox.Options) *lab {
	options.NodeGracePeriod = cmp.Or(options.NodeGracePeriod, 2*time.Minute)
	l := &lab{Sandbox: sandbox.New(b, options), b: b, ctx: b.Context()}
	system, err := l.Client.CoreV1().Namespaces().Get(l.ctx, "kube-system", metav1.GetOptions{})
	require.NoError(b, err)
	l.uid = string(system.UID)
	return l
}

func (l *lab) addGroup(spec awssim.GroupSpec) {
	_, err := l.AddGroup(l.ctx, spec)
	require.NoError(l.b, err)
}

func (l *lab) source(manifests ...string) string {
	file := filepath.Join(l.b.TempDir(), "cluster.yaml")
	require.NoError(l.b, os.WriteFile(file, []byte(strings.Join(manifests, "")), 0o600))
	return file
}

func (l *lab) await(what string, condition sandbox.Condition) {
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	require.NoError(l.b, sandbox.WaitFor(ctx, what, condition))
}

// process is a command that runs until it is stopped, or the benchmark ends.
type process struct {
	*exec.Cmd
	logFile string
}

func (l *lab) start(command ...string) *process {
	log, err := os.Create(filepath.Join(l.b.TempDir(), "log"))
	require.NoError(l.b, err)
	defer log.Close()
	p := &process{exec.Command(command[0], command[1:]...), log.Name()}
	p.Env, p.Stdout, p.Stderr = l.Environ(), log, log
	require.NoError(l.b, p.Start())
	l.b.Cleanup(func() {
		_ = p.Process.Signal(syscall.SIGTERM)
		_ = p.Wait()
		if l.b.Failed() {
			l.b.Log(p.log())
		}
	})
	return p
}

func (p *process) log() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

func (l *lab) succeed(p *process) { require.NoError(l.b, p.Wait(), p.log()) }

// settled holds once the daemon has stored a status for that revision, or any, with nothing left to do.
func (l *lab) settled(revision string) sandbox.Condition {
	return l.statusHas(`"changes":[]`, `"id":"`+revision)
}

func (l *lab) statusHas(texts ...string) sandbox.Condition {
	return func(ctx context.Context) error {
		stored, err := l.Client.CoreV1().ConfigMaps("kube-system").Get(ctx, "nodetide-status", metav1.GetOptions{})
		if err != nil {
			return err
		}
		status := stored.Data["data.json"]
		// A large status is stored packed.
		if packed, err := gzip.NewReader(bytes.NewReader(stored.BinaryData["data.json.gz"])); err == nil {
			plain, _ := io.ReadAll(packed)
			status = string(plain)
		}
		if slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(status, text) }) {
			return fmt.Errorf("the status is %.1000s", status)
		}
		return nil
	}
}

// guarded runs a Deployment whose PodDisruptionBudget spares so many pods.
func (l *lab) guarded(name string, replicas, spare int32) {
	require.NoError(l.b, l.Create(l.ctx, sandbox.Deployment("shop", name, replicas), sandbox.PodDisruptionBudget("shop", name, replicas-spare)))
}

func (l *lab) awaitGuarded(name string) {
	l.await("Deployment "+name, l.DeploymentReady("shop", name))
	l.await("the budget of "+name, func(ctx context.Context) error {
		budget, err := l.Client.PolicyV1().PodDisruptionBudgets("shop").Get(ctx, name, metav1.GetOptions{})
		if err == nil && budget.Status.DisruptionsAllowed == 0 {
			err = fmt.Errorf("it allows nothing yet")
		}
		return err
	})
}
