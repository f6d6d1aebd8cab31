package gkesim

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	scheduler "google.golang.org/api/cloudscheduler/v1"
	container "google.golang.org/api/container/v1"
)

const jobsParent = "projects/" + Project + "/locations/" + Region

type job struct {
	scheduler.Job
	id string
}

var (
	jobID          = regexp.MustCompile(`^[-\w]{1,500}$`)
	resizeURI      = regexp.MustCompile(`^https://compute\.googleapis\.com/compute/v1/projects/` + Project + `/zones/([-\w]+)/instanceGroupManagers/([-\w]+)/resize\?size=(\d+)$`)
	autoscalingURI = regexp.MustCompile(`^https://container\.googleapis\.com/v1/projects/` + Project + `/locations/([-\w]+)/clusters/` + Cluster + `/nodePools/([-\w]+):setAutoscaling$`)
)

// ListJobs is jobs.list. It has someone else's too.
func (a API) ListJobs(context.Context) ([]*scheduler.Job, error) {
	return read(a, func() ([]*scheduler.Job, error) {
		jobs := []*scheduler.Job{{Name: jobsParent + "/jobs/nightly-report", Schedule: "0 3 * * *", State: "ENABLED"}}
		for _, j := range a.sim.jobs {
			jobs = append(jobs, new(j.Job))
		}
		return jobs, nil
	}, "cloudscheduler.jobs.list")
}

// CreateJob is jobs.create. Of all schedules it knows those that name one minute of the year.
func (a API) CreateJob(_ context.Context, described *scheduler.Job) error {
	id, inRegion := strings.CutPrefix(described.Name, jobsParent+"/jobs/")
	_, err := write(a, "create job "+id, func() (*job, error) {
		s, j := a.sim, &job{Job: *described, id: id}
		var minute, hour, day, month int
		_, unreadable := fmt.Sscanf(j.Schedule, "%d %d %d %d *", &minute, &hour, &day, &month)
		switch {
		case !inRegion || !jobID.MatchString(id) || len(j.Description) > 500 || unreadable != nil || j.TimeZone != "Etc/UTC":
			return nil, invalid("The name, description, schedule or time zone of job %s is not valid.", j.Name)
		case j.RetryConfig != nil && j.RetryConfig.RetryCount > 5:
			return nil, invalid("retry_count must be at most 5.")
		case j.HttpTarget == nil || j.HttpTarget.OauthToken == nil || j.HttpTarget.OauthToken.ServiceAccountEmail != WakeAccount:
			return nil, refusal(http.StatusForbidden, "forbidden", "", "The principal lacks IAM permission \"iam.serviceAccounts.actAs\" for the resource, or it does not exist.")
		case slices.ContainsFunc(s.jobs, func(other *job) bool { return other.id == id }):
			return nil, refusal(http.StatusConflict, "alreadyExists", "", "Job %s already exists.", j.Name)
		}
		at := time.Date(s.now().Year(), time.Month(month), day, hour, minute, 0, 0, time.UTC)
		if !at.After(s.now()) {
			at = at.AddDate(1, 0, 0)
		}
		j.State, s.jobs = "ENABLED", append(s.jobs, j)
		s.after(at.Sub(s.now()), func() { s.attempt(j, at, 0) })
		return j, nil
	}, "cloudscheduler.jobs.create", "iam.serviceAccounts.actAs")
	return err
}

// DeleteJob is jobs.delete.
func (a API) DeleteJob(_ context.Context, name string) error {
	id := strings.TrimPrefix(name, jobsParent+"/jobs/")
	_, err := write(a, "delete job "+id, func() (*job, error) {
		at := slices.IndexFunc(a.sim.jobs, func(j *job) bool { return j.id == id })
		if at < 0 {
			return nil, notFound("job " + name)
		}
		j := a.sim.jobs[at]
		a.sim.jobs = slices.Delete(a.sim.jobs, at, at+1)
		return j, nil
	}, "cloudscheduler.jobs.delete")
	return err
}

// PauseJobs is someone pausing all of them.
func (s *Sim) PauseJobs() {
	s.act(func() {
		for _, j := range s.jobs {
			j.State = "PAUSED"
		}
	})
}

// attempt runs a job, and again if it fails, for as long as its retryConfig says. The job stays afterwards.
func (s *Sim) attempt(j *job, first time.Time, retries int) {
	if !slices.Contains(s.jobs, j) || j.State != "ENABLED" || s.call(j.HttpTarget) == nil || j.RetryConfig == nil {
		return
	}
	span := func(text, usual string) time.Duration {
		d, _ := time.ParseDuration(cmp.Or(text, usual))
		return d
	}
	retry := j.RetryConfig
	if retries < int(retry.RetryCount) || s.now().Sub(first) < span(retry.MaxRetryDuration, "0s") {
		s.after(min(span(retry.MinBackoffDuration, "5s")<<min(retries, 5), span(retry.MaxBackoffDuration, "1h")), func() { s.attempt(j, first, retries+1) })
	}
}

func (s *Sim) call(target *scheduler.HttpTarget) error {
	if target.HttpMethod != http.MethodPost {
		return notFound(target.Uri)
	}
	if match := resizeURI.FindStringSubmatch(target.Uri); match != nil {
		g, err := s.group(match[1], match[2])
		if size, _ := strconv.Atoi(match[3]); err == nil {
			s.resize(g, size)
		}
		return err
	}
	match := autoscalingURI.FindStringSubmatch(target.Uri)
	body, err := base64.StdEncoding.DecodeString(target.Body)
	var request container.SetNodePoolAutoscalingRequest
	if match == nil || match[1] != s.Location() || err != nil || target.Headers["Content-Type"] != "application/json" || json.Unmarshal(body, &request) != nil {
		return invalid("%s takes no such request.", target.Uri)
	}
	_, err = s.setAutoscaling(match[2], request.Autoscaling)
	return err
}
