package host

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

const nginxConf = "etc/nginx/nginx.conf"

func TestIncludeJoinsTheOneStreamBlock(t *testing.T) {
	const block = "\nstream {\nOURS\n}\n"
	type files = map[string]string
	for name, c := range map[string]struct{ before, changed files }{
		"no block": {files{"nginx.conf": "events {}"}, files{"nginx.conf": "events {}" + block}},
		"block":    {files{"nginx.conf": "stream\n{ # tcp\n}\n"}, files{"nginx.conf": "stream\n{\nOURS # tcp\n}\n"}},
		"one line": {files{"nginx.conf": "events{}stream{server{listen 1;}}\n"}, files{"nginx.conf": "events{}stream{\nOURSserver{listen 1;}}\n"}},
		"lookalikes": {
			files{"nginx.conf": "#stream {\nhttp { upstream stream { } set $a \"} stream {\"; set $b ${a}#b; }\n"},
			files{"nginx.conf": "#stream {\nhttp { upstream stream { } set $a \"} stream {\"; set $b ${a}#b; }\n" + block},
		},
		"included file": {files{"nginx.conf": "include 'top/*.conf';\n", "top/a.conf": "stream {\n}\n"}, files{"top/a.conf": "stream {\nOURS\n}\n"}},
		"commented out": {files{"nginx.conf": "stream {\n#include nodetide/*.conf;\n}\n"}, files{"nginx.conf": "stream {\nOURS\n#include nodetide/*.conf;\n}\n"}},
		"there already": {files{"nginx.conf": "stream { include nodetide/*.conf; }\n"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			for file, text := range c.before {
				m.write("etc/nginx/"+file, text)
			}
			require.NoError(t, m.apply(t.Context(), somewhere, "id", edit{kind: "nginx", files: []string{"nginx", "nginx_setup"}, steps: func(s *script) {
				s.WriteString("included || add_include\nincluded\n")
			}}))
			for file, want := range c.before {
				if changed, ok := c.changed[file]; ok {
					want = strings.Replace(changed, "OURS", "    include "+m.path("etc/nginx/nodetide")+"/*.conf;", 1)
				}
				assert.Equal(t, want, m.content("etc/nginx/"+file))
			}
		})
	}
}

func TestStreamFilesAreSummedUp(t *testing.T) {
	const text = `upstream a {
    server 192.0.2.2:6443 max_fails=1;
    server [2001:db8::1]:6443;
    server 192.0.2.2:80;
    server 127.0.0.1:1 down;
    # server 192.0.2.3:80;
}
server { listen 443; listen [::]:443; proxy_pass a; }
server { listen 53 udp; }
`
	m := newMachine(t)
	m.program("nginx", "exit 1")
	m.write("etc/nginx/nodetide/api.v2_ab.conf", text)
	assert.Equal(t, world.Nginx{Installed: true, Files: map[string]world.NginxFile{"api.v2_ab": {
		Digest: fmt.Sprintf("%x", sha256.Sum256([]byte(text))), Ports: []string{"443/tcp", "53/udp"}, Targets: []string{"192.0.2.2", "2001:db8::1"},
	}}}, m.read(world.HostWant{Nginx: true}).Nginx)
}

func TestConfigurationThatNginxRefusesIsPutBack(t *testing.T) {
	m := newMachine(t)
	m.program("nginx", "echo 'nginx: [emerg] unexpected end of file' >&2; exit 1")
	m.write(nginxConf, "events {}\n")
	m.write("etc/nginx/nodetide/a.conf", "old")
	err := m.Do(t.Context(), op.SetNginx{OnHost: there, Files: map[string]string{"a": "new", "b": strings.Join(awkward, "")}})
	requireClass(t, op.Rejected, "unexpected end of file", err)
	assert.Equal(t, "events {}\n", m.content(nginxConf))
	assert.Equal(t, "old", m.content("etc/nginx/nodetide/a.conf"))
	assert.NoFileExists(t, m.path("etc/nginx/nodetide/b.conf"))
}

func TestNginxIsInstalledWithWhatTheMachineHas(t *testing.T) {
	for _, manager := range []string{"apt-get", "dnf", "yum"} {
		t.Run(manager, func(t *testing.T) {
			m := newMachine(t)
			m.program(manager, `for last; do :; done; echo "$last" >>"$root/asked"; mkdir -p "$root/etc/nginx"
				[ "$last" != nginx ] || echo 'http { server { listen 80; } }' >"$root/etc/nginx/nginx.conf"`)
			m.program("nginx", `grep -q mod-stream "$root/asked" || echo 'unknown directive "stream"'`)
			require.NoError(t, m.apply(t.Context(), somewhere, "id", edit{kind: "nginx", files: []string{"nginx", "nginx_setup"}, steps: func(s *script) {
				s.WriteString(`have() { [ "$1" = ` + manager + " ]; }\nset_up_nginx\nincluded\n")
			}}))
			want := "nginx nginx-mod-stream"
			if manager == "apt-get" {
				want = "update nginx update libnginx-mod-stream"
			}
			assert.Equal(t, want, strings.Join(strings.Fields(m.content("asked")), " "))
			assert.NotContains(t, m.content(nginxConf), "listen 80")
		})
	}
}

func TestRemovalNeitherInstallsNorStartsNginx(t *testing.T) {
	m := newMachine(t)
	m.program("nginx", `[ "$1" = -V ] || : >"$root/started"`)
	m.write("etc/nginx/nodetide/a.conf", "a")
	m.write("etc/nginx/nodetide/b.conf", "b")
	require.NoError(t, m.Do(t.Context(), op.SetNginx{OnHost: there, Files: map[string]string{"a": ""}}))
	assert.NoFileExists(t, m.path("etc/nginx/nodetide/a.conf"))
	assert.FileExists(t, m.path("etc/nginx/nodetide/b.conf"))
	assert.NoFileExists(t, m.path("started"))
}
