package kube

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	httpsPort   = 443
	kubeadmPort = 6443
)

func serverURL(address world.Address) string { return "https://" + address.String() }

// namedEntry finds an item in one of a kubeconfig's lists.
func namedEntry(root *yaml.Node, list, name string) *yaml.Node {
	for _, entry := range field(root, list).Content {
		if field(entry, "name").Value == name {
			return entry
		}
	}
	return &yaml.Node{}
}

// currentCluster is the only cluster of a kubeconfig, or that of its current context.
func currentCluster(root *yaml.Node) *yaml.Node {
	if clusters := field(root, "clusters").Content; len(clusters) == 1 {
		return field(clusters[0], "cluster")
	}
	context := field(namedEntry(root, "contexts", field(root, "current-context").Value), "context")
	return field(namedEntry(root, "clusters", field(context, "cluster").Value), "cluster")
}

// kubeconfigServer is zero if the text names no server.
func kubeconfigServer(text string) (world.Address, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return world.Address{}, err
	}
	return state.ParseServer(field(currentCluster(document.Content[0]), "server").Value)
}

func pointKubeconfig(text string, to world.Address) (string, error) {
	return editDocument(text, func(root *yaml.Node) error { return pointCluster(currentCluster(root), to) })
}

func pointCluster(cluster *yaml.Node, to world.Address) error {
	from, err := state.ParseServer(field(cluster, "server").Value)
	if err != nil || from.IsZero() {
		return cmp.Or(err, errors.New("it names no server"))
	}
	setField(cluster, "server", serverURL(to))
	// The old name is dropped from the certificates in the end.
	if strings.EqualFold(field(cluster, "tls-server-name").Value, from.Host) {
		removeField(cluster, "tls-server-name")
	}
	return nil
}

// kubeconfigEntry is the cluster in a kubeconfig file that a connection came from. It is zero in a pod.
type kubeconfigEntry struct{ file, cluster string }

// move writes in place, as kubectl does, which keeps the file's owner, mode and links.
func (e kubeconfigEntry) move(from, to world.Address) error {
	if e.file == "" {
		return errors.New("the connection came from no file")
	}
	file, err := os.OpenFile(e.file, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(e.rewrite(file, from, to), file.Close())
}

func (e kubeconfigEntry) rewrite(file *os.File, from, to world.Address) error {
	// A pipe, as from a shell's process substitution, would never end.
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, fmt.Errorf("%s is not a regular file", e.file))
	}
	before, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	after, err := editDocument(string(before), func(root *yaml.Node) error {
		cluster := field(namedEntry(root, "clusters", e.cluster), "cluster")
		if now, _ := state.ParseServer(field(cluster, "server").Value); now != from && now != to {
			return fmt.Errorf("its cluster %q is no longer at %s", e.cluster, from)
		}
		return pointCluster(cluster, to)
	})
	if err != nil {
		return fmt.Errorf("editing %s: %w", e.file, err)
	}
	// With the padding, one write leaves a whole file wherever this process is killed.
	padding := bytes.Repeat([]byte("\n"), max(0, len(before)-len(after)))
	if _, err := file.WriteAt(append([]byte(after), padding...), 0); err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(len(after))), file.Sync())
}
