package gkesim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	scheduler "google.golang.org/api/cloudscheduler/v1"
	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"
)

const token = "gkesim"

// Credentials returns a file of Application Default Credentials whose tokens come from the Handler at that URL.
func Credentials(url string) []byte {
	return fmt.Appendf(nil, `{"type":"authorized_user","client_id":"sandbox","client_secret":"sandbox","refresh_token":"sandbox","token_uri":%q}`, url+"/token")
}

// Env points Google's clients at the Handler at that URL, with Credentials in that file. Any look-up of metadata stays on loopback.
func Env(url, credentialsFile string) []string {
	return []string{
		"GOOGLE_APPLICATION_CREDENTIALS=" + credentialsFile, "GCE_METADATA_HOST=127.0.0.1:1",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER=" + url + "/container/",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE=" + url + "/compute/v1/",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDSCHEDULER=" + url + "/cloudscheduler/",
	}
}

// Handler is the front for Google's own clients. Each service is under its name.
func (s *Sim) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, token)
	})
	w := wire{s, mux}
	w.serveContainer()
	w.serveCompute()
	w.serveScheduler()
	return mux
}

type wire struct {
	sim *Sim
	mux *http.ServeMux
}

// serve answers a pattern whose requests have a body of type In.
func serve[In, Out any](w wire, pattern string, answer func(API, *http.Request, *In) (Out, error)) {
	w.mux.HandleFunc(pattern, func(reply http.ResponseWriter, r *http.Request) {
		var in In
		var out Out
		var err error
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			err = refusal(http.StatusUnauthorized, "required", "", "Request is missing required authentication credential.")
		case r.ContentLength != 0 && json.NewDecoder(r.Body).Decode(&in) != nil:
			err = invalid("Invalid JSON payload received.")
		default:
			out, err = answer(w.sim.API(r.PathValue("project"), r.PathValue("location"), r.PathValue("cluster")), r, &in)
		}
		reply.Header().Set("Content-Type", "application/json")
		if refused, ok := errors.AsType[*googleapi.Error](err); ok {
			reply.WriteHeader(refused.Code)
			fmt.Fprint(reply, refused.Body)
		} else if err != nil || json.NewEncoder(reply).Encode(partial(out, r.FormValue("fields"))) != nil {
			panic(http.ErrAbortHandler)
		}
	})
}

type noBody struct{}

// page returns the items that a request asks for, and the token of the next page.
func page[T any](s *Sim, r *http.Request, items []T) ([]T, string) {
	s.mu.Lock()
	size := cmp.Or(s.faults.PageSize, 500)
	s.mu.Unlock()
	from, _ := strconv.Atoi(r.FormValue("pageToken"))
	if from+size < len(items) {
		return items[from : from+size], strconv.Itoa(from + size)
	}
	return items[min(from, len(items)):], ""
}

func (w wire) serveContainer() {
	const location = "/container/v1/projects/{project}/locations/{location}"
	const cluster = location + "/clusters/{cluster}"
	serve(w, "GET "+cluster, func(a API, r *http.Request, _ *noBody) (*container.Cluster, error) { return a.GetCluster(r.Context()) })
	serve(w, "GET "+location+"/operations", func(a API, r *http.Request, _ *noBody) (*container.ListOperationsResponse, error) {
		return a.ListOperations(r.Context())
	})
	serve(w, "POST "+cluster+"/nodePools", func(a API, _ *http.Request, in *container.CreateNodePoolRequest) (*container.Operation, error) {
		return a.createNodePool(in.NodePool)
	})
	serve(w, "DELETE "+cluster+"/nodePools/{pool}", func(a API, r *http.Request, _ *noBody) (*container.Operation, error) {
		return a.deleteNodePool(r.PathValue("pool"))
	})
	serve(w, "POST "+cluster+"/nodePools/{call}", func(a API, r *http.Request, in *container.SetNodePoolAutoscalingRequest) (*container.Operation, error) {
		pool, known := strings.CutSuffix(r.PathValue("call"), ":setAutoscaling")
		if !known {
			return nil, notFound(r.URL.Path)
		}
		return a.setAutoscaling(pool, in.Autoscaling)
	})
}

