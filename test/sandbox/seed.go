package sandbox

import (
	"context"
	"time"

	"github.com/nodetide/nodetide/test/awssim"
)

// Seeded describes what Seed adds.
const Seeded = `  Groups     dev-workers (Auto Scaling, 3 nodes) and system (EKS managed, 2 nodes), 2 to 6 weeks old
  Workloads  Deployment shop/web, whose PodDisruptionBudget keeps 5 of 6 pods; DaemonSet kube-system/aws-node`

// Seed adds all that the sources in examples/ and the guides name.
func (s *Sandbox) Seed(ctx context.Context) error {
	const week = 7 * 24 * time.Hour
	for _, group := range []awssim.GroupSpec{
		{
			Name: "dev-workers", Min: 2, Max: 6, Desired: 3, Ages: []time.Duration{6 * week, 5 * week, 3 * week},
			Labels: map[string]string{"pool": "workers"},
		},
		{
			Name: "system", Cluster: "dev", Min: 2, Max: 4, Desired: 2, Ages: []time.Duration{5 * week, 2 * week},
			Labels: map[string]string{"pool": "system"},
		},
	} {
		if _, err := s.AddGroup(ctx, group); err != nil {
			return err
		}
	}
	s.AWS.AddCluster("staging")
	s.AWS.AddCluster("production")
	s.AWS.AddInstanceProfile("dev-nodes", "arn:aws:iam::"+awssim.Account+":role/dev-nodes")
	s.AWS.AddQueue("dev-interruptions")
	s.AWS.AddZone("Z0123456789ABC", "example.com")
	s.AWS.SetParameter("/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id", awssim.ReleaseImage("1.34.0-20260101"))
	err := s.Create(ctx, DaemonSet("kube-system", "aws-node"), Deployment("shop", "web", 6), PodDisruptionBudget("shop", "web", 5))
	if err != nil {
		return err
	}
	return WaitFor(ctx, "Deployment shop/web", s.DeploymentReady("shop", "web"))
}
