//go:build alltools

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"image/png"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodetide/nodetide/test/awssim"
)

var screenshot = flag.String("screenshot", "", "the `file` to which the status page's test saves a picture")

const (
	markup   = `<img src=x onerror="document.title='owned'">`
	userData = "hunter2"
)

// pageScene has a sleep and a window that are placed by the clock, so that the cluster is awake and open whenever the test runs.
func pageScene(t *testing.T, r *rig, image string) []string {
	zone, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	window := func(from, to time.Duration) string {
		return fmt.Sprintf(`{from: "%s", to: "%s"}`, time.Now().In(zone).Add(from*time.Hour).Format("15:00"), time.Now().In(zone).Add(to*time.Hour).Format("15:00"))
	}
	existing := func(name string) string {
		return manifest("NodeGroup", name, "provider: autoScaling", "existing: {name: "+name+"}")
	}
	return []string{
		r.cluster("timeZone: Europe/Berlin", "disruption: {maxUnavailable: 2, allow: ["+window(-3, 3)+"]}"),
		r.workers(8, "image: "+image+", userData: 'echo "+userData+"'", "rollout: {maxSurge: 2, canary: 0}"),
		existing("batch"), existing("system"), lifecycle("expireAfter: 30d"),
		manifest("Turndown", "nights", "nodeGroups: [workers, batch]", "sleep: ["+window(4, 16)+"]"),
	}
}

func TestThePageInABrowser(t *testing.T) {
	findChromium(t)
	r, git := newEKSRig(t), newRemote(t)
	r.grant("turndown=true")
	r.addGroup(awssim.GroupSpec{Name: "batch", Min: 1, Max: 9, Desired: 5, Age: day, InstanceType: "m5.xlarge", Labels: map[string]string{"pool": "batch"}})
	r.addGroup(awssim.GroupSpec{Name: "system", Min: 3, Max: 3, Desired: 3, Age: day})
	first := git.push("Sleep at night "+markup, pageScene(t, r, firstImage)...)
	_, leaderPage := pageDaemon(r, git)
	b := newBrowser(t)
	r.await("the workers", r.NodesReady("pool=workers", 8))
	r.awaitStatus("the first commit", settledAt(first))
	follower, followerPage := pageDaemon(r, git)
	require.False(t, slices.ContainsFunc(r.AWS.Calls(), func(c awssim.Call) bool { return c.Service == awssim.ServicePricing }), "nobody has looked yet")

	b.prefer("light")
	b.do(chromedp.Navigate(leaderPage))
	evaluate[bool](b, "window.loadedOnce = true")
	b.shows("#revision", first[:12]+" Sleep at night "+markup)
	b.shows("#leader", "This daemon leads")
	b.shows("h1", "The cluster matches")
	b.shows("#savings", "$645") // 8 m7i.large and 5 m5.xlarge, for 365 hours
	assert.Equal(t, 16, b.count(".cells .ready"))

	holdMidway(r)
	second := git.push("Move the workers to the new image", pageScene(t, r, secondImage)...)
	b.shows("#revision", second[:12])
	b.shows(".cells .draining", "")
	b.shows("#nodes", "1 of 8 replaced")
	b.shows("#stages", "PodDisruptionBudget shop/cart")
	b.shows("#history", second[:7])
	saveScreenshot(b)

	broken := git.push("Mistype "+markup, r.cluster(), lifecycle(fmt.Sprintf("%q: 1s", markup)))
	r.nodetide("pause", "--group", "batch", "--reason", markup).exits(0)
	everything := func() {
		b.shows("#revision", second[:12])
		b.shows("#rejected h2", broken[:12]+" Mistype "+markup)
		b.shows("#rejected .faults", "clusters/dev/cluster.yaml:14:3")
		b.shows("#interventions", markup)
		b.shows("#week", "Sleep · nights")
		b.shows("#savings", "a month")
		b.shows(".cells .due", "")
		assert.Zero(t, b.count("main img"))
		assert.NotContains(t, evaluate[string](b, "document.documentElement.outerHTML"), userData)
	}
	everything()
	b.do(chromedp.SendKeys(chromedp.ID("find"), "due to"))
	b.shows("#found", ": due to go")
	assert.True(t, evaluate[bool](b, "window.loadedOnce === true"))
	background := "getComputedStyle(document.body).backgroundColor"
	assert.Equal(t, "rgb(245, 246, 244)", evaluate[string](b, background))

	b.prefer("dark")
	b.resize(360, 740)
	b.do(chromedp.Navigate(followerPage))
	b.shows("#leader", "This daemon follows")
	everything()
	assert.Equal(t, "rgb(15, 20, 22)", evaluate[string](b, background))
	assert.Equal(t, 360, evaluate[int](b, "document.documentElement.scrollWidth"), "nothing sticks out on a phone")

	_, dryPage := pageDaemon(r, git, "--dry-run")
	requests, complaints := b.seen()
	assert.Empty(t, complaints)
	assert.Contains(t, requests, followerPage+"page.js")
	for _, url := range requests {
		assert.True(t, strings.HasPrefix(url, leaderPage) || strings.HasPrefix(url, followerPage), url)
	}
	assert.Zero(t, follower.stop(syscall.SIGTERM))
	b.shows("#lost", "The daemon has not answered")
	_, complaints = b.seen()
	assert.Contains(t, strings.Join(complaints, " "), "net::ERR_", "the console is heard")

	b.do(chromedp.Navigate(dryPage))
	b.shows("#leader", "Dry run")
	everything()
}

// holdMidway puts a pod on each worker that is never Ready on the new image, under a budget that spares one.
func holdMidway(r *rig) {
	r.guarded("cart", 8, 7, func(d *appsv1.Deployment) {
		pod := &r.FailOn(r.ctx, d, secondImage).Spec.Template.Spec
		pod.NodeSelector, pod.Containers[0].Ports = map[string]string{"pool": "workers"}, []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	})
}

func saveScreenshot(b *browser) {
	if *screenshot == "" {
		return
	}
	b.shows("#savings", "a month")
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	require.NoError(b.t, err)
	// Chromium compresses for speed.
	pixels, err := png.Decode(bytes.NewReader(picture))
	require.NoError(b.t, err)
	var small bytes.Buffer
	require.NoError(b.t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&small, pixels))
	require.Less(b.t, small.Len(), 250_000)
	require.NoError(b.t, os.WriteFile(*screenshot, small.Bytes(), 0o644))
}
