package simulation

import (
	"context"
	"encoding/json"
	"log/slog"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/approval"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const imageParameter = "/images/current"

func (s *Sim) loaded(source Source) *spec.Source {
	s.t.Helper()
	loaded, err := spec.Load(fstest.MapFS{"cluster.yaml": {Data: []byte(s.manifests(source))}}, ".")
	require.NoError(s.t, err)
	return loaded
}

// pricedPreview is `nodetide plan`.
func (s *Sim) pricedPreview(source Source) (*reconcile.Reconciler, *plan.Plan) {
	s.t.Helper()
	reader := reconcile.New(reconcile.Config{
		Cluster: s.Kube, Cloud: s.connect, Hosts: s.reachHosts, Now: s.Now, Log: slog.New(slog.DiscardHandler), MassDelete: s.MassDelete, SingleEndpoint: s.SingleEndpoint,
		Prices: func(ctx context.Context, site world.Site, offers []world.Offer) world.Prices {
			return aws.PriceList{Pricing: s.AWS.Pricing(), EC2: s.AWS.EC2(), Region: site.Region, Now: s.Now}.Read(ctx, offers)
		},
	})
	p, _, err := reader.Preview(context.Background(), s.loaded(source), time.Time{})
	require.NoError(s.t, err)
	return reader, &p
}

// savedRun is a saved plan, and the first thing that it stopped.
type savedRun struct {
	*Sim
	source  Source
	guard   *approval.Guard
	stopped error
}

// savePlan stops the daemon, and is `plan --out`.
func (s *Sim) savePlan(source Source) *savedRun {
	s.t.Helper()
	s.Stop(true)
	_, p := s.pricedPreview(source)
	text, err := json.Marshal(approval.Save(p, kubemodel.UID, "digest"))
	require.NoError(s.t, err)
	file, err := approval.Parse(text)
	require.NoError(s.t, err)
	return &savedRun{Sim: s, source: source, guard: approval.NewGuard(&file)}
}

// apply is the start of `apply --plan`.
func (r *savedRun) apply() error {
	_, p := r.pricedPreview(r.source)
	if err := r.guard.Start(p); err != nil {
		return err
	}
	r.Approve = func(p *plan.Plan) error {
		if r.stopped == nil {
			r.stopped = r.guard.Continue(p)
		}
		return r.stopped
	}
	r.Writes = nil
	r.Commit(r.source)
	r.Stop(false)
	return nil
}

// applySaved requires that a source's saved plan covers all the work that it leads to.
func (s *Sim) applySaved(source Source) {
	s.t.Helper()
	r := s.savePlan(source)
	require.NoError(s.t, r.apply())
	s.Wait(time.Minute)
	s.Until("the run to end", 6*time.Hour, func() bool {
		return r.stopped != nil || (s.Alive() && s.daemon.result.Settled && s.Plan().Summary.Waiting == 0)
	})
	require.NoError(s.t, r.stopped)
	require.NotEmpty(s.t, s.Writes)
}

func TestASavedPlanCoversAllThatItsGroupsLeadTo(t *testing.T) {
	t.Parallel()
	edits := map[string]func(*Owned){
		"image":               func(g *Owned) { g.Image = imageB },
		"image without surge": func(g *Owned) { g.Image, g.Surge, g.Shortfall = imageB, "0", 1 },
		"rollback":            func(g *Owned) { g.Image, g.Surge = NeverReady, "2" },
		"never joins":         func(g *Owned) { g.Image = NeverRegisters },
		"grow":                func(g *Owned) { g.Desired = new(5) },
		"shrink":              func(g *Owned) { g.Desired, g.Max = new(1), 1 },
		"shrink and image":    func(g *Owned) { g.Desired, g.Image = new(2), imageB },
		"spot":                func(g *Owned) { g.Template = "spot: {percent: 50}" },
		"zones":               func(g *Owned) { g.Zones = 1 },
		"replace the group": func(g *Owned) {
			g.Name, g.Suspended, g.More = "next", []string{"AZRebalance"}, "warmPool: {minSize: 1}"
		},
	}
	for name, edit := range edits {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, g := New(t, Options{}), pool(3)
			g.Delete, s.MassDelete = true, true
			source := Source{Owned: []Owned{g}, Lifecycle: "joinTimeout: 4m"}
			s.Commit(source)
			s.Converge()
			web(s, 3)
			edit(&source.Owned[0])
			s.applySaved(source)
			g = source.Owned[0]
			if g.Image == NeverReady || g.Image == NeverRegisters {
				g.Image = imageA
			}
			s.Settle()
			assertRuns(s, g)
		})
	}
}

