package neighbour

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/invariant/live"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

// The names of the one Cluster, whose nodes are the workload sandbox's.
const (
	Namespace   = "fleet"
	ClusterName = "lab"
)

const (
	coreVersion, infrastructureVersion, stubVersion = "cluster.x-k8s.io/v1beta2", "infrastructure.cluster.x-k8s.io/v1beta2", "stub.cluster.x-k8s.io/v1beta2"

	// MinAnnotation and MaxAnnotation are cluster-autoscaler's.
	MinAnnotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	MaxAnnotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
)

//go:embed clusterapi.yaml.tmpl
var clusterAPIText string

var clusterAPIManifests = template.Must(template.New("").Funcs(template.FuncMap{"lower": strings.ToLower, "version": func() string { return "v" + tools.KubernetesVersion }}).Parse(clusterAPIText))

// ClusterAPI is its core controllers and its in-memory provider. The control plane and the bootstrap provider are stubs.
// The provider has a port with no flag, so there can be only one in a network namespace.
type ClusterAPI struct {
	*guest
	workload *sandbox.Sandbox
	machines machines
}

// StartClusterAPI runs it in one sandbox, and registers its machines in another, or in the same. That ends with ctx.
func StartClusterAPI(ctx context.Context, management, workload *sandbox.Sandbox) (*ClusterAPI, error) {
	g, err := newGuest(ctx, management, tools.ClusterAPI)
	if err != nil {
		return nil, err
	}
	c := &ClusterAPI{guest: g, workload: workload}
	err = c.install(ctx, "*/crd/bases/*.yaml", func(crd *unstructured.Unstructured) {
		storedVersionOnly(crd)
		crd.SetLabels(map[string]string{coreVersion: "v1beta2"})
	})
	if err == nil {
		err = c.apply(ctx, "stubs", []string{"StubControlPlane", "StubControlPlaneTemplate", "StubConfig", "StubConfigTemplate"})
	}
	if err == nil {
		err = c.startController(ctx, tools.ClusterAPI, "core")
	}
	if err == nil {
		err = c.startController(ctx, tools.InMemoryProvider, "provider")
	}
	if err != nil {
		return nil, err
	}
	kubeconfig, err := os.ReadFile(workload.ComponentKubeconfig())
	if err != nil {
		return nil, err
	}
	go c.bridge(ctx)
	return c, c.apply(ctx, "access", base64.StdEncoding.EncodeToString(kubeconfig))
}

func (c *ClusterAPI) apply(ctx context.Context, name string, data any) error {
	var manifests strings.Builder
	if err := clusterAPIManifests.ExecuteTemplate(&manifests, name, data); err != nil {
		return err
	}
	return c.box.Apply(ctx, manifests.String())
}

func (c *ClusterAPI) startController(ctx context.Context, tool tools.Tool, folder string) error {
	free, err := addresses(2)
	if err != nil {
		return err
	}
	webhook, probe := free[0], free[1]
	certificate, key := c.box.ServingCertificate()
	flags := []string{
		"--webhook-port=" + portOf(webhook), "--webhook-cert-dir=" + filepath.Dir(certificate), "--webhook-cert-name=" + filepath.Base(certificate), "--webhook-key-name=" + filepath.Base(key),
		"--health-addr=" + probe, "--diagnostics-address=0", "--feature-gates=ClusterTopology=true", "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
	}
	// The provider asks Docker about each template, and only logs the failure.
	if err := c.box.Run(ctx, tool, flags, []string{"POD_IP=127.0.0.1", "DOCKER_HOST=tcp://127.0.0.1:1"}, healthy(probe)); err != nil {
		return err
	}
	return c.install(ctx, folder+"/webhook/manifests.yaml", func(configuration *unstructured.Unstructured) {
		configuration.SetName(folder)
		for _, hook := range configuration.Object["webhooks"].([]any) {
			fields := &unstructured.Unstructured{Object: hook.(map[string]any)}
			fields.Object["clientConfig"] = map[string]any{
				"url": "https://" + webhook + text(fields, "clientConfig", "service", "path"), "caBundle": base64.StdEncoding.EncodeToString(c.box.Config.CAData),
			}
		}
	})
}

