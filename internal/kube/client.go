// Package kube is the adapter for Kubernetes: it observes a cluster, writes to it, and keeps
// nodetide's state and Lease there.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Namespace holds the state and the Lease. It is fixed, since two writers that looked in
// different places would not see each other.
const Namespace = metav1.NamespaceSystem

const requestTimeout = 20 * time.Second

// Options say how to reach a cluster. When they are empty, the usual defaults apply.
type Options struct {
	Kubeconfig string
	Context    string
	UserAgent  string
	// AdviceNamespace is the one whose Events may recommend spot instances; Namespace by default.
	AdviceNamespace string
	// Log takes warnings.
	Log *slog.Logger
}

// Client is a connection to one cluster.
type Client struct {
	api      kubernetes.Interface
	dynamic  dynamic.Interface
	leanPods *rest.RESTClient
	router   *router
	entry    kubeconfigEntry
	log      *slog.Logger
	uid      string
	lease    leaseAccess

	adviceNamespace string
}

// Connect reaches the cluster and reads its identity.
func Connect(ctx context.Context, options Options) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = options.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: options.Context}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("finding the cluster: there is no kubeconfig; set KUBECONFIG or pass --kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = cmp.Or(options.UserAgent, rest.DefaultKubernetesUserAgent())
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	// The executor bounds concurrency and the server has its own fairness; a limit here would only delay the Lease.
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}

	first, err := newRoute(config)
	if err != nil {
		return nil, fmt.Errorf("preparing the Kubernetes client: %w", err)
	}
	routes := &router{}
	routes.current.Store(first)
	api, err := kubernetes.NewForConfigAndClient(config, &http.Client{Transport: routes})
	if err != nil {
		return nil, fmt.Errorf("preparing the Kubernetes client: %w", err)
	}
	untyped, err := dynamic.NewForConfigAndClient(config, &http.Client{Transport: routes})
	if err != nil {
		return nil, fmt.Errorf("preparing the Kubernetes client: %w", err)
	}
	leanPods, err := leanPodClient(config, &http.Client{Transport: routes})
	if err != nil {
		return nil, fmt.Errorf("preparing the Kubernetes client: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	system, err := api.CoreV1().Namespaces().Get(ctx, Namespace, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reaching the cluster at %s: %w", config.Host, err)
	}
	return &Client{
		api: api, dynamic: untyped, leanPods: leanPods, router: routes, uid: string(system.UID),
		entry: entryOf(loader, options.Context), log: cmp.Or(options.Log, slog.Default()), adviceNamespace: cmp.Or(options.AdviceNamespace, Namespace),
	}, nil
}

func entryOf(loader clientcmd.ClientConfig, contextName string) kubeconfigEntry {
	merged, err := loader.RawConfig()
	chosen := merged.Contexts[cmp.Or(contextName, merged.CurrentContext)]
	if err != nil || chosen == nil || merged.Clusters[chosen.Cluster] == nil {
		return kubeconfigEntry{}
	}
	return kubeconfigEntry{file: merged.Clusters[chosen.Cluster].LocationOfOrigin, cluster: chosen.Cluster}
}

// Address is the API server's URL.
func (c *Client) Address() string { return c.router.current.Load().config.Host }

// UID is that of the cluster's kube-system namespace.
func (c *Client) UID() string { return c.uid }
