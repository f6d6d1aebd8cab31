package gke

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"golang.org/x/oauth2/google"
	scheduler "google.golang.org/api/cloudscheduler/v1"
	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	containerURL = "https://container.googleapis.com/"
	computeURL   = "https://compute.googleapis.com/compute/v1/"
	schedulerURL = "https://cloudscheduler.googleapis.com/"
)

// API is the calls that we make about one cluster. Lists are whole. No call is repeated, and none waits for its operation.
type API interface {
	GetCluster(ctx context.Context) (*container.Cluster, error)
	// ListOperations returns those of every cluster in the location.
	ListOperations(ctx context.Context) (*container.ListOperationsResponse, error)
	SetAutoscaling(ctx context.Context, pool string, settings *container.NodePoolAutoscaling) error
	CreateNodePool(ctx context.Context, pool *container.NodePool) error
	DeleteNodePool(ctx context.Context, pool string) error

	ListManagers(ctx context.Context, zone string, names []string) ([]*compute.InstanceGroupManager, error)
	ListManagedInstances(ctx context.Context, zone, manager string) ([]*compute.ManagedInstance, error)
	ListInstances(ctx context.Context, zone, baseName string) ([]*compute.Instance, error)
	Resize(ctx context.Context, zone, manager, requestID string, size int) (*compute.Operation, error)
	CreateInstances(ctx context.Context, zone, manager, requestID string, names []string) (*compute.Operation, error)
	DeleteInstances(ctx context.Context, zone, manager, requestID string, urls []string) (*compute.Operation, error)
	RecreateInstances(ctx context.Context, zone, manager, requestID string, urls []string) (*compute.Operation, error)
	// WaitOperation may return before it is done.
	WaitOperation(ctx context.Context, zone, name string) (*compute.Operation, error)

	ListJobs(ctx context.Context) ([]*scheduler.Job, error)
	CreateJob(ctx context.Context, job *scheduler.Job) error
	DeleteJob(ctx context.Context, name string) error
}

// clients is API over Google's own clients. It holds none of them, since the linker would then keep every call that they have.
type clients struct {
	site      world.Site
	http      *http.Client
	userAgent string
}

// Dial uses Application Default Credentials.
func Dial(ctx context.Context, site world.Site, userAgent string) (API, error) {
	// The client renews its token under this context for as long as it lives.
	client, err := google.DefaultClient(context.WithoutCancel(ctx), container.CloudPlatformScope)
	if err != nil {
		return nil, fmt.Errorf("finding credentials for Google Cloud: %w", err)
	}
	if _, err := scheduler.NewService(ctx, option.WithHTTPClient(client)); err != nil {
		return nil, fmt.Errorf("setting up Google's clients: %w", err)
	}
	return &clients{site, client, userAgent}, nil
}

