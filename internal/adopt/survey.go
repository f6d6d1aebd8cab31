package adopt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/clusterapi"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// Site is what is known of a live cluster before its account is read.
type Site struct {
	Cluster  world.Cluster
	Platform spec.Platform
	// KubeconfigName is what the kubeconfig calls the cluster, and BoundName what an earlier source did.
	KubeconfigName, BoundName string
	// Name and Region are the user's, and override what is found.
	Name, Region string
}

// Cloud is an account that can only be read.
type Cloud interface {
	Refresh(context.Context, world.CloudQuery) error
	Facts() world.Cloud
}

// A Survey is a cluster and its account, as found.
type Survey struct {
	site Site
	// cloud is not known if the cluster has no part in one.
	cloud world.Cloud
	// cloudName is the cluster's name in its cloud, if anything tells it.
	cloudName string
	// clusterAPI has no Cluster unless some node is of Cluster API's.
	clusterAPI  clusterapi.Ref
	controllers []controlled
}

const ownershipTag = "kubernetes.io/cluster/"

var (
	zoneInID   = regexp.MustCompile(`^aws://[^/]*/([a-z]{2,}(?:-[a-z]+)+?-[0-9]+)`)
	eksARN     = regexp.MustCompile(`^arn:aws[-a-z]*:eks:(?P<region>[-a-z0-9]+):[0-9]+:cluster/(?P<name>.+)$`)
	eksctlName = regexp.MustCompile(`^(?P<name>[^.]+)\.(?P<region>[-a-z0-9]+)\.eksctl\.io$`)
)

// eksEntry reads the names that the AWS CLI and eksctl give a cluster in a kubeconfig.
func eksEntry(entry string) (name, region string) {
	for _, form := range []*regexp.Regexp{eksARN, eksctlName} {
		if match := form.FindStringSubmatch(entry); match != nil {
			return match[form.SubexpIndex("name")], match[form.SubexpIndex("region")]
		}
	}
	return "", ""
}

// Look surveys a site. It connects to AWS only if something says that the cluster is there; an empty region is the user's default.
func Look(ctx context.Context, site Site, connect func(context.Context, world.Site) (Cloud, error)) (*Survey, error) {
	if site.Platform == spec.PlatformGKE || slices.ContainsFunc(site.Cluster.Nodes, hasLabel(nodePoolLabel)) {
		return lookAtGKE(ctx, site, connect)
	}
	entryName, region := eksEntry(site.KubeconfigName)
	var query world.CloudQuery
	for _, node := range site.Cluster.Nodes {
		if strings.HasPrefix(node.ProviderID, "aws://") {
			query.ProviderIDs = append(query.ProviderIDs, node.ProviderID)
		}
		if match := zoneInID.FindStringSubmatch(node.ProviderID); match != nil {
			region = cmp.Or(region, match[1])
		}
	}
	slices.Sort(query.ProviderIDs)
	s := &Survey{site: site}
	region = cmp.Or(site.Region, region)
	if region == "" && len(query.ProviderIDs) == 0 && site.Platform != spec.PlatformEKS {
		return s, nil
	}
	cloud, err := connect(ctx, world.Site{Region: region})
	if err == nil {
		err = cloud.Refresh(ctx, query)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's AWS account: %w", err)
	}
	s.cloud = cloud.Facts()
	if instances := slices.Collect(maps.Values(s.cloud.Instances)); len(query.ProviderIDs) > 0 && !slices.ContainsFunc(instances, listed) {
		return nil, fmt.Errorf("none of the nodes' instances is in account %s, region %s; check AWS_PROFILE and --region", s.cloud.Account, s.cloud.Region)
	}
	// Only their tags lead to the groups that have no node now.
	s.cloudName = cmp.Or(nameInTags(s.cloud.Groups), entryName, site.Name)
	if s.cloudName != "" {
		query.Groups = []world.GroupRef{
			{Tags: map[string]string{"eks:cluster-name": s.cloudName}}, {Tags: map[string]string{ownershipTag + s.cloudName: "owned"}},
		}
		if err := cloud.Refresh(ctx, query); err != nil {
			return nil, fmt.Errorf("looking for the cluster's groups: %w", err)
		}
		s.cloud = cloud.Facts()
	}
	return s, nil
}

func listed(instance *world.Instance) bool { return instance.Phase != world.Unlisted }

// nameInTags returns the cluster that the groups belong to, if they agree on one.
func nameInTags(groups []*world.Group) string {
	found := map[string]bool{}
	for _, g := range groups {
		if g.Managed != nil {
			return g.Managed.Cluster
		}
		for key, value := range g.Tags {
			if name, ok := strings.CutPrefix(key, ownershipTag); ok && value == "owned" {
				found[name] = true
			}
		}
	}
	if only := slices.Collect(maps.Keys(found)); len(only) == 1 {
		return only[0]
	}
	return ""
}

func (s *Survey) name() string {
	return cmp.Or(s.site.BoundName, nameFor(cmp.Or(s.site.Name, s.cloudName, s.clusterAPI.Cluster, s.site.KubeconfigName, "cluster")))
}

func (s *Survey) platform() spec.Platform {
	if !s.onGKE() && slices.ContainsFunc(s.cloud.Groups, func(g *world.Group) bool { return g.Managed != nil }) {
		return spec.PlatformEKS
	}
	return s.site.Platform
}

// groupOf returns the name of a node's cloud group, if it has one. A node with no provider ID is known by its address.
func (s *Survey) groupOf(node *world.Node) string {
	if instance := s.cloud.Instances[cmp.Or(awsworld.InstanceID(node), gke.MachineID(node))]; instance != nil {
		return instance.Group
	}
	if node.ProviderID != "" {
		return ""
	}
	for _, instance := range s.cloud.Instances {
		if !instance.Phase.Gone() && (instance.PrivateName == node.Name || slices.Contains(node.Addresses, instance.PrivateIP)) {
			return instance.Group
		}
	}
	return ""
}
