// Package neighbour runs the real programs that nodetide works beside, against a sandbox.
package neighbour

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

const pollInterval = 200 * time.Millisecond

// guest is one program's way into a sandbox.
type guest struct {
	box     *sandbox.Sandbox
	program string
	client  dynamic.Interface
}

// newGuest refuses outside a network namespace, since some of the programs listen on every interface.
func newGuest(ctx context.Context, box *sandbox.Sandbox, tool tools.Tool) (*guest, error) {
	interfaces, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		return nil, errors.Join(err, fmt.Errorf("%s runs only where loopback is the only interface; use make, or test/cmd/isolated", tool))
	}
	program, err := tools.Path(ctx, tool)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.BuildConfigFromFlags("", box.ComponentKubeconfig())
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	client, err := dynamic.NewForConfig(config)
	return &guest{box, program, client}, err
}

// list returns nothing if the server does not answer.
func (g *guest) list(ctx context.Context, groupVersion, resource string) ([]unstructured.Unstructured, error) {
	list, err := g.resource(groupVersion, resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (g *guest) resource(groupVersion, resource string) dynamic.NamespaceableResourceInterface {
	return g.client.Resource(schema.FromAPIVersionAndKind(groupVersion, "").GroupVersion().WithResource(resource))
}

// install applies the YAML files that came with the program and match a pattern, each object after an edit.
func (g *guest) install(ctx context.Context, pattern string, edit func(*unstructured.Unstructured)) error {
	files, _ := filepath.Glob(tools.Beside(g.program, pattern)) // The patterns are well formed.
	var manifests []string
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		for document := range strings.SplitSeq(string(content), "\n---") {
			var object unstructured.Unstructured
			if err := yaml.Unmarshal([]byte(document), &object.Object); err != nil {
				return fmt.Errorf("reading %s: %w", file, err)
			}
			if object.Object != nil {
				edit(&object)
				encoded, _ := object.MarshalJSON() // It was just decoded.
				manifests = append(manifests, string(encoded))
			}
		}
	}
	if len(manifests) == 0 {
		return fmt.Errorf("no file matches %s", tools.Beside(g.program, pattern))
	}
	return g.box.Apply(ctx, `{"apiVersion":"v1","kind":"List","items":[`+strings.Join(manifests, ",")+"]}")
}

// storedVersionOnly spares a CustomResourceDefinition the need for a conversion webhook.
func storedVersionOnly(crd *unstructured.Unstructured) {
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	versions = slices.DeleteFunc(versions, func(version any) bool { return version.(map[string]any)["storage"] != true })
	_ = unstructured.SetNestedSlice(crd.Object, versions, "spec", "versions") // The path was just read.
}

// addresses returns so many free ones on loopback.
func addresses(count int) (free []string, err error) {
	for len(free) < count && err == nil {
		var address string
		address, err = sandbox.FreeAddress()
		free = append(free, address)
	}
	return free, err
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

// healthy holds once a controller's probe at that address says that it is ready.
func healthy(address string) sandbox.Condition {
	return func(context.Context) error {
		reply, err := http.Get("http://" + address + "/readyz")
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			return errors.New(reply.Status)
		}
		return nil
	}
}

func text(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

func number(object *unstructured.Unstructured, path ...string) (int, bool) {
	value, found, _ := unstructured.NestedInt64(object.Object, path...)
	return int(value), found
}

// machines remembers each that was seen, since one that is gone has ended.
type machines struct{ seen []invariant.Instance }

// update takes a reading in, and returns all.
func (m *machines) update(present []invariant.Instance) []invariant.Instance {
	for i := range m.seen {
		if !slices.ContainsFunc(present, func(other invariant.Instance) bool { return other.ID == m.seen[i].ID && other.End == invariant.Alive }) {
			m.seen[i].End = invariant.Terminated
		}
	}
	for _, instance := range present {
		if !slices.ContainsFunc(m.seen, func(other invariant.Instance) bool { return other.ID == instance.ID }) {
			m.seen = append(m.seen, instance)
		}
	}
	return slices.Clone(m.seen)
}