// endpoint takes gcloud's variables for another than the usual one.
func (c *clients) endpoint(service, usual string) string {
	return cmp.Or(os.Getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_"+service), usual)
}

// The three constructors fail only for what is in the environment, which Dial has tried.

func kubernetesEngine(ctx context.Context, c *clients) *container.ProjectsLocationsService {
	service, _ := container.NewService(ctx, option.WithHTTPClient(c.http), option.WithEndpoint(c.endpoint("CONTAINER", containerURL)))
	service.UserAgent = c.userAgent
	return service.Projects.Locations
}

func computeEngine(ctx context.Context, c *clients) *compute.Service {
	service, _ := compute.NewService(ctx, option.WithHTTPClient(c.http), option.WithEndpoint(c.endpoint("COMPUTE", computeURL)))
	service.UserAgent = c.userAgent
	return service
}

func cloudScheduler(ctx context.Context, c *clients) *scheduler.ProjectsLocationsJobsService {
	service, _ := scheduler.NewService(ctx, option.WithHTTPClient(c.http), option.WithEndpoint(c.endpoint("CLOUDSCHEDULER", schedulerURL)))
	service.UserAgent = c.userAgent
	return service.Projects.Locations.Jobs
}

func locationPath(project, location string) string {
	return "projects/" + project + "/locations/" + location
}

func clusterPath(site world.Site) string {
	return locationPath(site.Project, site.Region) + "/clusters/" + site.GKE
}

func poolPath(site world.Site, pool string) string { return clusterPath(site) + "/nodePools/" + pool }

var zoneSuffix = regexp.MustCompile(`-[a-z]$`)

// jobsParent is in the cluster's region, since Cloud Scheduler has no zones.
func jobsParent(site world.Site) string {
	return locationPath(site.Project, zoneSuffix.ReplaceAllString(site.Region, ""))
}

func (c *clients) GetCluster(ctx context.Context) (*container.Cluster, error) {
	return kubernetesEngine(ctx, c).Clusters.Get(clusterPath(c.site)).Context(ctx).Do()
}

func (c *clients) ListOperations(ctx context.Context) (*container.ListOperationsResponse, error) {
	const fields googleapi.Field = "missingZones,operations(name,operationType,status,targetLink,startTime,endTime,error)"
	return kubernetesEngine(ctx, c).Operations.List(locationPath(c.site.Project, c.site.Region)).Fields(fields).Context(ctx).Do()
}

func (c *clients) SetAutoscaling(ctx context.Context, pool string, settings *container.NodePoolAutoscaling) error {
	request := &container.SetNodePoolAutoscalingRequest{Autoscaling: settings}
	_, err := kubernetesEngine(ctx, c).Clusters.NodePools.SetAutoscaling(poolPath(c.site, pool), request).Context(ctx).Do()
	return err
}

func (c *clients) CreateNodePool(ctx context.Context, pool *container.NodePool) error {
	_, err := kubernetesEngine(ctx, c).Clusters.NodePools.Create(clusterPath(c.site), &container.CreateNodePoolRequest{NodePool: pool}).Context(ctx).Do()
	return err
}

func (c *clients) DeleteNodePool(ctx context.Context, pool string) error {
	_, err := kubernetesEngine(ctx, c).Clusters.NodePools.Delete(poolPath(c.site, pool)).Context(ctx).Do()
	return err
}

// ListManagers puts the names in a pattern as they are, since no character of one is special there.
func (c *clients) ListManagers(ctx context.Context, zone string, names []string) (all []*compute.InstanceGroupManager, err error) {
	call := computeEngine(ctx, c).InstanceGroupManagers.List(c.site.Project, zone).Filter("name eq '" + strings.Join(names, "|") + "'")
	err = call.Pages(ctx, func(page *compute.InstanceGroupManagerList) error {
		all = append(all, page.Items...)
		return nil
	})
	return all, err
}

func (c *clients) ListManagedInstances(ctx context.Context, zone, manager string) (all []*compute.ManagedInstance, err error) {
	call := computeEngine(ctx, c).InstanceGroupManagers.ListManagedInstances(c.site.Project, zone, manager)
	err = call.Pages(ctx, func(page *compute.InstanceGroupManagersListManagedInstancesResponse) error {
		all = append(all, page.ManagedInstances...)
		return nil
	})
	return all, err
}

func (c *clients) ListInstances(ctx context.Context, zone, baseName string) (all []*compute.Instance, err error) {
	// A node's metadata is large, and holds its credentials.
	const fields googleapi.Field = "nextPageToken,items(id,name,creationTimestamp,networkInterfaces/networkIP)"
	call := computeEngine(ctx, c).Instances.List(c.site.Project, zone).Filter("name eq '" + baseName + "-.*'").Fields(fields)
	err = call.Pages(ctx, func(page *compute.InstanceList) error {
		all = append(all, page.Items...)
		return nil
	})
	return all, err
}

func (c *clients) Resize(ctx context.Context, zone, manager, requestID string, size int) (*compute.Operation, error) {
	return computeEngine(ctx, c).InstanceGroupManagers.Resize(c.site.Project, zone, manager, int64(size)).RequestId(requestID).Context(ctx).Do()
}

func (c *clients) CreateInstances(ctx context.Context, zone, manager, requestID string, names []string) (*compute.Operation, error) {
	request := &compute.InstanceGroupManagersCreateInstancesRequest{}
	for _, name := range names {
		request.Instances = append(request.Instances, &compute.PerInstanceConfig{Name: name})
	}
	return computeEngine(ctx, c).InstanceGroupManagers.CreateInstances(c.site.Project, zone, manager, request).RequestId(requestID).Context(ctx).Do()
}

func (c *clients) DeleteInstances(ctx context.Context, zone, manager, requestID string, urls []string) (*compute.Operation, error) {
	request := &compute.InstanceGroupManagersDeleteInstancesRequest{Instances: urls}
	return computeEngine(ctx, c).InstanceGroupManagers.DeleteInstances(c.site.Project, zone, manager, request).RequestId(requestID).Context(ctx).Do()
}

func (c *clients) RecreateInstances(ctx context.Context, zone, manager, requestID string, urls []string) (*compute.Operation, error) {
	request := &compute.InstanceGroupManagersRecreateInstancesRequest{Instances: urls}
	return computeEngine(ctx, c).InstanceGroupManagers.RecreateInstances(c.site.Project, zone, manager, request).RequestId(requestID).Context(ctx).Do()
}

func (c *clients) WaitOperation(ctx context.Context, zone, name string) (*compute.Operation, error) {
	return computeEngine(ctx, c).ZoneOperations.Wait(c.site.Project, zone, name).Context(ctx).Do()
}

func (c *clients) ListJobs(ctx context.Context) (all []*scheduler.Job, err error) {
	err = cloudScheduler(ctx, c).List(jobsParent(c.site)).Pages(ctx, func(page *scheduler.ListJobsResponse) error {
		all = append(all, page.Jobs...)
		return nil
	})
	return all, err
}

func (c *clients) CreateJob(ctx context.Context, job *scheduler.Job) error {
	_, err := cloudScheduler(ctx, c).Create(jobsParent(c.site), job).Context(ctx).Do()
	return err
}

func (c *clients) DeleteJob(ctx context.Context, name string) error {
	_, err := cloudScheduler(ctx, c).Delete(name).Context(ctx).Do()
	return err
}
