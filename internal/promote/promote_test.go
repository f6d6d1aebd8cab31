package promote_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/promote"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/test/awssim"
)

const day = 24 * time.Hour

var now = time.Date(2026, 3, 20, 9, 0, 0, 0, time.UTC)

// estate has dev and staging in one region and prod in another, all settled on the image v1. v2 is ten days old.
type estate struct {
	t        *testing.T
	files    fstest.MapFS
	statuses map[string]*report.Status
	clouds   map[string]*awssim.Sim
}

func manifests(name, region, image, follows string) string {
	return fmt.Sprintf(`apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata: {name: %s}
spec: {platform: eks, aws: {region: %s}, kubernetes: {version: "1.34"}}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: workers}
spec:
  provider: autoScaling
  size: {min: 1, max: 3}
  subnets: [subnet-1]
  follows: %s
  template:
    instanceTypes: [m7i.large]
    instanceProfile: nodes
    image:   %s  # node-1.34-v1
`, name, region, follows, image)
}

func newEstate(t *testing.T) *estate {
	e := &estate{t: t, statuses: map[string]*report.Status{}, clouds: map[string]*awssim.Sim{}, files: fstest.MapFS{
		"dev/c.yaml":     {Data: []byte(manifests("dev", "us-east-1", "ami-1", "{image: 'ssm:/{version}/latest', after: 3d}"))},
		"staging/c.yaml": {Data: []byte(manifests("staging", "us-east-1", "ami-1", "{groups: [{cluster: dev, name: workers}], after: 1d}"))},
		"prod/c.yaml":    {Data: []byte(manifests("prod", "eu-west-1", "ami-e1", "{groups: [{cluster: dev, name: workers}, {cluster: staging, name: workers}], after: 1d}"))},
	}}
	for region, prefix := range map[string]string{"us-east-1": "ami-", "eu-west-1": "ami-e"} {
		e.clouds[region] = awssim.New(awssim.Config{Region: region})
		for n, age := range map[string]time.Duration{"1": 20 * day, "2": 10 * day} {
			e.clouds[region].RegisterImage(awssim.Image{ID: prefix + n, Name: "node-1.34-v" + n, Owner: region, Created: now.Add(-age)})
		}
	}
	e.publish("ami-1")
	for _, name := range []string{"dev", "staging", "prod"} {
		e.runs(name, "1", 9*day)
	}
	return e
}

func (e *estate) publish(image string) { e.clouds["us-east-1"].SetParameter("/1.34/latest", image) }

func (e *estate) runs(cluster, n string, span time.Duration) *report.Group {
	release := &report.Release{Image: "ami-" + n, ImageName: "node-1.34-v" + n, Kubernetes: "1.34.2", First: now.Add(-span), Since: now.Add(-span)}
	e.statuses[cluster] = &report.Status{Writer: "daemon", Plan: &report.Report{Cluster: cluster, Groups: []report.Group{{Name: "workers", Ready: 3, Release: release}}}}
	return &e.statuses[cluster].Plan.Groups[0]
}

func (e *estate) edit(cluster, before, after string) {
	file := e.files[cluster+"/c.yaml"]
	require.Contains(e.t, string(file.Data), before)
	file.Data = []byte(strings.Replace(string(file.Data), before, after, 1))
}

// takes pins v2 in the clusters, which have then run it for two days.
func (e *estate) takes(clusters ...string) {
	for _, name := range clusters {
		e.edit(name, "ami-1", "ami-2")
		e.runs(name, "2", 2*day)
	}
}

func (e *estate) fleet() *promote.Fleet {
	fleet, err := promote.Load(e.t.Context(), e.files, ".", promote.Config{
		Now: now,
		Status: func(_ context.Context, name string) (report.Status, error) {
			if e.statuses[name] == nil {
				return report.Status{}, errors.New("connection refused")
			}
			return *e.statuses[name], nil
		},
		Catalog: func(_ context.Context, region string) (promote.Catalog, error) {
			return aws.New(aws.Clients{EC2: e.clouds[region].EC2(), SSM: e.clouds[region].SSM()}, region, time.Now), nil
		},
	})
	require.NoError(e.t, err)
	return fleet
}

