package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/internal/k8stext"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	kubeadmConfigName, kubeadmConfigKey = "kubeadm-config", "ClusterConfiguration"
	discoveryName, discoveryKey         = "cluster-info", "kubeconfig"
	proxyName, proxyKey                 = "kube-proxy", "kubeconfig.conf"
	ciliumConfigName                    = "cilium-config"
	calicoEndpointName                  = "kubernetes-services-endpoint"
)

// pointer is what one object says about the API endpoint.
type pointer struct {
	world.APIClient
	uid     types.UID
	version string
	err     error
	// certSANs is of kubeadm-config, unsigned of cluster-info and rollout of a workload.
	certSANs []string
	unsigned time.Time
	rollout  rollout
	// tuning is of kubeadm-config and kubelet-config, minorVersion and release of the first, and kubelet of the second.
	tuning       state.Tuning
	minorVersion int
	release      string
	kubelet      world.KubeletSettings
}

func newPointer(version, kind string, meta *metav1.ObjectMeta) pointer {
	return pointer{uid: meta.UID, version: meta.ResourceVersion, APIClient: world.APIClient{
		Ref:       state.ObjectRef{APIVersion: version, Kind: kind, Namespace: meta.Namespace, Name: meta.Name},
		ManagedBy: managerOf(meta),
		Helm:      meta.Labels["app.kubernetes.io/managed-by"] == "Helm" || meta.Annotations["meta.helm.sh/release-name"] != "",
	}}
}

func configMapRef(namespace, name string) state.ObjectRef {
	return state.ObjectRef{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: name}
}

// add notes the outcome of reading an address.
func (p *pointer) add(server world.Address, err error) {
	if err != nil {
		p.err = fmt.Errorf("reading %s: %w", p.Ref, err)
	} else if !server.IsZero() && !slices.Contains(p.Servers, server) {
		p.Servers = append(p.Servers, server)
	}
}

func (p *pointer) server() world.Address {
	if len(p.Servers) == 0 {
		return world.Address{}
	}
	return p.Servers[0]
}

func (c *Cluster) watchKubeadm(ctx context.Context, w *watcher, into map[string]pointer) error {
	put := func(_ string, p pointer) bool {
		c.facts.mu.Lock()
		defer c.facts.mu.Unlock()
		return putPointer(into, p)
	}
	drop := func(_ string, p pointer) bool {
		c.facts.mu.Lock()
		defer c.facts.mu.Unlock()
		delete(into, p.Ref.String())
		return p.matters()
	}
	configMap := func(namespace, name string) error {
		return start(ctx, w, feed[*corev1.ConfigMap, pointer]{
			resource: "configmaps", client: c.api.CoreV1().RESTClient(), example: &corev1.ConfigMap{},
			namespace: namespace, fields: "metadata.name=" + name, trim: configMapPointer, put: put, drop: drop,
		})
	}
	apps := c.api.AppsV1().RESTClient()
	return errors.Join(
		configMap(Namespace, kubeadmConfigName), configMap(metav1.NamespacePublic, discoveryName), configMap(Namespace, proxyName),
		configMap(Namespace, kubeletConfigName), configMap(metav1.NamespaceAll, ciliumConfigName), configMap(metav1.NamespaceAll, calicoEndpointName),
		start(ctx, w, feed[*appsv1.DaemonSet, pointer]{
			resource: "daemonsets", client: apps, example: &appsv1.DaemonSet{}, trim: daemonSetPointer, put: put, drop: drop,
		}),
		start(ctx, w, feed[*appsv1.Deployment, pointer]{
			resource: "deployments", client: apps, example: &appsv1.Deployment{}, trim: deploymentPointer, put: put, drop: drop,
		}),
		start(ctx, w, feed[*appsv1.StatefulSet, pointer]{
			resource: "statefulsets", client: apps, example: &appsv1.StatefulSet{}, trim: statefulSetPointer, put: put, drop: drop,
		}),
		start(ctx, w, feed[*batchv1.CronJob, pointer]{
			resource: "cronjobs", client: c.api.BatchV1().RESTClient(), example: &batchv1.CronJob{}, trim: cronJobPointer, put: put, drop: drop,
		}),
	)
}

// matters is false for the many workloads that name no address.
func (p *pointer) matters() bool {
	return p.Ref.Kind == "ConfigMap" || p.Kind != world.OtherClient || len(p.Servers) > 0
}

// putPointer ignores what a watch brings from before our own write.
func putPointer(into map[string]pointer, p pointer) bool {
	key := p.Ref.String()
	old, had := into[key]
	if old.uid == p.uid && older(p.version, old.version) {
		return false
	}
	if !p.matters() {
		delete(into, key)
		return had
	}
	into[key], old.version = p, p.version
	return !reflect.DeepEqual(old, p)
}

