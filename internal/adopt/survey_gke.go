package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

const nodePoolLabel = "cloud.google.com/gke-nodepool"

// gcloudEntry is the name that gcloud gives a cluster in a kubeconfig.
var gcloudEntry = regexp.MustCompile(`^gke_([^_]+)_([^_]+)_([^_]+)$`)

func (s *Survey) onGKE() bool { return s.site.Platform == spec.PlatformGKE }

// lookAtGKE finds the cluster by its name in the kubeconfig, or else by the user's word and the nodes.
func lookAtGKE(ctx context.Context, site Site, connect func(context.Context, world.Site) (Cloud, error)) (*Survey, error) {
	var place world.Site
	if match := gcloudEntry.FindStringSubmatch(site.KubeconfigName); match != nil {
		place = world.Site{Project: match[1], Region: match[2], GKE: match[3]}
	}
	var query gke.Query
	for _, node := range site.Cluster.Nodes {
		if id := gke.MachineID(node); id != "" {
			vm, _ := gke.SplitID(id)
			place.Project, query.Machines = vm.Project, append(query.Machines, id)
			place.Region = cmp.Or(place.Region, vm.Zone[:max(0, strings.LastIndexByte(vm.Zone, '-'))])
		}
	}
	slices.Sort(query.Machines)
	place.Region, place.GKE = cmp.Or(site.Region, place.Region), cmp.Or(place.GKE, site.Name)
	if place.GKE == "" || place.Project == "" {
		return nil, errors.New("nothing tells which GKE cluster this is; use the context that `gcloud container clusters get-credentials` writes, or give --name and --region")
	}
	cloud, err := connect(ctx, place)
	if err == nil {
		err = cloud.Refresh(ctx, world.CloudQuery{Details: query})
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s (--name and --region name another; a zonal cluster's is its zone): %w", place, err)
	}
	site.Platform = spec.PlatformGKE
	s := &Survey{site: site, cloud: cloud.Facts(), cloudName: place.GKE}
	if len(query.Machines) > 0 && !slices.ContainsFunc(query.Machines, func(id string) bool { return listed(s.cloud.Instances[id]) }) {
		return nil, fmt.Errorf("none of the nodes is in %s; check --name and --region", place)
	}
	return s, nil
}

// runByCloud reports whether the cloud itself adds and removes the node.
func (s *Survey) runByCloud(node *world.Node) bool {
	instance := s.cloud.Instances[gke.MachineID(node)]
	return instance != nil && instance.RunBy != ""
}

func (s *Survey) gkeTerraform() string {
	pools := map[world.Sizing][]string{}
	for _, g := range s.cloud.Groups {
		pools[g.Sizing] = append(pools[g.Sizing], g.Name)
	}
	return ignoring("google_container_node_pool", pools[world.Limited], "autoscaling") + ignoring("google_container_node_pool", pools[world.Fixed], "node_count")
}