func (e *estate) promotion(subject string) *report.Promotion {
	for _, p := range e.fleet().Promotions(e.t.Context()) {
		if p.Cluster+"/"+p.Subject() == subject {
			return &p
		}
	}
	require.Fail(e.t, "no promotion of "+subject)
	return nil
}

func TestOneImageReachesThreeClustersInOrder(t *testing.T) {
	e := newEstate(t)
	e.publish("ami-2")
	for _, next := range []string{"dev", "staging", "prod", ""} {
		var due []string
		for _, p := range e.fleet().Promotions(t.Context()) {
			if p.State == report.PromotionDue {
				edit, err := e.fleet().Edit(&p)
				require.NoError(t, err)
				e.files[edit.File].Data, due = edit.Content, append(due, p.Cluster)
				e.runs(p.Cluster, "2", 2*day)
			}
		}
		assert.Equal(t, next, strings.Join(due, " "))
	}
	assert.True(t, strings.HasSuffix(string(e.files["prod/c.yaml"].Data), "    image:   ami-e2  # node-1.34-v2\n"))
}

func TestWhatProductionWaitsFor(t *testing.T) {
	for want, arrange := range map[string]func(e *estate){
		"due: ": func(*estate) {},
		"waiting: dev/workers has yet to run ami-3":      func(e *estate) { e.edit("dev", "ami-2", "ami-3") },
		"waiting: dev/workers has yet to run Kubernetes": func(e *estate) { e.edit("dev", `"1.34"`, `"1.35"`) },
		"waiting: dev/workers is rolling": func(e *estate) {
			g := e.runs("dev", "2", day)
			g.Release, g.Rollout = nil, &report.RolloutProgress{Done: 1, Total: 3}
		},
		"waiting: staging/workers has run node-1.34-v2 for 1h of 1d": func(e *estate) { e.runs("staging", "2", time.Hour) },
		"waiting: staging/workers has run node-1.34-v1 for 23h of 1d": func(e *estate) {
			e.edit("staging", "ami-2", "ami-1")
			e.runs("staging", "1", 23*time.Hour)
		},
		"waiting: dev/workers runs node-1.34-v2, and staging/workers runs node-1.34-v1": func(e *estate) {
			e.edit("staging", "ami-2", "ami-1")
			e.runs("staging", "1", 9*day)
		},
		"for 10h of 1d, and it is asleep": func(e *estate) {
			release := e.runs("staging", "2", 5*day).Release
			release.Since, release.Seconds, release.Paused = time.Time{}, 10*3600, "it is asleep"
		},
		"waiting: the rollout of staging/workers failed": func(e *estate) {
			e.runs("staging", "1", 9*day).Conditions = []report.Condition{{Type: report.RolloutFailed, Holds: true}}
		},
		"unknown: staging cannot be read":       func(e *estate) { delete(e.statuses, "staging") },
		"what answers is cluster dev":           func(e *estate) { e.statuses["staging"] = e.statuses["dev"] },
		"unknown: no daemon keeps the status":   func(e *estate) { e.statuses["staging"].Writer = "" },
		"failed: the repository has no group x": func(e *estate) { e.edit("prod", "cluster: dev", "cluster: x") },
		"waiting: eu-west-1 has no image named node-1.34-v2": func(e *estate) {
			e.clouds["eu-west-1"] = awssim.New(awssim.Config{Region: "eu-west-1"})
			e.clouds["eu-west-1"].RegisterImage(awssim.Image{ID: "ami-666", Name: "node-1.34-v2", Owner: "a stranger"})
			e.clouds["eu-west-1"].RegisterImage(awssim.Image{ID: "ami-e2", Name: "node-1.34-v2", Pending: true})
		},
		"unknown: node-1.34-v2 is for Kubernetes 1.35, and prod cannot be read": func(e *estate) {
			delete(e.statuses, "prod")
			for _, name := range []string{"dev", "staging"} {
				e.edit(name, `"1.34"`, `"1.35"`)
				e.runs(name, "2", 2*day).Release.Kubernetes = "1.35.0"
			}
		},
		"is for Kubernetes 1.35, and no status of prod shows": func(e *estate) {
			e.edit("prod", `"1.34"`, `"1.35"`)
			for _, name := range []string{"dev", "staging"} {
				e.edit(name, `"1.34"`, `"1.35"`)
				e.runs(name, "2", 2*day).Release.Kubernetes = "1.35.0"
			}
		},
	} {
		e := newEstate(t)
		e.takes("dev", "staging")
		arrange(e)
		p := e.promotion("prod/workers")
		assert.Contains(t, string(p.State)+": "+p.Detail, want)
	}
}

