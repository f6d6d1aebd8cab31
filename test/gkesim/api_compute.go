package gkesim

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	compute "google.golang.org/api/compute/v1"
)

// request is an operation of Compute Engine's. It is answered as running, and found done by whoever waits for it.
type request struct{ done compute.Operation }

func (r *request) running() *compute.Operation {
	return &compute.Operation{Name: r.done.Name, Status: "RUNNING", ClientOperationId: r.done.ClientOperationId}
}

// visibleGroups leaves out Autopilot's, and those of a pool that is being deleted.
func (s *Sim) visibleGroups(zone string) (groups []*group) {
	for _, p := range s.pools {
		for _, g := range p.groups {
			if g.zone == zone && !s.config.Autopilot && (p.Status != "STOPPING" || len(g.members) > 0) {
				groups = append(groups, g)
			}
		}
	}
	return groups
}

func (s *Sim) group(zone, name string) (*group, error) {
	groups := s.visibleGroups(zone)
	if at := slices.IndexFunc(groups, func(g *group) bool { return g.name == name }); at >= 0 {
		return groups[at], nil
	}
	return nil, notFound("instance group manager " + name)
}

// ListManagers is instanceGroupManagers.list, filtered by name.
func (a API) ListManagers(_ context.Context, zone string, names []string) ([]*compute.InstanceGroupManager, error) {
	return a.listManagers(zone, func(name string) bool { return slices.Contains(names, name) })
}

func (a API) listManagers(zone string, wanted func(name string) bool) ([]*compute.InstanceGroupManager, error) {
	return read(a, func() (managers []*compute.InstanceGroupManager, _ error) {
		for _, g := range a.sim.visibleGroups(zone) {
			if !wanted(g.name) {
				continue
			}
			actions := &compute.InstanceGroupManagerActionsSummary{}
			counts := map[string]*int64{"NONE": &actions.None, "CREATING": &actions.Creating, "RECREATING": &actions.Recreating, "DELETING": &actions.Deleting}
			for _, m := range g.members {
				*counts[m.action]++
			}
			managers = append(managers, &compute.InstanceGroupManager{
				Name: g.name, BaseInstanceName: g.base, SelfLink: g.url(), TargetSize: int64(g.target()), CurrentActions: actions,
				ListManagedInstancesResults: "PAGINATED", Status: &compute.InstanceGroupManagerStatus{IsStable: actions.None == int64(len(g.members))},
			})
		}
		return managers, nil
	}, "compute.instanceGroupManagers.list")
}

// ListManagedInstances is instanceGroupManagers.listManagedInstances. A member has an ID only while it has a VM.
func (a API) ListManagedInstances(_ context.Context, zone, manager string) ([]*compute.ManagedInstance, error) {
	return read(a, func() (members []*compute.ManagedInstance, _ error) {
		g, err := a.sim.group(zone, manager)
		if err != nil {
			return nil, err
		}
		for _, m := range g.members {
			member := &compute.ManagedInstance{Name: m.name, Instance: m.url(), CurrentAction: m.action}
			if m.vm != nil {
				member.Id, member.InstanceStatus = m.vm.ID, m.vm.Status
			} else if m.fault != "" {
				fault := &compute.ManagedInstanceLastAttemptErrorsErrors{Code: m.fault, Message: "Instance '" + m.name + "' creation failed in zone " + zone + "."}
				member.LastAttempt = &compute.ManagedInstanceLastAttempt{Errors: &compute.ManagedInstanceLastAttemptErrors{Errors: []*compute.ManagedInstanceLastAttemptErrorsErrors{fault}}}
			}
			members = append(members, member)
		}
		return members, nil
	}, "compute.instanceGroupManagers.get")
}

// ListInstances is instances.list, filtered by the start of the name.
func (a API) ListInstances(_ context.Context, zone, baseName string) ([]*compute.Instance, error) {
	return a.listInstances(zone, func(name string) bool { return strings.HasPrefix(name, baseName+"-") })
}

// pacific is the zone in which Compute Engine gives its times.
var pacific = time.FixedZone("PST", -8*60*60)

