package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

var kubeconfigNames = []string{
	world.AdminConf, world.SuperAdminConf, world.KubeletConf, world.BootstrapKubeletConf, world.ControllerManagerConf, world.SchedulerConf,
}

// unfinished is the server of a kubeconfig whose edit died. It differs from every goal, so the file is
// edited and checked again whether the move goes on or is reverted.
var unfinished = world.Address{Host: "unfinished-edit.invalid", Port: 443}

// kubeconfig is what the current context uses, found in an outline that holds no secret.
type kubeconfig struct {
	server     world.Address
	serverLine int
	// indent is the text before the server's key.
	indent string
	// The lines that hold the credentials, or their paths. They are 0 when there is none.
	ca, certificate, key, token int
}

type outline struct {
	Current  string `yaml:"current-context"`
	Contexts []struct {
		Name    string
		Context struct{ Cluster, User string }
	}
	Clusters, Users []outlineEntry
}

type outlineEntry struct {
	Name          string
	Cluster, User map[string]yaml.Node
}

func parseKubeconfig(lines []string) (kubeconfig, error) {
	var o outline
	if err := yaml.Unmarshal([]byte(strings.Join(lines, "\n")), &o); err != nil {
		return kubeconfig{}, fmt.Errorf("it is not laid out as kubeadm writes it: %w", err)
	}
	var cluster, user map[string]yaml.Node
	for _, c := range o.Contexts {
		if c.Name == o.Current {
			cluster, user = named(o.Clusters, c.Context.Cluster).Cluster, named(o.Users, c.Context.User).User
		}
	}
	server, ok := cluster["server"]
	if !ok {
		return kubeconfig{}, errors.New("its current context has no server, or it is not laid out as kubeadm writes it")
	}
	// The edit writes a bare address, which would drop a path.
	address, err := state.ParseServer(server.Value)
	if rest, secure := strings.CutPrefix(server.Value, "https://"); err != nil || !secure || strings.Contains(strings.TrimRight(rest, "/"), "/") {
		return kubeconfig{}, fmt.Errorf("the server %q is not of the form https://HOST:PORT", server.Value)
	}
	indent, _, _ := strings.Cut(lines[server.Line-1], "server:")
	return kubeconfig{
		server: address, serverLine: server.Line, indent: indent,
		ca:          cmp.Or(cluster["certificate-authority-data"].Line, cluster["certificate-authority"].Line),
		certificate: cmp.Or(user["client-certificate-data"].Line, user["client-certificate"].Line),
		key:         cmp.Or(user["client-key-data"].Line, user["client-key"].Line),
		token:       user["token"].Line,
	}, nil
}

func named(entries []outlineEntry, name string) outlineEntry {
	if at := slices.IndexFunc(entries, func(e outlineEntry) bool { return e.Name == name }); at >= 0 {
		return entries[at]
	}
	return outlineEntry{}
}

func parseServers(found answer, busy bool) (map[string]world.Address, error) {
	servers := map[string]world.Address{}
	for _, name := range kubeconfigNames {
		if len(found.about("kubeconfig", name)) == 0 {
			continue
		}
		config, err := parseKubeconfig(found.about("line", name))
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
		servers[name] = config.server
		if !busy && slices.Contains(found["unfinished"], name) {
			servers[name] = unfinished
		}
	}
	return servers, nil
}

// try stages a copy that points at the server, and tries its credentials there.
func (c kubeconfig) try(s *script, name, server string) {
	s.call("stage_kubeconfig", name, strconv.Itoa(c.serverLine), c.indent+"server: "+server)
	s.call("try_credentials", name, strconv.Itoa(c.ca), strconv.Itoa(c.certificate), strconv.Itoa(c.key), strconv.Itoa(c.token))
}

func (h *Hosts) kubeconfigsEdit(ctx context.Context, o op.SetKubeconfigs) (edit, error) {
	if err := checkAddress(o.Server); err != nil {
		return edit{}, err
	}
	for _, name := range o.Files {
		if !slices.Contains(kubeconfigNames, name) {
			return edit{}, fmt.Errorf("%q is not one of kubeadm's kubeconfigs", name)
		}
	}
	s := h.script("kubeadm", "read")
	s.call("begin")
	s.call("read_kubeconfigs", o.Files...)
	s.call("end")
	found, err := h.look(ctx, o.Host, s)
	if err != nil {
		return edit{}, err
	}
	server := "https://" + o.Server.String()
	var expect, stage, place script
	for _, name := range o.Files {
		digest := found.about("kubeconfig", name)
		if len(digest) == 0 {
			return edit{}, op.Stale("%s is gone", name)
		}
		c, err := parseKubeconfig(found.about("line", name))
		if err != nil {
			return edit{}, fmt.Errorf("reading %s: %w", name, err)
		}
		if c.server == o.Server && !slices.Contains(found["unfinished"], name) {
			continue
		}
		expect.call("expect_kubeconfig", name, digest[0])
		c.try(&stage, name, server)
		place.call("place_kubeconfig", name)
	}
	return edit{kind: "kubeconfigs", files: []string{"kubeadm", "kubeconfig_edit"}, steps: func(s *script) {
		s.set("server", server)
		// Trying the credentials may take a while, so the files are compared once more.
		s.WriteString(expect.String() + stage.String() + expect.String() + place.String())
		s.call("restart_readers")
		s.call("check_readers", url.PathEscape(o.Host.Name))
	}}, nil
}