func TestAParameterIsFollowed(t *testing.T) {
	e := newEstate(t)
	e.publish("ami-404")
	assert.Contains(t, e.promotion("dev/workers").Detail, "names ami-404, which is no image")
	e.clouds["us-east-1"].RegisterImage(awssim.Image{ID: "ami-404", Name: "new", Created: now.Add(-day)})
	assert.Equal(t, "new is 1d old, of 3d", e.promotion("dev/workers").Detail)
	e.takes("dev")
	e.publish("ami-1")
	assert.Equal(t, "ami-1", e.promotion("dev/workers").To, "a recall moves it backwards")
}

func TestAVersionFollows(t *testing.T) {
	for upstream, want := range map[string]string{"1.33": "current", "1.34": "current", "1.35": "due1.35", "1.36": "waiting"} {
		e := newEstate(t)
		e.edit("dev", `"1.34"`, `"`+upstream+`"`)
		e.runs("dev", "1", 2*day).Release.Kubernetes = upstream + ".1"
		p := e.promotion("staging/Kubernetes")
		require.Equal(t, want, string(p.State)+p.To)
		if p.To != "" {
			edit, err := e.fleet().Edit(p)
			require.NoError(t, err)
			assert.Equal(t, strings.Replace(string(e.files["staging/c.yaml"].Data), `"1.34"`, `"1.35"`, 1), string(edit.Content))
		}
	}
}

func TestAnEditKeepsAFileAsItWasSaved(t *testing.T) {
	for name, save := range map[string]*strings.Replacer{
		"Windows":        strings.NewReplacer("\n", "\r\n", "apiVersion: nodetide.dev/v1alpha1\nkind: Cluster", "\uFEFFapiVersion: nodetide.dev/v1alpha1\r\nkind: Cluster"),
		"quotes":         strings.NewReplacer("ami-1 ", `"ami-1" `),
		"a twin above":   strings.NewReplacer("  template:", "  tags: {was: ami-1}\n  template:"),
		"a folded value": strings.NewReplacer("ami-1  # node-1.34-v1", ">-\n      ami-1"),
	} {
		e := newEstate(t)
		e.publish("ami-2")
		saved := save.Replace(string(e.files["dev/c.yaml"].Data))
		e.files["dev/c.yaml"].Data = []byte(saved)
		edit, err := e.fleet().Edit(e.promotion("dev/workers"))
		require.NoError(t, err, name)
		at := strings.LastIndex(saved, "ami-1")
		assert.Equal(t, saved[:at]+strings.NewReplacer("ami-1", "ami-2", "-v1", "-v2").Replace(saved[at:]), string(edit.Content), name)
	}
}

func TestAValueThatIsSharedIsNotRewritten(t *testing.T) {
	for name, share := range map[string]func(e *estate, cluster string){
		"include": func(e *estate, cluster string) { e.edit(cluster, "platform: eks", "include: [/base], platform: eks") },
		"link": func(e *estate, cluster string) {
			e.files[cluster+"/g.yaml"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../base/g.yaml")}
		},
	} {
		e := newEstate(t)
		e.publish("ami-2")
		for _, cluster := range []string{"staging", "dev"} {
			own, group, _ := strings.Cut(string(e.files[cluster+"/c.yaml"].Data), "---\n")
			e.files[cluster+"/c.yaml"].Data, e.files["base/g.yaml"] = []byte(own), &fstest.MapFile{Data: []byte(group)}
			share(e, cluster)
		}
		_, err := e.fleet().Edit(e.promotion("dev/workers"))
		require.ErrorContains(t, err, "base/g.yaml:12 sets more than this value, in cluster staging", name)
		if name == "include" {
			e.files["dev/own.yaml"] = &fstest.MapFile{Data: []byte("{apiVersion: nodetide.dev/v1alpha1, kind: NodeGroup, metadata: {name: workers, merge: true}, spec: {template: {image: ami-1}}}")}
			edit, err := e.fleet().Edit(e.promotion("dev/workers"))
			require.NoError(t, err)
			assert.Equal(t, "dev/own.yaml", edit.File)
		}
	}
}