// bridge plays the stubs' controllers, and the kubelet of each machine. What fails is left to the next round.
func (c *ClusterAPI) bridge(ctx context.Context) {
	registered := map[string]bool{}
	for ticks := time.Tick(pollInterval); ctx.Err() == nil; <-ticks {
		for resource, status := range map[string]string{
			"stubcontrolplanes": `{"externalManagedControlPlane":true,"version":"v` + tools.KubernetesVersion + `","initialization":{"controlPlaneInitialized":true}}`,
			"stubconfigs":       `{"dataSecretName":"bootstrap","initialization":{"dataSecretCreated":true}}`,
		} {
			stubs, _ := c.list(ctx, stubVersion, resource)
			for _, stub := range stubs {
				if stub.Object["status"] == nil {
					_, _ = c.resource(stubVersion, resource).Namespace(Namespace).Patch(ctx, stub.GetName(), types.MergePatchType, []byte(`{"status":`+status+`}`), metav1.PatchOptions{})
				}
			}
		}
		servers, _ := c.list(ctx, infrastructureVersion, "devmachines")
		for _, server := range servers {
			if id := text(&server, "spec", "providerID"); id != "" && !registered[id] && server.GetDeletionTimestamp() == nil {
				labels := map[string]string{sandbox.ImageLabel: server.GetAnnotations()["cluster.x-k8s.io/cloned-from-name"]}
				registered[id] = c.workload.Register(ctx, sandbox.Machine{Name: server.GetName(), ProviderID: id, Labels: labels}) == nil
			}
		}
	}
}

// Deployment is a MachineDeployment.
type Deployment struct {
	Name     string
	Replicas int
	// Image names its machine template, and so the label sandbox.ImageLabel of its nodes.
	Image string
	// Min and Max become cluster-autoscaler's annotations, if Max is not 0.
	Min, Max int
	// Strategy is OnDelete or RollingUpdate.
	Strategy string
	// Surge is the maxSurge of a RollingUpdate outside a topology, if it is not 0.
	Surge int
}

// AddDeployments makes the Cluster, with those.
func (c *ClusterAPI) AddDeployments(ctx context.Context, deployments ...Deployment) error {
	return c.apply(ctx, "plain", deployments)
}

// AddTopology makes the Cluster from a ClusterClass, whose topology keeps each one's replicas or, if it has those, its annotations.
// Their names get a suffix.
func (c *ClusterAPI) AddTopology(ctx context.Context, deployments ...Deployment) error {
	return c.apply(ctx, "topology", deployments)
}

// SetImage points a MachineDeployment of no topology at another machine template.
func (c *ClusterAPI) SetImage(ctx context.Context, deployment, image string) error {
	if err := c.apply(ctx, "image", image); err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"spec":{"template":{"spec":{"infrastructureRef":{"name":%q}}}}}`, image)
	_, err := c.resource(coreVersion, "machinedeployments").Namespace(Namespace).Patch(ctx, deployment, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// Truth is a live.Reading. Every Machine that ends is put down to nodetide, so one that Cluster API picked shows as undrained.
func (c *ClusterAPI) Truth(ctx context.Context) (reading live.Groups, err error) {
	deployments, err := c.list(ctx, coreVersion, "machinedeployments")
	all, machinesErr := c.list(ctx, coreVersion, "machines")
	if err := errors.Join(err, machinesErr); err != nil {
		return reading, err
	}
	var present []invariant.Instance
	staying, held := map[string]int{}, map[string]bool{}
	for _, machine := range all {
		instance := invariant.Instance{ID: path.Base(text(&machine, "spec", "providerID")), Group: machine.GetLabels()["cluster.x-k8s.io/deployment-name"], Weight: 1}
		hooked := strings.Contains(fmt.Sprint(machine.GetAnnotations()), "pre-terminate.delete.hook")
		held[instance.Group] = held[instance.Group] || strings.Contains(fmt.Sprint(machine.GetAnnotations()), `"replicas"`)
		if hooked || machine.GetDeletionTimestamp() != nil {
			instance.End = invariant.Terminated
		} else {
			staying[instance.Group]++
		}
		if instance.ID != "." {
			present = append(present, instance)
		}
	}
	for _, d := range deployments {
		group := invariant.Group{Name: d.GetName(), Max: invariant.Unlimited}
		group.Desired, _ = number(&d, "spec", "replicas")
		if held[group.Name] {
			group.Desired = min(group.Desired, staying[group.Name])
		}
		if most, err := strconv.Atoi(d.GetAnnotations()[MaxAnnotation]); err == nil {
			group.Min, _ = strconv.Atoi(d.GetAnnotations()[MinAnnotation])
			group.Max = most
		}
		reading.Groups = append(reading.Groups, group)
	}
	reading.Instances, reading.By = c.machines.update(present), invariant.Nodetide
	return reading, nil
}
