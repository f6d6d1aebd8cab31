package neighbour

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

// StartFlux runs its source and kustomize controllers, and has them apply a folder of a Git repository at every interval.
func StartFlux(ctx context.Context, box *sandbox.Sandbox, repository, folder string, interval time.Duration) error {
	free, err := addresses(3)
	if err != nil {
		return err
	}
	for _, controller := range []struct {
		tool  tools.Tool
		flags []string
	}{
		{tools.SourceController, []string{"--storage-addr=" + free[2], "--storage-adv-addr=" + free[2], "--storage-path=" + filepath.Join(box.Dir, "flux")}},
		{tools.KustomizeController, []string{"--concurrent=1"}},
	} {
		g, err := newGuest(ctx, box, controller.tool)
		if err == nil {
			err = errors.Join(g.install(ctx, "crds/*.yaml", storedVersionOnly), os.MkdirAll(filepath.Join(box.Dir, "flux"), 0o700))
		}
		if err == nil {
			err = box.Run(ctx, controller.tool, append(controller.flags, "--metrics-addr=0", "--health-addr="+free[0]), []string{"TMPDIR=" + box.Dir, "RUNTIME_NAMESPACE=default"}, healthy(free[0]))
		}
		if err != nil {
			return err
		}
		free[0] = free[1]
	}
	return box.Apply(ctx, `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: apps, namespace: default}
spec: {interval: 1h, url: "`+repository+`", ref: {branch: main}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: default}
spec: {interval: `+interval.String()+`, path: "`+folder+`", timeout: 1m, prune: true, sourceRef: {kind: GitRepository, name: apps}}
`)
}
