package balancer

import (
	"maps"
	"slices"
	"strings"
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
func (b *stage) apiPorts(host *nginxHost) map[string]*balancer {
	owners := map[string]*balancer{}
	claim := func(balancers []*balancer, match func(role) bool) {
		for _, lb := range balancers {
			for _, r := range b.rolesOf(lb) {
				if match(r) && owners[r.port()] == nil {
					owners[r.port()] = lb
				}
			}
		}
	}
	claim(host.served, func(r role) bool { return r.APIServer && !r.kept })
	claim(slices.Concat(host.served, host.lingering, host.frozen), func(r role) bool { return r.APIServer })
	return owners
}

// rolesOf gives a balancer whose manifest is gone the API roles that clients still use.
func (b *stage) rolesOf(lb *balancer) []role {
	if lb.spec != nil {
		return lb.roles
	}
	var roles []role
	for _, front := range lb.fronts {
		if kept := b.keptRole(front); !slices.ContainsFunc(roles, func(r role) bool { return r.Port == kept.Port }) {
			roles = append(roles, kept)
		}
	}
	return roles
}

// wantedFiles shares out a machine's ports. It leaves out the balancers that are to stay as they are.
func (b *stage) wantedFiles(host *nginxHost) nginxFiles {
	files, owners := nginxFiles{}, b.apiPorts(host)
	available := func(lb *balancer) []role {
		return slices.DeleteFunc(slices.Clone(b.rolesOf(lb)), func(r role) bool {
			owner := owners[r.port()]
			if owner != nil && !r.APIServer && slices.Contains(host.served, lb) {
				b.withhold(lb, r.Role)
			}
			return (owner != nil && owner != lb) || (slices.Contains(host.lingering, lb) && files.takeAny([]string{r.port()}))
		})
	}
	render := func(lb *balancer, roles []role) {
		files[lb.Name] = renderNginx(roles, strings.Contains(lb.address+host.ref.Address, ":"))
	}
	for _, lb := range slices.Concat(host.served, host.lingering) {
		if lb.doubt == nil {
			render(lb, available(lb))
		}
	}
	for _, lb := range host.frozen {
		// Its other roles cannot be rendered without a manifest, so it is touched only to hand over ports or to take its own back.
		roles, has := available(lb), b.fileOn(host, lb).Ports
		switch lost := slices.ContainsFunc(roles, func(r role) bool { return !slices.Contains(has, r.port()) }); {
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
func (b *stage) displaceReleased(host *nginxHost, files nginxFiles) {
	present := host.facts.Nginx.Files
	for _, file := range slices.Sorted(maps.Keys(present)) {
		name, ours := strings.CutSuffix(file, b.fileName(""))
		listed := slices.ContainsFunc(host.balancers(), func(lb *balancer) bool { return lb.Name == name })
		if ours && !listed && files.takeAny(present[file].Ports) {
			files[name] = nginxFile{}
		}
	}
}

// fileName keeps apart the balancers of clusters that share a machine.
func (b *stage) fileName(balancer string) string {
	const enough = 8
	uid := b.World.Cluster.UID
	return balancer + "_" + uid[:min(enough, len(uid))]
}
