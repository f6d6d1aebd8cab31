// Command demo shows nodetide at work in a sandbox. Run it with `make demo`.
package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

const defaultScene = "rollout"

var scenes = map[string]func(*stage){
	"cluster-api": clusterAPIScene,
	"gates":       gatesScene,
	"gke":         gkeScene,
	"lifecycle":   lifecycleScene,
	"rollout":     rolloutScene,
	"turndown":    turndownScene,
	"upgrade":     upgradeScene,
}

func main() {
	// The watches complain when the sandbox ends under them.
	klog.SetLogger(logr.Discard())
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	name := defaultScene
	if len(args) > 0 {
		name = args[0]
	}
	scene := scenes[name]
	if scene == nil {
		return fmt.Errorf("there is no scene %q; the scenes are %s", name, strings.Join(slices.Sorted(maps.Keys(scenes)), ", "))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Println(`nodetide demo. Everything runs on 127.0.0.1, and is removed at the end.
  Real:       nodetide, Git, etcd, kube-apiserver, kube-controller-manager, kube-scheduler
  Simulated:  the kubelets (kwok), AWS and GKE, where a machine boots in a second`)
	s, err := setUp(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	scene(s)
	if err := errors.Join(s.err, s.tearDown()); err != nil {
		return err
	}
	fmt.Printf("\nDone in %s, and cleaned up. Scenes, for `make demo DEMO=name`: %s.\n",
		time.Since(began).Round(time.Second), strings.Join(slices.Sorted(maps.Keys(scenes)), ", "))
	return nil
}
