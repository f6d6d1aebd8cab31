package balancer

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/plan/internal/traffic"
)

// nginxFiles holds the configurations that a machine is to have, by the balancer's name. One with no text is to be removed.
type nginxFiles map[string]nginxFile

func (f nginxFiles) takeAny(ports []string) bool {
	for _, file := range f {
		if slices.ContainsFunc(file.Ports, func(port string) bool { return slices.Contains(ports, port) }) {
			return true
		}
	}
	return false
}

// apiPorts says which balancer forwards each port of a machine to the API servers. A role that is in
// a manifest comes before one that is only kept, whose clients it serves as well.
func (b nginx) apiPorts(host *nginxHost) map[string]*traffic.Balancer {
	owners := map[string]*traffic.Balancer{}
	claim := func(balancers []*traffic.Balancer, match func(traffic.Role) bool) {
		for _, lb := range balancers {
			for _, r := range b.RolesOf(lb) {
				if match(r) && owners[r.PortName()] == nil {
					owners[r.PortName()] = lb
				}
			}
		}
	}
	claim(host.served, func(r traffic.Role) bool { return r.APIServer && !r.Kept })
	claim(slices.Concat(host.served, host.lingering, host.frozen), func(r traffic.Role) bool { return r.APIServer })
	return owners
}

// wantedFiles shares out a machine's ports. It leaves out the balancers that are to stay as they are.
func (b nginx) wantedFiles(host *nginxHost) nginxFiles {
	files, owners := nginxFiles{}, b.apiPorts(host)
	available := func(lb *traffic.Balancer) []traffic.Role {
		return slices.DeleteFunc(slices.Clone(b.RolesOf(lb)), func(r traffic.Role) bool {
			owner := owners[r.PortName()]
			if owner != nil && !r.APIServer && slices.Contains(host.served, lb) {
				b.Withhold(lb, r.Role)
			}
			return (owner != nil && owner != lb) || (slices.Contains(host.lingering, lb) && files.takeAny([]string{r.PortName()}))
		})
	}
	render := func(lb *traffic.Balancer, roles []traffic.Role) {
		files[lb.Name] = renderNginx(roles, strings.Contains(lb.Address+host.ref.Address, ":"))
	}
	for _, lb := range slices.Concat(host.served, host.lingering) {
		if lb.Doubt == nil {
			render(lb, available(lb))
		}
	}
	for _, lb := range host.frozen {
		// Its other roles cannot be rendered without a manifest, so it is touched only to hand over ports or to take its own back.
		roles, has := available(lb), b.fileOn(host, lb).Ports
		switch lost := slices.ContainsFunc(roles, func(r traffic.Role) bool { return !slices.Contains(has, r.PortName()) }); {
		case !host.seen() || (!lost && !files.takeAny(has)):
		case len(roles) == 0:
			files[lb.Name] = nginxFile{}
		default:
			render(lb, roles)
		}
	}
	for _, lb := range host.dropped {
		files[lb.Name] = nginxFile{}
	}
	if host.seen() {
		b.displaceReleased(host, files)
	}
	return files
}

// displaceReleased removes the files of this cluster's former balancers whose ports are wanted, as when a manifest is renamed.
func (b nginx) displaceReleased(host *nginxHost, files nginxFiles) {
	present := host.facts.Nginx.Files
	for _, file := range slices.Sorted(maps.Keys(present)) {
		name, ours := strings.CutSuffix(file, b.FileName(""))
		listed := slices.ContainsFunc(host.balancers(), func(lb *traffic.Balancer) bool { return lb.Name == name })
		if ours && !listed && files.takeAny(present[file].Ports) {
			files[name] = nginxFile{}
		}
	}
}
