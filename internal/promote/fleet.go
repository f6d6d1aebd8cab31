// Package promote moves releases from one cluster of a repository to the next, by editing what Git pins.
package promote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// Catalog is the images and parameters of one region.
type Catalog interface {
	Parameter(ctx context.Context, path string) (string, error)
	Image(ctx context.Context, id string) (world.Image, error)
	ImagesNamed(ctx context.Context, name string, owners []string) ([]world.Image, error)
}

// Config is how a Fleet sees beyond its repository.
type Config struct {
	Status  func(ctx context.Context, cluster string) (report.Status, error)
	Catalog func(ctx context.Context, region string) (Catalog, error)
	Now     time.Time
}

// Fleet is the clusters of a repository.
type Fleet struct {
	config   Config
	files    fs.FS
	clusters []*cluster
}

type cluster struct {
	name, path string
	source     *spec.Source
	// status is read once, when it is first needed.
	status func() (report.Status, error)
}

// Load reads every cluster under root. Faults in the manifests come back as spec.Diagnostics.
func Load(ctx context.Context, files fs.FS, root string, config Config) (*Fleet, error) {
	f, paths := &Fleet{config: config, files: files}, []string{root}
	if found := spec.FindFleet(files, root); found != nil {
		if len(found.Faults) > 0 {
			return nil, found.Faults
		}
		paths = found.Sources
	}
	for _, path := range paths {
		source, err := spec.Load(files, path)
		if err != nil {
			return nil, err
		}
		c := &cluster{name: source.Cluster.Metadata.Name, path: path, source: source}
		if other := f.cluster(c.name); other != nil {
			return nil, fmt.Errorf("the clusters in %s and %s are both named %s; rename one", other.path, path, c.name)
		}
		c.status = sync.OnceValues(func() (report.Status, error) { return readStatus(ctx, config, c.name) })
		f.clusters = append(f.clusters, c)
	}
	return f, nil
}

func readStatus(ctx context.Context, config Config, name string) (report.Status, error) {
	const patience = 15 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch status, err := config.Status(ctx, name); {
	case err != nil:
		return report.Status{}, err
	case status.Plan == nil || status.Plan.Cluster == "":
		return report.Status{}, errors.New("nodetide has stored no status there")
	case status.Plan.Cluster != name:
		return report.Status{}, fmt.Errorf("what answers is cluster %s; check --cluster", status.Plan.Cluster)
	default:
		return status, nil
	}
}

// Has reports whether a cluster has that name.
func (f *Fleet) Has(name string) bool { return f.cluster(name) != nil }

func (f *Fleet) cluster(name string) *cluster {
	if at := slices.IndexFunc(f.clusters, func(c *cluster) bool { return c.name == name }); at >= 0 {
		return f.clusters[at]
	}
	return nil
}

func (c *cluster) group(name string) *spec.NodeGroupSpec {
	if at := slices.IndexFunc(c.source.NodeGroups, func(g spec.NodeGroup) bool { return g.Metadata.Name == name }); at >= 0 {
		return &c.source.NodeGroups[at].Spec
	}
	return nil
}

func (c *cluster) region() string { return cmp.Or(c.source.Cluster.Spec.AWS, &spec.AWS{}).Region }

// Survey says how each cluster stands, and what it waits for.
func (f *Fleet) Survey(ctx context.Context) report.Fleet {
	fleet := report.Fleet{Version: report.FormatVersion, Clusters: make([]report.FleetLine, len(f.clusters))}
	f.eachCluster(func(i int, c *cluster) {
		line := &fleet.Clusters[i]
		line.Name, line.Path, line.Promotions = c.name, c.path, f.promotionsOf(ctx, c)
		status, err := c.status()
		if err != nil {
			line.Verdict = report.Verdict{Standing: report.Unknown, Detail: err.Error()}
			return
		}
		line.Verdict, line.UpdatedAt, line.Revision, line.Groups = status.Judge(""), status.UpdatedAt, status.Plan.Revision, status.Plan.Groups
		if version := status.Plan.Kubernetes; version != nil {
			line.Kubernetes = version.ControlPlane
		}
	})
	return fleet
}

// Promotions says how each value stands that follows something.
func (f *Fleet) Promotions(ctx context.Context) []report.Promotion {
	each := make([][]report.Promotion, len(f.clusters))
	f.eachCluster(func(i int, c *cluster) { each[i] = f.promotionsOf(ctx, c) })
	return append([]report.Promotion{}, slices.Concat(each...)...)
}

// eachCluster works on several at once, so that those which do not answer share their wait.
func (f *Fleet) eachCluster(work func(int, *cluster)) {
	const atOnce = 16
	var workers errgroup.Group
	workers.SetLimit(atOnce)
	for i, c := range f.clusters {
		workers.Go(func() error { work(i, c); return nil })
	}
	_ = workers.Wait() // None fails.
}
