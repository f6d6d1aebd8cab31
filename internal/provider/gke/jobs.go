package gke

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	scheduler "google.golang.org/api/cloudscheduler/v1"
	container "google.golang.org/api/container/v1"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// A scheduled resize is a Cloud Scheduler job for each zone, and one that switches the autoscaler on. A job's ID is the cluster's
// prefix and then the pool, the resize's name and the zone, between underscores.

const (
	autoscalerPart = "autoscaler"
	// autoscalerDelay lets the zones be set first.
	autoscalerDelay = 5 * time.Minute
)

func (r *reading) jobPrefix() string {
	return fmt.Sprintf("nodetide-%.4x_", sha256.Sum256([]byte(r.site.Region+"/"+r.site.GKE)))
}

func partsOf(job *scheduler.Job) (pool, resize, part string) {
	_, rest, _ := strings.Cut(path.Base(job.Name), "_")
	pool, rest, _ = strings.Cut(rest, "_")
	resize, part, _ = strings.Cut(rest, "_")
	return pool, resize, part
}

func resizesZone(job *scheduler.Job) bool {
	_, _, part := partsOf(job)
	return part != autoscalerPart
}

// jobs returns the pool's for the resize of that name or, with none, all of them.
func (p *pool) jobs(name string) []*scheduler.Job {
	return slices.DeleteFunc(slices.Clone(p.reading.jobs), func(job *scheduler.Job) bool {
		pool, resize, _ := partsOf(job)
		return pool != p.Name || (name != "" && resize != name)
	})
}

// unscheduled says why no job can wake the pool. One that may have jobs already keeps counting on them, lest they be left behind.
func (p *pool) unscheduled() string {
	switch r := p.reading; {
	case p.notes.Scheduled:
	case r.wakeAccount == "":
		return "the Cluster names no spec.gcp.wakeServiceAccount for Cloud Scheduler"
	case r.jobsErr != nil && refused(r.jobsErr):
		return "Cloud Scheduler cannot be used: " + r.jobsErr.Error()
	}
	return ""
}

// scheduled returns the pool's resizes. One whose jobs are not all as they should be now has no time, and so is set again.
func (p *pool) scheduled() (resizes []world.ScheduledResize) {
	for _, job := range p.jobs("") {
		_, name, _ := partsOf(job)
		if slices.ContainsFunc(resizes, func(r world.ScheduledResize) bool { return r.Name == name }) {
			continue
		}
		described, _ := state.Decode[state.WakeJob]([]byte(job.Description))
		resize := world.ScheduledResize{Name: name, At: described.At, Size: world.Size{Min: described.Min, Max: described.Max, Desired: described.Desired}}
		if missing, extra := p.compareJobs(name, p.jobsFor(resize)); len(missing)+len(extra) > 0 {
			resize.At = time.Time{}
		}
		resizes = append(resizes, resize)
	}
	return resizes
}

func (p *pool) compareJobs(name string, want []*scheduler.Job) (missing, extra []*scheduler.Job) {
	have := p.jobs(name)
	serves := func(job, wanted *scheduler.Job) bool {
		target := job.HttpTarget
		return job.Name == wanted.Name && job.State == "ENABLED" && job.Description == wanted.Description && job.Schedule == wanted.Schedule &&
			target != nil && target.Uri == wanted.HttpTarget.Uri && target.Body == wanted.HttpTarget.Body && accountOf(job) == accountOf(wanted)
	}
	missing = slices.DeleteFunc(slices.Clone(want), func(wanted *scheduler.Job) bool {
		return slices.ContainsFunc(have, func(job *scheduler.Job) bool { return serves(job, wanted) })
	})
	return missing, slices.DeleteFunc(have, func(job *scheduler.Job) bool {
		return slices.ContainsFunc(want, func(wanted *scheduler.Job) bool { return serves(job, wanted) })
	})
}

func accountOf(job *scheduler.Job) string {
	if job.HttpTarget == nil || job.HttpTarget.OauthToken == nil {
		return ""
	}
	return job.HttpTarget.OauthToken.ServiceAccountEmail
}

// wakeAccount is the source's or, if that was dropped in the night, the one that the pool's jobs have.
func (p *pool) wakeAccount() string {
	if jobs := p.jobs(""); p.reading.wakeAccount == "" && len(jobs) > 0 {
		return accountOf(jobs[0])
	}
	return p.reading.wakeAccount
}

