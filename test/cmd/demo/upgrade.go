package main

import (
	"errors"
	"fmt"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
)

func upgradeScene(s *stage) {
	const api, settings = "flowschemas.v1beta3.flowcontrol.apiserver.k8s.io", `{"env":{"WARM_IP_TARGET":"5"}}`
	cloud := s.box.AWS
	cloud.AddCluster("dev")
	cloud.AddInstanceProfile("dev-nodes", "arn:aws:iam::"+awssim.Account+":role/dev-nodes")
	for version, image := range map[string]string{"1.34": "ami-01340134013401340", "1.35": "ami-01350135013501350"} {
		cloud.PublishImage("/aws/service/eks/optimized-ami/"+version+"/amazon-linux-2023/x86_64/standard/recommended/image_id", image, version)
	}
	s.do(func() error {
		return errors.Join(
			cloud.SetAddon("dev", awssim.Addon{Name: "vpc-cni", Version: awssim.AddonVersion(34), Configuration: settings}),
			cloud.SetAddon("dev", awssim.Addon{Name: "kube-proxy", Version: awssim.AddonVersion(34)}),
			cloud.CallDeprecated("dev", "/apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas", "1.35", "old-operator"),
		)
	})

	s.say("A cluster at 1.34 has two add-ons, and four nodes whose image follows the version.\n" +
		"   Only the simulated EKS changes its version here, and it is told that 1.35 removes an API.")
	s.commitExample("upgrade")
	s.nodetide("apply $REPO --yes --bind", 0)
	s.shop(8, 6, invariant.Limits{MaxUnavailable: invariant.Count(2)})

	s.say("One commit asks for 1.35. The plan lists the steps, and is blocked: something has called that API.")
	s.edit("Kubernetes 1.35", `version: "1.34"`, `version: "1.35"`)
	s.nodetide("plan $REPO --detailed-exitcode", 2)

	s.say("The operator has been updated since, but EKS remembers its calls for 30 days. A commit waives that one finding.")
	s.edit("Waive the flow schemas", "waive: []", "waive: ["+api+"]")
	s.startDaemon()
	s.statusSays("Waive the flow schemas", "EKS to take the control plane to 1.35")
	s.say("The add-ons follow, then the soak, and only then the nodes.")
	s.follow("Waive the flow schemas", "No changes.")
	s.nodetide("status", 0)
	s.kubectl("get", "nodes")

	s.do(func() error {
		cluster, _ := cloud.Cluster("dev")
		cni := cloud.Addon("dev", "vpc-cni")
		for _, instance := range cloud.Instances() {
			if instance.End == "" && instance.Kubelet != "1.35" {
				return fmt.Errorf("instance %s still has kubelet %s", instance.ID, instance.Kubelet)
			}
		}
		if cluster.Version != "1.35" || cni.Version != awssim.AddonVersion(35) || cni.Configuration != settings {
			return fmt.Errorf("the cluster is at %s, and vpc-cni at %s with settings %q", cluster.Version, cni.Version, cni.Configuration)
		}
		return nil
	})
	s.verdict("no invariant broken. The control plane, both add-ons and every node are at 1.35, and vpc-cni has kept its settings.")
}
