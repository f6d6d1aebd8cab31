package spec

import (
	"cmp"
	"strconv"
	"time"
)

// AWS's limits on a Network Load Balancer.
const (
	maxListeners   = 50
	minIdleTimeout = Duration(60 * time.Second)
	maxIdleTimeout = Duration(6000 * time.Second)
)

func (s *LoadBalancerSpec) complete(m *manifest, c *surroundings) {
	if s.Nginx != nil && (len(s.Nginx.Hosts) == 0) == (len(s.Nginx.NodeGroups) == 0) {
		m.fault("spec.nginx", "needs exactly one of hosts and nodeGroups; give one")
	}
	if s.Provider == BalancerNLB {
		if c.platform == PlatformGKE {
			m.fault("spec.provider", "nlb is AWS's, and GKE makes its own balancers; use a Service of type LoadBalancer, or provider nginx")
		} else {
			c.needAWS(m, "spec.provider")
		}
		if s.NLB != nil && s.NLB.Scheme == SchemeInternetFacing && len(s.NLB.AllowedCIDRs) == 0 {
			m.fault("spec.nlb.allowedCIDRs", "is missing, so this public balancer would admit only the VPC; list the networks, or 0.0.0.0/0 for all")
		}
		if len(s.Roles) > maxListeners {
			m.fault("spec.roles", "has %d items; a Network Load Balancer takes at most %d", len(s.Roles), maxListeners)
		}
	}
	if s.DNS != nil {
		c.needAWS(m, "spec.dns")
		wholeSeconds(m, "spec.dns.ttl", s.DNS.TTL)
		if s.Address == "" || isIP(s.Address) {
			m.fault("spec.address", "must be a host name for dns to keep; set one or remove dns")
		}
	}
	if s.Endpoint.BatchSize.Value == 0 {
		m.fault("spec.endpoint.batchSize", "is zero, so no kubelet could move; raise it")
	}
	unique(m, "spec.roles", "name", s.Roles, func(r Role) string { return r.Name })
	unique(m, "spec.roles", "port", s.Roles, func(r Role) string {
		if s.Provider == BalancerNLB { // It has one listener a port, whatever the protocol.
			return strconv.Itoa(r.Port)
		}
		return strconv.Itoa(r.Port) + "/" + string(r.Protocol)
	})
	for i := range s.Roles {
		role, at := &s.Roles[i], item("spec.roles", i)
		role.complete(m, at, s.Provider)
		if role.APIServer {
			role.checkAPI(m, at, c)
		}
		if role.APIServer && s.Provider == BalancerNginx && s.Address == "" {
			m.fault("spec.address", "is missing, and the API endpoint needs one; add the name or IP address that clients use")
		}
	}
}

func (r *Role) complete(m *manifest, at string, provider BalancerProvider) {
	r.TargetPort = cmp.Or(r.TargetPort, r.Port)
	if r.Protocol == ProtocolUDP && r.ProxyProtocol {
		m.fault(at+".proxyProtocol", "does not apply to udp; remove it")
	}
	wholeSeconds(m, at+".idleTimeout", r.IdleTimeout)
	if provider != BalancerNLB {
		return
	}
	if r.IdleTimeout != 0 && (r.Protocol == ProtocolUDP || r.IdleTimeout < minIdleTimeout || r.IdleTimeout > maxIdleTimeout) {
		m.fault(at+".idleTimeout", "is not one that a Network Load Balancer takes; write %s to %s, and only for tcp", minIdleTimeout, maxIdleTimeout)
	}
	if r.DeregistrationDelay != nil {
		wholeSeconds(m, at+".deregistrationDelay", *r.DeregistrationDelay)
	}
	r.HealthCheck.complete(m, at+".healthCheck", r)
}

func (h *HealthCheck) complete(m *manifest, at string, role *Role) {
	protocol, path := CheckTCP, "/"
	if role.APIServer {
		protocol, path = CheckHTTPS, "/readyz"
	} else if h.Path != "" {
		protocol = CheckHTTP
	}
	h.Protocol, h.Port = cmp.Or(h.Protocol, protocol), cmp.Or(h.Port, role.TargetPort)
	wholeSeconds(m, at+".interval", h.Interval)
	switch {
	case h.Protocol != CheckTCP:
		h.Path = cmp.Or(h.Path, path)
	case h.Path != "":
		m.fault(at+".path", "does not apply to a tcp probe; remove it, or use http or https")
	case role.APIServer:
		m.warn(at+".protocol", "tcp keeps a hung API server in rotation; use https")
	}
}

func (r *Role) checkAPI(m *manifest, at string, c *surroundings) {
	if c.platform == PlatformEKS || c.platform == PlatformGKE || c.platform == PlatformOpenShift {
		m.fault(at+".apiServer", "cannot be set on platform %s, which owns its API endpoint and certificate; remove the role", c.platform)
	}
	if r.Protocol == ProtocolUDP {
		m.fault(at+".protocol", "is udp, but the API server speaks tcp; change it")
	}
	if r.ProxyProtocol {
		m.fault(at+".proxyProtocol", "would break every request, for the API server does not read that header; remove it")
	}
	if r.StickySessions {
		m.fault(at+".stickySessions", "does not apply to the API role; remove it")
	}
}