func (p *pool) jobsFor(resize world.ScheduledResize) (jobs []*scheduler.Job) {
	site, sizes := p.reading.site, p.wakingSizes(resize.Size.Desired)
	for _, m := range p.managers {
		// A job never lowers a zone, for the group would choose which VM goes.
		if size := max(sizes[m.zone], int(m.TargetSize)); sizes[m.zone] > 0 {
			uri := computeURL + fmt.Sprintf("projects/%s/zones/%s/instanceGroupManagers/%s/resize?size=%d", site.Project, m.zone, m.Name, size)
			jobs = append(jobs, p.job(resize, m.zone, 0, uri, &scheduler.RetryConfig{RetryCount: 5, MinBackoffDuration: "5s"}))
		}
	}
	own := p.autoscaler()
	if own == nil {
		return jobs
	}
	if least, most := p.limits(own); resize.Size.Min >= least && resize.Size.Max >= most && (resize.Size.Min < resize.Size.Max || least == most) {
		// GKE runs one operation at a time, so the jobs of several pools take turns.
		job := p.job(resize, autoscalerPart, autoscalerDelay, containerURL+"v1/"+poolPath(site, p.Name)+":setAutoscaling",
			&scheduler.RetryConfig{MaxRetryDuration: "21600s", MinBackoffDuration: "30s", MaxBackoffDuration: "300s"})
		body, _ := (&container.SetNodePoolAutoscalingRequest{Autoscaling: enabled(own)}).MarshalJSON() // It holds only plain data.
		job.HttpTarget.Body, job.HttpTarget.Headers = base64.StdEncoding.EncodeToString(body), map[string]string{"Content-Type": "application/json"}
		jobs = append(jobs, job)
	}
	return jobs
}

// wakingSizes is what the zones are set to. Less than the evening's size is had by waking the smallest zones whole, so that
// the jobs stay as they are while the pool goes down.
func (p *pool) wakingSizes(desired int) map[string]int {
	sizes, woken := p.spread(max(desired, sum(p.notes.ZoneSizes))), 0
	zones := slices.Sorted(maps.Keys(sizes))
	slices.SortStableFunc(zones, func(x, y string) int { return sizes[x] - sizes[y] })
	for _, zone := range zones {
		if woken >= desired {
			sizes[zone] = 0
		}
		woken += sizes[zone]
	}
	return sizes
}

// job runs in the first whole minute from its time. Cloud Scheduler has no job that runs once, so it would again a year later.
func (p *pool) job(resize world.ScheduledResize, part string, delay time.Duration, uri string, retries *scheduler.RetryConfig) *scheduler.Job {
	at, size := resize.At.Add(delay+time.Minute-time.Second).UTC(), resize.Size
	return &scheduler.Job{
		Name:        jobsParent(p.reading.site) + "/jobs/" + p.reading.jobPrefix() + p.Name + "_" + resize.Name + "_" + part,
		Description: string(state.Encode(state.WakeJob{At: resize.At, Min: size.Min, Max: size.Max, Desired: size.Desired})),
		Schedule:    fmt.Sprintf("%d %d %d %d *", at.Minute(), at.Hour(), at.Day(), at.Month()), TimeZone: "Etc/UTC", RetryConfig: retries,
		HttpTarget: &scheduler.HttpTarget{HttpMethod: http.MethodPost, Uri: uri, OauthToken: &scheduler.OAuthToken{ServiceAccountEmail: p.wakeAccount()}},
	}
}

func (w *writer) schedule(ctx context.Context, o op.ScheduleResize) error {
	var want []*scheduler.Job
	switch {
	case w.jobsErr != nil:
		return op.Defer(w.jobsErr)
	case o.Present && w.pool.wakeAccount() == "":
		return op.Reject(errors.New("the Cluster no longer names a spec.gcp.wakeServiceAccount"))
	case o.Present:
		want = w.pool.jobsFor(o.Resize)
		if err := w.note(ctx, func(notes *state.Pool) { notes.Scheduled = true }); err != nil {
			return err
		}
	}
	missing, extra := w.pool.compareJobs(o.Resize.Name, want)
	for _, job := range w.jobs {
		if pool, _, _ := partsOf(job); w.pools[pool] == nil {
			extra = append(extra, job)
		}
	}
	for _, job := range extra {
		if err := w.deleteJob(ctx, job); err != nil {
			return err
		}
	}
	for _, job := range missing {
		if err := w.api.CreateJob(ctx, job); err != nil {
			return afterWrite("cloudscheduler.jobs.create", err)
		}
	}
	return nil
}

func (w *writer) deleteJob(ctx context.Context, job *scheduler.Job) error {
	return afterWrite("cloudscheduler.jobs.delete", w.api.DeleteJob(ctx, job.Name))
}