func TestASavedPlanCoversTheStepsOfProcedures(t *testing.T) {
	t.Parallel()
	t.Run("an endpoint moves and a profile hops", func(t *testing.T) {
		t.Parallel()
		s := newTunedSite(t, 2, usual)
		s.applySaved(withProfile(siteSource(front), usual))
		s.assertSettled(at(apiName, 6443))
		s.applySaved(withProfile(siteSource(front), low))
		s.assertTuned(low)
	})
	t.Run("a balancer comes and goes", func(t *testing.T) {
		s := shopWith(t)
		s.applySaved(nlbSource(shop))
		s.assertShop(30443)
		s.applySaved(nlbSource())
		s.assertNoNLB()
	})
	t.Run("a control plane is replaced behind its balancer", func(t *testing.T) {
		t.Parallel()
		s, control := cloudSite(t, Options{})
		s.Commit(cloudSource("", apiOnly))
		s.rest()
		require.NoError(t, s.AWS.SetGroupImage("control", imageB))
		s.applySaved(cloudSource("", apiOnly))
		assert.Empty(t, s.Surviving(control))
	})
	t.Run("EKS makes a group and rolls it", func(t *testing.T) {
		t.Parallel()
		s := New(t, Options{})
		managed := func(size string) Source {
			return Source{Lifecycle: "joinTimeout: 10m", More: document("NodeGroup", "system", "provider: eksManaged, size: {min: 2, max: 4}, subnets: ["+awssim.Subnet("a")+"], "+
				"template: {nodeRole: '"+nodeRole+"', instanceTypes: [m5.large], volumes: [{sizeGiB: "+size+"}]}")}
		}
		s.applySaved(managed("20"))
		s.Settle()
		old := s.Ready()
		require.Len(t, old, 2)
		s.applySaved(managed("50"))
		assert.Empty(t, s.Surviving(old))
	})
	t.Run("nodes expire", func(t *testing.T) {
		s, old := workers(t, 3)
		web(s, 3)
		s.applySaved(Source{Groups: []Group{{Name: "workers"}}, Lifecycle: "expireAfter: 7d"})
		assert.Empty(t, s.Surviving(old))
	})
	t.Run("nginx follows a rollout", func(t *testing.T) {
		s, old, source := fronted(t, plain)
		require.NoError(t, s.AWS.SetGroupImage("workers", imageB))
		s.applySaved(source)
		assert.Empty(t, s.Surviving(old))
	})
	for _, name := range []string{"created host", "external"} {
		t.Run("a night with "+name, func(t *testing.T) {
			w := townOf(t, name)
			w.Stop(true)
			w.waitUntil(w.night.From.Add(time.Minute))
			w.applySaved(w.source)
			w.waitUntil(w.night.From.Add(30 * time.Minute))
			w.requireAsleep()
			w.Stop(true)
			w.waitUntil(w.night.To)
			w.applySaved(w.source)
			assert.Len(t, w.running(), 4)
		})
	}
}

func followingParameter(t *testing.T) (*Sim, Owned) {
	t.Parallel()
	s, g := New(t, Options{}), pool(3)
	g.Image, g.Template, g.Desired = "ssm:"+imageParameter, "imageUpdates: follow", nil
	s.AWS.SetParameter(imageParameter, imageA)
	create(s, g)
	s.Scale(g.CloudName(), 3)
	s.Until("the nodes", time.Hour, func() bool { return len(s.Ready()) == 3 })
	s.AWS.SetParameter(imageParameter, imageB)
	return s, g
}

func TestASavedPlanIsRefusedOnceMoreIsNeeded(t *testing.T) {
	t.Parallel()
	t.Run("the parameter has moved", func(t *testing.T) {
		s, g := followingParameter(t)
		r := s.savePlan(only(g))
		s.AWS.SetParameter(imageParameter, imageC)
		assert.ErrorContains(t, r.apply(), `template.image becomes "`+imageC+`", not "`+imageB+`"`)
	})
	t.Run("the group has grown", func(t *testing.T) {
		s, g := followingParameter(t)
		r := s.savePlan(only(g))
		s.Scale(g.CloudName(), 4)
		s.Wait(5 * time.Minute)
		assert.ErrorContains(t, r.apply(), "replace node")
	})
	t.Run("another tool has moved the template on", func(t *testing.T) {
		s, _ := workers(t, 2)
		s.SetImage("workers", awssim.ImageNeverReady)
		r := s.savePlan(Source{Groups: []Group{{Name: "workers"}}})
		require.NoError(t, s.AWS.SetGroupImage("workers", imageC))
		assert.ErrorContains(t, r.apply(), "group workers launches")
	})
}

func TestASavedPlanStopsAtWhatItDidNotShow(t *testing.T) {
	t.Parallel()
	for want, upset := range map[string]func(*Sim, Owned){
		`template.image becomes "` + imageC: func(s *Sim, _ Owned) { s.AWS.SetParameter(imageParameter, imageC) },
		"retire":                            func(s *Sim, _ Owned) { s.Retire(s.Launched(imageB)[0].PrivateDNSName, false) },
	} {
		t.Run(want, func(t *testing.T) {
			s, g := followingParameter(t)
			r := s.savePlan(only(g))
			require.NoError(t, r.apply())
			untilTerminated(s, 1)
			upset(s, g)
			s.Until("the run to stop", time.Hour, func() bool { return r.stopped != nil })
			assert.ErrorContains(t, r.stopped, want)
			s.Wait(5 * time.Second)
			writes := len(s.Writes)
			s.Wait(time.Minute)
			assert.Len(t, s.Writes, writes)
			assert.Empty(t, s.Launched(imageC))
			assert.Empty(t, s.Launched(imageB)[0].End)
		})
	}
}
