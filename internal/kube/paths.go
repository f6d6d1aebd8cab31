package kube

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Paths reads and writes custom resources by their paths, in JSON, for the providers whose groups they are.
type Paths struct{ client rest.Interface }

// Paths returns those of this cluster.
func (c *Client) Paths() Paths { return Paths{c.api.Discovery().RESTClient()} }

// PathsOf returns those of the current context of another kubeconfig. It does not connect, since that cluster may be down.
func PathsOf(kubeconfig, userAgent string) (Paths, error) {
	// Unlike the usual loader, this one never falls back on the cluster that the pod runs in.
	loaded, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return Paths{}, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*loaded, nil).ClientConfig()
	if err != nil {
		return Paths{}, err
	}
	config.UserAgent, config.QPS, config.WarningHandler = userAgent, -1, rest.NoWarnings{}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return Paths{}, err
	}
	return Paths{client.RESTClient()}, nil
}

func send(ctx context.Context, request *rest.Request, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result := request.RequestURI(path).SetHeader("Accept", "application/json").Do(ctx)
	// Only Error has the server's own words.
	body, _ := result.Raw()
	return body, result.Error()
}

// Get decodes an object or a list.
func (p Paths) Get(ctx context.Context, path string, into any) error {
	body, err := send(ctx, p.client.Get(), path)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// Create is done if an object of that name exists.
func (p Paths) Create(ctx context.Context, path string, object []byte) error {
	_, err := send(ctx, p.client.Post().SetHeader("Content-Type", "application/json").Body(object), path+"?fieldManager="+fieldManager)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return classify(err)
}

// Patch sends a merge patch. No field stays ours, or its owner's next server-side apply would conflict.
func (p Paths) Patch(ctx context.Context, path string, patch []byte) error {
	body, err := send(ctx, p.client.Patch(types.MergePatchType).Body(patch), path+"?fieldManager="+fieldManager)
	if err != nil {
		return classify(err)
	}
	var written metav1.PartialObjectMetadata
	// The write is done whatever becomes of the rest, and the next gives back what this one could not.
	for tries := 3; tries > 0 && json.Unmarshal(body, &written) == nil; tries-- {
		others := slices.DeleteFunc(slices.Clone(written.ManagedFields), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
		if len(others) == len(written.ManagedFields) {
			break
		}
		disown, _ := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: written.ResourceVersion, ManagedFields: others}}) // It was JSON.
		if _, err := send(ctx, p.client.Patch(types.MergePatchType).Body(disown), path); !apierrors.IsConflict(err) {
			break
		}
		body, _ = send(ctx, p.client.Get(), path)
		written = metav1.PartialObjectMetadata{}
	}
	return nil
}

// Delete is done if there is no object with that UID.
func (p Paths) Delete(ctx context.Context, path, uid string) error {
	options, _ := json.Marshal(metav1.NewPreconditionDeleteOptions(uid)) // It has only strings.
	_, err := send(ctx, p.client.Delete().SetHeader("Content-Type", "application/json").Body(options), path)
	if apierrors.IsConflict(err) {
		return nil
	}
	return classify(ignoreGone(err))
}