// named reads a filter of the form name eq 'pattern', which must match a whole name.
func named(r *http.Request) (func(string) bool, error) {
	text, known := strings.CutPrefix(r.FormValue("filter"), "name eq ")
	pattern, err := regexp.Compile("^(" + strings.Trim(text, "'") + ")$")
	if !known || err != nil {
		return nil, invalid("Invalid value for field 'filter': %q.", r.FormValue("filter"))
	}
	return pattern.MatchString, nil
}

func (w wire) serveCompute() {
	const zone = "/compute/v1/projects/{project}/zones/{zone}"
	serve(w, "GET "+zone+"/instanceGroupManagers", func(a API, r *http.Request, _ *noBody) (list compute.InstanceGroupManagerList, _ error) {
		wanted, err := named(r)
		if err == nil {
			list.Items, err = a.listManagers(r.PathValue("zone"), wanted)
		}
		list.Items, list.NextPageToken = page(w.sim, r, list.Items)
		return list, err
	})
	serve(w, "GET "+zone+"/instances", func(a API, r *http.Request, _ *noBody) (list compute.InstanceList, _ error) {
		wanted, err := named(r)
		if err == nil {
			list.Items, err = a.listInstances(r.PathValue("zone"), wanted)
		}
		list.Items, list.NextPageToken = page(w.sim, r, list.Items)
		return list, err
	})
	serve(w, "POST "+zone+"/operations/{name}/wait", func(a API, r *http.Request, _ *noBody) (*compute.Operation, error) {
		return a.WaitOperation(r.Context(), r.PathValue("zone"), r.PathValue("name"))
	})
	w.serveManager("POST " + zone + "/instanceGroupManagers/{manager}/")
}

func (w wire) serveManager(manager string) {
	serve(w, manager+"listManagedInstances", func(a API, r *http.Request, _ *noBody) (list compute.InstanceGroupManagersListManagedInstancesResponse, _ error) {
		members, err := a.ListManagedInstances(r.Context(), r.PathValue("zone"), r.PathValue("manager"))
		list.ManagedInstances, list.NextPageToken = page(w.sim, r, members)
		return list, err
	})
	serve(w, manager+"resize", func(a API, r *http.Request, _ *noBody) (*compute.Operation, error) {
		size, err := strconv.Atoi(r.FormValue("size"))
		if err != nil {
			return nil, invalid("Required field 'size' not specified.")
		}
		return a.Resize(r.Context(), r.PathValue("zone"), r.PathValue("manager"), r.FormValue("requestId"), size)
	})
	serve(w, manager+"createInstances", func(a API, r *http.Request, in *compute.InstanceGroupManagersCreateInstancesRequest) (*compute.Operation, error) {
		var names []string
		for _, config := range in.Instances {
			names = append(names, config.Name)
		}
		return a.CreateInstances(r.Context(), r.PathValue("zone"), r.PathValue("manager"), r.FormValue("requestId"), names)
	})
	serve(w, manager+"deleteInstances", func(a API, r *http.Request, in *compute.InstanceGroupManagersDeleteInstancesRequest) (*compute.Operation, error) {
		return a.DeleteInstances(r.Context(), r.PathValue("zone"), r.PathValue("manager"), r.FormValue("requestId"), in.Instances)
	})
	serve(w, manager+"recreateInstances", func(a API, r *http.Request, in *compute.InstanceGroupManagersRecreateInstancesRequest) (*compute.Operation, error) {
		return a.RecreateInstances(r.Context(), r.PathValue("zone"), r.PathValue("manager"), r.FormValue("requestId"), in.Instances)
	})
}

func (w wire) serveScheduler() {
	const jobs = "/cloudscheduler/v1/projects/{project}/locations/" + Region + "/jobs"
	serve(w, "GET "+jobs, func(a API, r *http.Request, _ *noBody) (list scheduler.ListJobsResponse, _ error) {
		all, err := a.ListJobs(r.Context())
		list.Jobs, list.NextPageToken = page(w.sim, r, all)
		return list, err
	})
	serve(w, "POST "+jobs, func(a API, r *http.Request, in *scheduler.Job) (*scheduler.Job, error) {
		return in, a.CreateJob(r.Context(), in)
	})
	serve(w, "DELETE "+jobs+"/{id}", func(a API, r *http.Request, _ *noBody) (scheduler.Empty, error) {
		return scheduler.Empty{}, a.DeleteJob(r.Context(), jobsParent+"/jobs/"+r.PathValue("id"))
	})
}
