package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/tools"
)

const (
	prometheusSettings = `{global: {scrape_interval: 250ms, evaluation_interval: 250ms}, rule_files: [rules.yaml],
  scrape_configs: [{job_name: checkout, static_configs: [{targets: [%q]}]}]}`
	prometheusRules = `groups: [{name: sandbox, rules: [
  {alert: Watchdog, expr: vector(1)},
  {alert: CheckoutErrors, expr: 'rate(http_requests_total{code="500"}[2s]) > 0', for: 1h, labels: {severity: critical}}]}]`
)

// Prometheus is a real one. It scrapes an application whose pods are those of the Deployment shop/web.
type Prometheus struct {
	URL string

	box              *Sandbox
	program, address string
	badImage         string

	mu             sync.Mutex
	served, failed int
}

// StartPrometheus runs until the sandbox stops. Pods on machines of the image are Ready, and fail every request.
func (s *Sandbox) StartPrometheus(ctx context.Context, badImage string) (*Prometheus, error) {
	program, err := tools.Path(ctx, tools.Prometheus)
	if err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", address(0))
	if err != nil {
		return nil, err
	}
	p := &Prometheus{URL: "http://" + free.Addr().String(), box: s, program: program, address: free.Addr().String(), badImage: badImage}
	application := httptest.NewServer(p)
	context.AfterFunc(ctx, application.Close)
	settings := fmt.Appendf(nil, prometheusSettings, application.Listener.Addr().String())
	err = errors.Join(free.Close(), os.WriteFile(s.path("prometheus.yaml"), settings, 0o600), os.WriteFile(s.path("rules.yaml"), []byte(prometheusRules), 0o600))
	if err != nil {
		return nil, err
	}
	return p, p.Start(ctx)
}

// Start undoes Stop, with the samples that it had.
func (p *Prometheus) Start(ctx context.Context) error {
	server, err := startProcess(p.box.Dir, p.program, []string{
		"--config.file=prometheus.yaml", "--web.listen-address=" + p.address, "--storage.tsdb.path=" + filepath.Join(p.box.Dir, "samples"),
	})
	if err != nil {
		return err
	}
	p.box.mu.Lock()
	p.box.processes[tools.Prometheus] = server
	p.box.mu.Unlock()
	return server.await(ctx, func(context.Context) error {
		response, err := http.Get(p.URL + "/-/ready")
		if err == nil && response.Body.Close() == nil && response.StatusCode != http.StatusOK {
			err = errors.New(response.Status)
		}
		return err
	})
}

// Stop kills it.
func (p *Prometheus) Stop() {
	p.box.mu.Lock()
	defer p.box.mu.Unlock()
	p.box.processes[tools.Prometheus].kill()
	delete(p.box.processes, tools.Prometheus)
}

// ServeHTTP has each Ready pod take a request for every scrape.
func (p *Prometheus) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	pods, err := p.box.component.CoreV1().Pods("shop").List(r.Context(), metav1.ListOptions{LabelSelector: "app=web", ResourceVersion: "0"})
	instances := p.box.AWS.Instances()
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := 0; err == nil && i < len(pods.Items); i++ {
		pod := &pods.Items[i]
		switch {
		case !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }):
		case slices.ContainsFunc(instances, func(i awssim.Instance) bool { return NodeName(i) == pod.Spec.NodeName && i.Image == p.badImage }):
			p.failed++
		default:
			p.served++
		}
	}
	fmt.Fprintf(w, "http_requests_total{code=\"200\"} %d\nhttp_requests_total{code=\"500\"} %d\n", p.served, p.failed)
}
