package balancer

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// The golden file has no flag to rewrite it: a line that changes there reloads every user's nginx when they upgrade.
func TestTheNginxText(t *testing.T) {
	nodes := func(addresses ...string) (machines []*snapshot.Machine) {
		for _, address := range addresses {
			machines = append(machines, &snapshot.Machine{Node: &world.Node{Name: "n; include /etc/shadow", InternalIP: address}})
		}
		return machines
	}
	tcp, udp := spec.ProtocolTCP, spec.ProtocolUDP
	file := renderNginx([]traffic.Role{
		{Role: spec.Role{Name: "api", APIServer: true, Protocol: tcp, Port: 6443, TargetPort: 6443}, Targets: nodes("192.0.2.1", "192.0.2.2")},
		{
			Role:    spec.Role{Name: "web", Protocol: tcp, Port: 443, TargetPort: 30443, ProxyProtocol: true, StickySessions: true, IdleTimeout: spec.Duration(90 * time.Second)},
			Targets: nodes("2001:db8::11", "192.0.2.12; }", "fe80::1%eth0;"),
		},
		{Role: spec.Role{Name: "asleep", Protocol: udp, Port: 443, TargetPort: 30443}},
	}, false)

	golden, err := os.ReadFile("testdata/stream.conf")
	require.NoError(t, err)
	assert.Equal(t, string(golden), file.text)
	assert.Equal(t, []string{"443/tcp", "443/udp", "6443/tcp"}, file.Ports)
	assert.Equal(t, []string{"192.0.2.1", "192.0.2.2", "2001:db8::11"}, file.Targets)
	assert.Contains(t, renderNginx([]traffic.Role{{Role: spec.Role{Protocol: udp, Port: 53}}}, true).text, "    listen 53 udp;\n    listen [::]:53 udp;\n")
}
