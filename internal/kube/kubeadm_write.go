package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	signaturePrefix = "jws-kubeconfig-"
	// unsignedKey looks like the signature of a token that cannot exist, as IDs have six characters. The bootstrap
	// signer removes such leftovers in the one write that signs for every token, so its absence proves that write
	// without our reading any Secret.
	unsignedKey = signaturePrefix + "awaited-by-nodetide"
)

// editConfigMap updates a ConfigMap's data, unless it changes meanwhile.
func (c *Cluster) editConfigMap(ctx context.Context, namespace, name string, edit func(data map[string]string) error) error {
	configMaps := c.api.CoreV1().ConfigMaps(namespace)
	stored, err := configMaps.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return unwritten(err)
	}
	data := map[string]string{}
	maps.Copy(data, stored.Data)
	if err := edit(data); err != nil {
		return op.Reject(fmt.Errorf("editing ConfigMap %s/%s: %w", namespace, name, err))
	}
	if !maps.Equal(data, stored.Data) {
		stored.Data = data
		stored, err = configMaps.Update(ctx, stored, metav1.UpdateOptions{FieldManager: fieldManager})
		if err != nil {
			return classify(err)
		}
	}
	c.wrotePointer(configMapPointer(stored))
	return nil
}

func (c *Cluster) editClusterConfiguration(ctx context.Context, edit func(root *yaml.Node)) error {
	return c.editConfigMap(ctx, Namespace, kubeadmConfigName, func(data map[string]string) error {
		configuration, err := parseClusterConfiguration(data[kubeadmConfigKey])
		if err != nil {
			return err
		}
		if version := configuration.APIVersion; version != "kubeadm.k8s.io/v1beta3" && version != "kubeadm.k8s.io/v1beta4" {
			return fmt.Errorf("it is of %s, and this release edits only v1beta3 and v1beta4", version)
		}
		data[kubeadmConfigKey], err = editDocument(data[kubeadmConfigKey], func(root *yaml.Node) error { edit(root); return nil })
		return err
	})
}

func (c *Cluster) setEndpoint(ctx context.Context, to world.Address) error {
	return c.editClusterConfiguration(ctx, func(root *yaml.Node) { setField(root, "controlPlaneEndpoint", to.String()) })
}

func (c *Cluster) setCertSANs(ctx context.Context, o op.SetCertSANs) error {
	return c.editClusterConfiguration(ctx, func(root *yaml.Node) {
		server := ensureField(root, "apiServer", yaml.MappingNode)
		names := ensureField(server, "certSANs", yaml.SequenceNode)
		is := func(name string) func(*yaml.Node) bool {
			return func(node *yaml.Node) bool { return strings.EqualFold(node.Value, name) }
		}
		for _, name := range o.Remove {
			names.Content = slices.DeleteFunc(names.Content, is(name))
		}
		for _, name := range o.Add {
			if !slices.ContainsFunc(names.Content, is(name)) {
				names.Content = append(names.Content, textNode(name))
			}
		}
		if len(names.Content) == 0 {
			removeField(server, "certSANs")
		}
	})
}

// setDiscovery drops the signatures in the same write: a joining node waits for a missing one, but fails on a wrong one.
// Repeated while they are awaited, it renews the mark, since the signer tries a failed write again only after a change.
func (c *Cluster) setDiscovery(ctx context.Context, to world.Address) error {
	return c.editConfigMap(ctx, metav1.NamespacePublic, discoveryName, func(data map[string]string) error {
		_, awaited := data[unsignedKey]
		from, err := kubeconfigServer(data[discoveryKey])
		if err != nil || (from == to && !awaited) {
			return err
		}
		before := len(data)
		maps.DeleteFunc(data, func(key, _ string) bool { return strings.HasPrefix(key, signaturePrefix) })
		// Where nothing was signed there may be no signer to wait for.
		if len(data) < before {
			data[unsignedKey] = time.Now().UTC().Format(time.RFC3339Nano)
		}
		data[discoveryKey], err = pointKubeconfig(data[discoveryKey], to)
		return err
	})
}

// unsignedSince is zero unless signatures are awaited.
func unsignedSince(discovery *corev1.ConfigMap) time.Time {
	mark, awaited := discovery.Data[unsignedKey]
	since, err := time.Parse(time.RFC3339Nano, mark)
	if awaited && err != nil {
		return discovery.CreationTimestamp.UTC()
	}
	return since
}
