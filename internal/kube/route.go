package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// route is the way to the API at one address.
type route struct {
	config    *rest.Config
	url       *url.URL
	server    world.Address
	transport http.RoundTripper
	// inUse ends when another route takes over.
	inUse context.Context
	leave context.CancelFunc
}

func newRoute(config *rest.Config) (*route, error) {
	r := &route{config: config}
	var err error
	r.url, _, err = rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	r.server, err = state.ParseServer(r.url.String())
	if err != nil {
		return nil, err
	}
	r.transport, err = rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	r.inUse, r.leave = context.WithCancel(context.Background())
	return r, nil
}

// router lies beneath every client, so that informers and the elector change address without being restarted.
type router struct{ current atomic.Pointer[route] }

func (r *router) RoundTrip(request *http.Request) (*http.Response, error) {
	way := r.current.Load()
	if request.URL.Host != way.url.Host {
		request = request.Clone(request.Context())
		request.URL.Host, request.Host = way.url.Host, ""
	}
	if request.URL.Query().Get("watch") != "true" {
		return way.transport.RoundTrip(request)
	}
	ctx, cancel := context.WithCancel(request.Context())
	forget := context.AfterFunc(way.inUse, cancel)
	release := func() { forget(); cancel() }
	response, err := way.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		release()
		return nil, err
	}
	response.Body = &watchBody{ReadCloser: response.Body, way: way, release: release}
	return response, nil
}

// watchBody ends with its route as if the server had closed it, so that the watch resumes without a new list.
type watchBody struct {
	io.ReadCloser
	way     *route
	release func()
}

func (b *watchBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if err != nil && b.way.inUse.Err() != nil {
		err = io.EOF
	}
	return n, err
}

func (b *watchBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

func (c *Client) reconnect(ctx context.Context, to world.Address) error {
	old := c.router.current.Load()
	if old.server == to {
		return nil
	}
	config, address := rest.CopyConfig(old.config), *old.url
	address.Host = to.String()
	config.Host = address.String()
	if strings.EqualFold(config.ServerName, old.server.Host) {
		config.ServerName = ""
	}
	next, err := newRoute(config)
	if err != nil {
		return op.Reject(err)
	}
	if err := c.checkIdentity(ctx, next); err != nil {
		return err
	}
	if err := c.entry.move(old.server, to); err != nil {
		c.log.Warn("the kubeconfig still has the old endpoint; put the new one there before nodetide next starts", "server", serverURL(to), "error", err)
	}
	c.router.current.Store(next)
	old.leave()
	return nil
}

func (c *Client) checkIdentity(ctx context.Context, way *route) error {
	core, err := corev1client.NewForConfigAndClient(way.config, &http.Client{Transport: way.transport})
	if err != nil {
		return op.Reject(err)
	}
	system, err := core.Namespaces().Get(ctx, Namespace, metav1.GetOptions{})
	switch {
	case err != nil:
		return op.Reject(fmt.Errorf("reaching the cluster at %s: %w", way.server, err))
	case string(system.UID) != c.uid:
		return op.Reject(fmt.Errorf("another cluster answers at %s", way.server))
	}
	return nil
}
