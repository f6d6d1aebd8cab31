package host

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// nginxFileName has no leading dot, which the include's wildcard would not match.
var nginxFileName = regexp.MustCompile(`^[-\w][-\w.]*$`)

func parseNginx(found answer) world.Nginx {
	nginx := world.Nginx{Installed: found.has("nginx-installed"), Serving: found.has("nginx-serving"), Files: map[string]world.NginxFile{}}
	for _, line := range found["nginx-file"] {
		digest, name, _ := strings.Cut(line, " ")
		if !nginxFileName.MatchString(name) {
			continue
		}
		file := world.NginxFile{Digest: digest, Ports: sortedSet(strings.Fields(strings.Join(found.about("nginx-ports", name), " ")))}
		for host := range strings.FieldsSeq(strings.Join(found.about("nginx-targets", name), " ")) {
			if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
				file.Targets = append(file.Targets, ip.String())
			}
		}
		file.Targets = sortedSet(file.Targets)
		nginx.Files[name] = file
	}
	return nginx
}

func nginxEdit(o op.SetNginx) (edit, error) {
	names, adds := slices.Sorted(maps.Keys(o.Files)), false
	for _, name := range names {
		if !nginxFileName.MatchString(name) {
			return edit{}, fmt.Errorf("%q cannot name a file", name)
		}
		adds = adds || o.Files[name] != ""
	}
	return edit{kind: "nginx", files: []string{"nginx", "nginx_setup", "nginx_edit"}, steps: func(s *script) {
		if adds {
			s.call("set_up_nginx")
		}
		for _, name := range names {
			s.call("set_stream_file", name, o.Files[name])
		}
		if adds {
			s.call("load_nginx")
		} else {
			s.call("load_nginx_if_running")
		}
	}}, nil
}