func (c *Cluster) wrotePointer(p pointer) {
	c.facts.mu.Lock()
	defer c.facts.mu.Unlock()
	if watch := c.facts.kubeadm; watch != nil && watch.facts[p.Ref.String()].uid == p.uid {
		putPointer(watch.facts, p)
	}
}

func configMapPointer(m *corev1.ConfigMap) pointer {
	p := newPointer("v1", "ConfigMap", &m.ObjectMeta)
	switch m.Name {
	case kubeadmConfigName:
		configuration, err := parseClusterConfiguration(m.Data[kubeadmConfigKey])
		p.add(world.Address{}, err)
		p.add(state.ParseAddress(configuration.Endpoint, kubeadmPort))
		for _, name := range configuration.APIServer.CertSANs {
			p.certSANs = append(p.certSANs, strings.ToLower(name))
		}
		p.tuning, p.minorVersion, p.release = configuration.tuning(), configuration.minorVersion(), world.ReleaseOf(configuration.Version)
	case kubeletConfigName:
		tuning, err := parseKubeletTuning(m.Data[kubeletConfigKey])
		p.add(world.Address{}, err)
		p.tuning.Kubelet = tuning
		p.kubelet, _ = k8stext.KubeletSettings(m.Data[kubeletConfigKey]) // It has just been parsed.
	case discoveryName:
		p.add(kubeconfigServer(m.Data[discoveryKey]))
		p.unsigned = unsignedSince(m)
	case proxyName:
		p.add(kubeconfigServer(m.Data[proxyKey]))
	case ciliumConfigName:
		p.Kind = world.Cilium
		p.add(hostAndPort(m.Data[ciliumHostKey], m.Data[ciliumPortKey]), nil)
		for _, key := range ciliumURLKeys {
			for _, server := range strings.Fields(strings.ReplaceAll(m.Data[key], ",", " ")) {
				// Anyone can make such a ConfigMap. What is no address leads to no control node, and holds nothing up.
				if address, err := state.ParseServer(server); err == nil {
					p.add(address, nil)
				}
			}
		}
	case calicoEndpointName:
		p.add(hostAndPort(m.Data[hostVariable], m.Data[portVariable]), nil)
	}
	return p
}

// clusterConfiguration holds the fields that we use, which kubeadm's v1beta3 and v1beta4 share.
type clusterConfiguration struct {
	APIVersion string `yaml:"apiVersion"`
	Endpoint   string `yaml:"controlPlaneEndpoint"`
	Version    string `yaml:"kubernetesVersion"`
	APIServer  struct {
		CertSANs  []string  `yaml:"certSANs"`
		ExtraArgs yaml.Node `yaml:"extraArgs"`
	} `yaml:"apiServer"`
	ControllerManager struct {
		ExtraArgs yaml.Node `yaml:"extraArgs"`
	} `yaml:"controllerManager"`
}

func parseClusterConfiguration(text string) (configuration clusterConfiguration, err error) {
	err = yaml.Unmarshal([]byte(text), &configuration)
	if err == nil && configuration.APIVersion == "" {
		err = errors.New("it has no " + kubeadmConfigKey)
	}
	return configuration, err
}

// joinKubeadm needs the lock of the facts.
func (f *facts) joinKubeadm(watch *optional[pointer]) world.Kubeadm {
	if !watch.read.Known() {
		return world.Kubeadm{Read: watch.read}
	}
	configuration, found := watch.facts[configMapRef(Namespace, kubeadmConfigName).String()]
	if !found {
		return world.Kubeadm{Read: world.NotThere()}
	}
	discovery := watch.facts[configMapRef(metav1.NamespacePublic, discoveryName).String()]
	kubeadm := world.Kubeadm{
		Read: watch.read, Endpoint: configuration.server(), CertSANs: configuration.certSANs,
		Discovery: discovery.server(), Signed: discovery.unsigned.IsZero(), Unsigned: discovery.unsigned,
		Tuning: configuration.tuning, MinorVersion: configuration.minorVersion, Version: configuration.release,
	}
	kubelet := watch.facts[configMapRef(Namespace, kubeletConfigName).String()]
	kubeadm.Tuning.Kubelet, kubeadm.Kubelet = kubelet.tuning.Kubelet, kubelet.kubelet
	for _, key := range slices.Sorted(maps.Keys(watch.facts)) {
		p := watch.facts[key]
		if p.err != nil {
			return world.Kubeadm{Read: world.Failed(p.err)}
		}
		if client := f.clientOf(p, watch.facts); len(client.Servers) > 0 {
			kubeadm.Clients = append(kubeadm.Clients, client)
		}
	}
	return kubeadm
}
