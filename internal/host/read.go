package host

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/k8stext"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Read takes one script, which writes nothing on the machine.
func (h *Hosts) Read(ctx context.Context, host world.HostRef, want world.HostWant) (world.Host, error) {
	s := h.script("nginx", "kubeadm", "read", "tuning", "maintenance", "etcd", "versions")
	s.call("begin")
	s.call("read_begin")
	if want.Maintenance {
		s.call("read_maintenance", want.Files...)
	}
	if want.Nginx {
		s.call("read_nginx")
	}
	if want.Kubeadm {
		s.call("read_kubeconfigs", kubeconfigNames...)
		s.call("read_api_server")
	}
	if want.Tuning {
		s.call("read_kubelet")
		s.call("read_pod", string(op.APIServer))
		s.call("read_pod", string(op.ControllerManager))
	}
	if want.ControlPlane {
		s.call("read_control_plane")
	}
	if want.Upgrade {
		s.call("read_upgrade", want.Patches, k8stext.DeprecatedMetric)
	}
	if len(want.Probes) > 0 {
		s.call("read_ca")
	}
	for i, address := range want.Probes {
		if err := checkAddress(address); err != nil {
			return world.Host{}, err
		}
		name := address.Host
		if _, err := netip.ParseAddr(name); err == nil {
			name = ""
		}
		s.call("start_probe", strconv.Itoa(i), address.String(), name)
	}
	s.call("read_end")
	s.call("end")
	found, err := h.look(ctx, host, s)
	if err != nil {
		return world.Host{}, err
	}
	return parseHost(found, want)
}

func parseHost(found answer, want world.HostWant) (facts world.Host, err error) {
	seconds, err := strconv.ParseInt(found.one("now"), 10, 64)
	if err != nil {
		return facts, fmt.Errorf("reading its clock: %w", err)
	}
	now := time.Unix(seconds, 0)
	facts.Busy, facts.Failure = found.has("busy"), parseFailure(found.one("failure"), now)
	if want.Maintenance {
		facts.Maintenance, err = parseMaintenance(found)
		if err != nil {
			return facts, err
		}
	}
	if want.Nginx {
		facts.Nginx = parseNginx(found)
	}
	if want.Kubeadm {
		facts.Kubeadm.Kubeconfigs, err = parseServers(found, facts.Busy)
		if err != nil {
			return facts, err
		}
		facts.Kubeadm.APIServer, err = parseAPIServer(found)
		if err != nil {
			return facts, err
		}
	}
	if want.Tuning {
		facts.Tuning, err = parseTuning(found)
		if err != nil {
			return facts, err
		}
	}
	if want.ControlPlane {
		facts.ControlPlane = parseControlPlane(found)
	}
	if want.Upgrade {
		facts.Upgrade = parseUpgrade(found)
	}
	if len(want.Probes) > 0 {
		facts.Probes, err = parseProbes(found, want.Probes, now)
	}
	return facts, err
}

func parseAPIServer(found answer) (*world.APIServer, error) {
	if !found.has("api") {
		return nil, nil
	}
	address, err := state.ParseServer(found.one("api"))
	if err != nil {
		return nil, fmt.Errorf("reading the API server's --advertise-address: %w", err)
	}
	certificate, err := parseCertificate(found.one("certificate"))
	if err != nil {
		return nil, fmt.Errorf("reading the API server's certificate: %w", err)
	}
	return &world.APIServer{
		Address: address, Ready: found.has("ready"), Names: namesOf(certificate),
		CanIssue: found.has("can-issue"), TokenIssuers: found["issuer"],
	}, nil
}

func parseProbes(found answer, addresses []world.Address, now time.Time) (map[world.Address]world.Reach, error) {
	roots := x509.NewCertPool()
	for _, text := range found["ca"] {
		ca, err := parseCertificate(text)
		if err != nil {
			return nil, fmt.Errorf("reading the cluster's CA: %w", err)
		}
		roots.AddCert(ca)
	}
	probes := map[world.Address]world.Reach{}
	for i, address := range addresses {
		results := found.about("probe", strconv.Itoa(i))
		if len(results) != 1 {
			return nil, errors.New("the probe of " + address.String() + " gave no result")
		}
		probes[address] = reach(results[0], address, x509.VerifyOptions{Roots: roots, CurrentTime: now})
	}
	return probes, nil
}

func reach(result string, address world.Address, trust x509.VerifyOptions) world.Reach {
	switch result {
	case "unresolved":
		return world.Unresolved
	case "":
		return world.Closed
	}
	certificate, err := parseCertificate(result)
	if err == nil {
		_, err = certificate.Verify(trust)
	}
	switch {
	case err != nil:
		return world.Stranger
	case certificate.VerifyHostname(address.Host) != nil:
		return world.Open
	}
	return world.Verified
}

var hostName = regexp.MustCompile(`^[a-z0-9_][-a-z0-9_.]*$`)

// checkHost admits only what can be neither an option nor the syntax of a file.
func checkHost(host string) error {
	if ip, err := netip.ParseAddr(host); (err == nil && ip.Zone() == "") || hostName.MatchString(strings.ToLower(host)) {
		return nil
	}
	return fmt.Errorf("%q is neither a host name nor an IP address", host)
}

func checkAddress(address world.Address) error {
	if address.Port < 1 || address.Port > 65535 {
		return fmt.Errorf("%d is not a port", address.Port)
	}
	return checkHost(address.Host)
}

func sortedSet(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}
