package balancer

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// apiIdleTimeout outlasts a watch, and matches the kubelet's limit on an idle exec.
const apiIdleTimeout = 4 * time.Hour

// nginxFile is one balancer's stream configuration on one machine.
type nginxFile struct {
	text string
	world.NginxFile
}

// renderNginx writes only numbers, parsed addresses and words of its own, so no text of a manifest or a Node becomes syntax.
func renderNginx(roles []traffic.Role, ipv6 bool) nginxFile {
	var file nginxFile
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	line("# Written by nodetide, which undoes edits.")
	for _, r := range roles {
		protocol, listenOptions := "tcp", ""
		if r.Protocol == spec.ProtocolUDP {
			protocol, listenOptions = "udp", " udp"
		}
		upstream := fmt.Sprintf("nodetide_%s_%d", protocol, r.Port)
		line("\nupstream %s {", upstream)
		if r.StickySessions {
			line("    hash $remote_addr consistent;")
		}
		servers := serversOf(r)
		for _, server := range servers {
			line("    server %s max_fails=1 fail_timeout=5s;", server)
			file.Targets = append(file.Targets, server.Addr().String())
		}
		if len(servers) == 0 {
			// An upstream cannot be empty.
			line("    server 127.0.0.1:1 down;")
		}
		line("}\nserver {\n    listen %d%s;", r.Port, listenOptions)
		if ipv6 {
			line("    listen [::]:%d%s;", r.Port, listenOptions)
		}
		line("    proxy_pass %s;\n    proxy_connect_timeout 2s;", upstream)
		if idle := idleTimeout(r); idle > 0 {
			line("    proxy_timeout %ds;", idle/time.Second)
		}
		if r.ProxyProtocol {
			line("    proxy_protocol on;")
		}
		line("}")
		file.Ports = append(file.Ports, r.PortName())
	}
	file.text, file.Ports, file.Targets = text.String(), traffic.SortedSet(file.Ports), traffic.SortedSet(file.Targets)
	file.Digest = fmt.Sprintf("%x", sha256.Sum256([]byte(file.text)))
	return file
}

func serversOf(r traffic.Role) (servers []netip.AddrPort) {
	for _, m := range r.Targets {
		if ip, err := netip.ParseAddr(m.IP()); err == nil {
			servers = append(servers, netip.AddrPortFrom(ip, uint16(r.TargetPort)))
		}
	}
	return servers
}

func idleTimeout(r traffic.Role) time.Duration {
	if r.IdleTimeout == 0 && r.APIServer {
		return apiIdleTimeout
	}
	return r.IdleTimeout.Std()
}
