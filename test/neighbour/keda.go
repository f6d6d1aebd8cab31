package neighbour

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

// StartKEDA runs its operator. Without its metrics adapter, that moves a workload only between zero and its minimum.
func StartKEDA(ctx context.Context, box *sandbox.Sandbox) error {
	g, err := newGuest(ctx, box, tools.KEDA)
	if err != nil {
		return err
	}
	free, err := addresses(2)
	if err != nil {
		return err
	}
	certificate, key := box.ServingCertificate()
	folder := filepath.Join(box.Dir, "keda-certificates")
	err = errors.Join(
		g.install(ctx, "crds/*.yaml", storedVersionOnly), os.Mkdir(folder, 0o700),
		os.Link(certificate, filepath.Join(folder, "ca.crt")), os.Link(certificate, filepath.Join(folder, "tls.crt")), os.Link(key, filepath.Join(folder, "tls.key")),
	)
	if err != nil {
		return err
	}
	flags := []string{"--cert-dir=" + folder, "--metrics-bind-address=0", "--health-probe-bind-address=" + free[0], "--metrics-service-bind-address=" + free[1]}
	return box.Run(ctx, tools.KEDA, flags, []string{"WATCH_NAMESPACE=", "POD_NAMESPACE=default", "KEDA_CLUSTER_OBJECT_NAMESPACE=default"}, healthy(free[0]))
}