func (a API) listInstances(zone string, wanted func(name string) bool) ([]*compute.Instance, error) {
	return read(a, func() (instances []*compute.Instance, _ error) {
		for n, vm := range a.sim.vms {
			if vm.Zone == zone && vm.Status != Gone && wanted(vm.Name) && !a.sim.config.Autopilot {
				instances = append(instances, &compute.Instance{
					Id: vm.ID, Name: vm.Name, CreationTimestamp: vm.CreatedAt.In(pacific).Format("2006-01-02T15:04:05.000-07:00"),
					NetworkInterfaces: []*compute.NetworkInterface{{NetworkIP: fmt.Sprintf("10.132.%d.%d", n/250, 2+n%250)}},
				})
			}
		}
		return instances, nil
	}, "compute.instances.list")
}

// request changes a group, unless that requestId has been seen. A change that fails does so in its operation.
func (a API) request(what, zone, manager, requestID string, change func(*group) (faultCode string)) (*compute.Operation, error) {
	return write(a, what, func() (*compute.Operation, error) {
		s := a.sim
		g, err := s.group(zone, manager)
		if err != nil {
			return nil, err
		}
		if id, err := uuid.Parse(requestID); requestID != "" && (err != nil || id == uuid.Nil) {
			return nil, invalid("Invalid value for field 'requestId': %q.", requestID)
		}
		if earlier := s.answered[requestID]; earlier != nil && requestID != "" {
			return earlier.running(), nil
		}
		s.serial++
		r := &request{compute.Operation{Name: fmt.Sprint("operation-", s.serial), Status: "DONE", ClientOperationId: requestID}}
		if code := change(g); code != "" {
			r.done.HttpErrorStatusCode, r.done.Error = http.StatusBadRequest, &compute.OperationError{Errors: []*compute.OperationErrorErrors{{Code: code, Message: what + " is not valid."}}}
		}
		s.requests[r.done.Name], s.answered[requestID] = r, r
		return r.running(), nil
	}, "compute.instanceGroupManagers.update")
}

// Resize is instanceGroupManagers.resize.
func (a API) Resize(_ context.Context, zone, manager, requestID string, size int) (*compute.Operation, error) {
	return a.request(fmt.Sprintf("resize %s to %d", manager, size), zone, manager, requestID, func(g *group) string {
		a.sim.resize(g, size)
		return ""
	})
}

var instanceName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)

// CreateInstances is instanceGroupManagers.createInstances.
func (a API) CreateInstances(_ context.Context, zone, manager, requestID string, names []string) (*compute.Operation, error) {
	return a.request(fmt.Sprint("createInstances ", names), zone, manager, requestID, func(g *group) string {
		if slices.ContainsFunc(names, func(name string) bool { return a.sim.memberNamed(name) != nil || !instanceName.MatchString(name) }) {
			return "RESOURCE_ALREADY_EXISTS"
		}
		for _, name := range names {
			a.sim.grow(g, name)
		}
		return ""
	})
}

// DeleteInstances is instanceGroupManagers.deleteInstances.
func (a API) DeleteInstances(_ context.Context, zone, manager, requestID string, urls []string) (*compute.Operation, error) {
	return a.endInstances("deleteInstances", "DELETING", zone, manager, requestID, urls)
}

// RecreateInstances is instanceGroupManagers.recreateInstances.
func (a API) RecreateInstances(_ context.Context, zone, manager, requestID string, urls []string) (*compute.Operation, error) {
	return a.endInstances("recreateInstances", "RECREATING", zone, manager, requestID, urls)
}

// endInstances goes by name alone, and so ends whichever VM has that by now.
func (a API) endInstances(verb, action, zone, manager, requestID string, urls []string) (*compute.Operation, error) {
	var names []string
	for _, url := range urls {
		names = append(names, path.Base(url))
	}
	return a.request(fmt.Sprint(verb, " ", names), zone, manager, requestID, func(g *group) string {
		for _, name := range names {
			if m := a.sim.memberNamed(name); m == nil || m.group != g || m.action == "DELETING" {
				return "INVALID_USAGE"
			}
		}
		for _, name := range names {
			a.sim.end(a.sim.memberNamed(name), action, Named)
		}
		return ""
	})
}

// WaitOperation is zoneOperations.wait.
func (a API) WaitOperation(_ context.Context, _, name string) (*compute.Operation, error) {
	return read(a, func() (*compute.Operation, error) {
		r := a.sim.requests[name]
		switch {
		case r == nil:
			return nil, notFound("operation " + name)
		case a.sim.dice.IntN(4) == 0:
			// It may return before the operation is done.
			return r.running(), nil
		}
		return new(r.done), nil
	}, "compute.zoneOperations.get")
}
