package hostmodel

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

const installTime, reloadTime = 20 * time.Second, 2 * time.Second

// Nginx is nginx on one machine.
type Nginx struct {
	Installed, Running bool
	// Files holds the stream configurations on disk, by name.
	Files map[string]string

	loaded map[string]string
	// released holds the files that nodetide has given up, and not written since.
	released map[string]bool
	// forwards holds what the loaded files say, by name.
	forwards map[string]forwards
}

// forwards holds the servers behind each port, which is written as "443/tcp".
type forwards map[string][]world.Address

// parse follows each listen through its proxy_pass to the servers that are not down.
func parse(text string) forwards {
	found, upstreams := forwards{}, map[string][]world.Address{}
	var upstream string
	var ports []string
	for line := range strings.Lines(text) {
		words := strings.Fields(strings.ReplaceAll(line, ";", ""))
		if len(words) < 2 {
			continue
		}
		switch words[0] {
		case "upstream":
			upstream = words[1]
		case "server":
			if server, err := netip.ParseAddrPort(words[1]); err == nil && !slices.Contains(words, "down") {
				upstreams[upstream] = append(upstreams[upstream], world.Address{Host: server.Addr().String(), Port: int(server.Port())})
			}
		case "listen":
			ports = append(ports, strings.TrimPrefix(words[1], "[::]:")+map[bool]string{false: "/tcp", true: "/udp"}[slices.Contains(words, "udp")])
		case "proxy_pass":
			for _, port := range ports {
				found[port] = upstreams[words[1]]
			}
			ports = nil
		}
	}
	return found
}

func (f forwards) targets() (ips []string) {
	for _, servers := range f {
		for _, server := range servers {
			ips = append(ips, server.Host)
		}
	}
	return set(ips)
}

// Serves returns the IP addresses behind each port on which it listens.
func (x *Nginx) Serves() map[string][]string {
	ports := map[string][]string{}
	for _, file := range x.running() {
		for port, servers := range file {
			ports[port] = forwards{port: servers}.targets()
		}
	}
	return ports
}

// Release keeps the checker from blaming nodetide for the targets of some balancers' files.
func (n *Network) Release(match func(balancer string, m *Machine) bool) {
	for _, m := range n.machines {
		for name := range m.Nginx.Files {
			if balancer, _, _ := strings.Cut(name, "_"); match(balancer, m) {
				m.Nginx.released[name] = true
			}
		}
	}
}

func (x *Nginx) running() map[string]forwards {
	if !x.Running {
		return nil
	}
	return x.forwards
}

func (x *Nginx) facts() world.Nginx {
	facts := world.Nginx{Installed: x.Installed, Serving: x.Running && maps.Equal(x.Files, x.loaded), Files: map[string]world.NginxFile{}}
	for name, text := range x.Files {
		file := parse(text)
		facts.Files[name] = world.NginxFile{Digest: fmt.Sprintf("%x", sha256.Sum256([]byte(text))), Ports: slices.Sorted(maps.Keys(file)), Targets: file.targets()}
	}
	return facts
}

// set writes the files at once, but loads them only when their check passes.
func (x *Nginx) set(o op.SetNginx) *edit {
	before, after := x.Files, map[string]string{}
	maps.Copy(after, before)
	maps.Copy(after, o.Files)
	maps.DeleteFunc(after, func(_, text string) bool { return text == "" })
	maps.DeleteFunc(x.released, func(name string, _ bool) bool { return o.Files[name] != "" })
	takes := reloadTime
	if !x.Installed {
		takes = installTime
	}
	x.Installed, x.Files = true, after
	return &edit{takes: takes, undo: func() { x.Files = before }, check: x.reload}
}

func (x *Nginx) reload() error {
	parsed, taken := map[string]forwards{}, map[string]bool{}
	for name, text := range x.Files {
		parsed[name] = parse(text)
		for port := range parsed[name] {
			if taken[port] {
				return fmt.Errorf("nginx -t: duplicate listen on %s", port)
			}
			taken[port] = true
		}
	}
	x.Running, x.loaded, x.forwards = true, maps.Clone(x.Files), parsed
	return nil
}
