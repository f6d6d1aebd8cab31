package gke

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	compute "google.golang.org/api/compute/v1"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// requestTime is for how long a repeat of a request has the same ID. It must end, or one that failed would fail for good.
const requestTime = 10 * time.Minute

func (w *writer) checkSize(from world.Size) error {
	if size, _ := w.pool.size(); size != from {
		return op.Stale("node pool %s has been resized", w.pool.Name)
	}
	return nil
}

// ask makes a request of an instance group, and waits until that has been scheduled. Compute Engine ignores a repeat with the same words.
func (w *writer) ask(ctx context.Context, m *manager, verb, words string, call func(requestID string) (*compute.Operation, error)) error {
	id := uuid.NewSHA1(uuid.NameSpaceURL, fmt.Append(nil, m.zone, m.Name, verb, words, w.at.Truncate(requestTime).Unix()))
	operation, err := call(id.String())
	if err != nil {
		return afterWrite("compute.instanceGroupManagers."+verb, err)
	}
	for operation.Status != "DONE" {
		if operation, err = w.api.WaitOperation(ctx, m.zone, operation.Name); err != nil {
			// Whatever the wait's own error, the request's outcome is unknown.
			return failed("compute.zoneOperations.wait", err)
		}
	}
	if operation.Error != nil && len(operation.Error.Errors) > 0 {
		fault := operation.Error.Errors[0]
		return op.Defer(fmt.Errorf("%s of instance group %s failed: %s: %s", verb, m.Name, fault.Code, fault.Message))
	}
	return nil
}

func (w *writer) managerIn(zone string) (*manager, error) {
	at := slices.IndexFunc(w.pool.managers, func(m *manager) bool { return m.zone == zone })
	switch {
	case w.pool.doubled():
		return nil, op.Defer(errors.New("a blue-green upgrade of node pool " + w.pool.Name + " is under way"))
	case at < 0:
		return nil, op.Stale("node pool %s is not in zone %s", w.pool.Name, zone)
	}
	return w.pool.managers[at], nil
}

func (w *writer) launch(ctx context.Context, o op.LaunchInZone) error {
	if err := w.checkSize(o.From); err != nil {
		return err
	}
	return w.add(ctx, o.Zone, o.Capacity, o.Token)
}

// nameSuffix is how much of its token's digest ends the name of a VM that we add, which is that launch's receipt.
const nameSuffix = 4

// add names the new VMs rather than set a size, which could undo an autoscaler's raise and have the group delete any VM.
func (w *writer) add(ctx context.Context, zone string, count int, token string) error {
	m, err := w.managerIn(zone)
	if err != nil {
		return err
	}
	var names []string
	for digest := state.Digest(token); len(names) < count; digest = state.Digest(digest) {
		name := m.BaseInstanceName + "-" + digest[:nameSuffix]
		if !slices.Contains(names, name) && !slices.ContainsFunc(m.members, func(member *compute.ManagedInstance) bool { return member.Name == name }) {
			names = append(names, name)
		}
	}
	return w.ask(ctx, m, "createInstances", token, func(id string) (*compute.Operation, error) {
		return w.api.CreateInstances(ctx, zone, m.Name, id, names)
	})
}

// grow gives each zone what it lacks of its share, up to that size in all.
func (w *writer) grow(ctx context.Context, to int, token string) error {
	have, share := w.pool.zoneSizes(), w.pool.spread(to)
	more := to - sum(have)
	for _, zone := range slices.Sorted(maps.Keys(have)) {
		count := min(more, share[zone]-have[zone])
		if count <= 0 {
			continue
		}
		more -= count
		if err := w.growZone(ctx, zone, have[zone], count, token); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) growZone(ctx context.Context, zone string, size, count int, token string) error {
	if token != "" {
		return w.add(ctx, zone, count, token)
	}
	token = fmt.Sprint(size, w.at.UnixNano())
	if !w.pool.notes.Scheduled {
		return w.add(ctx, zone, count, token)
	}
	// A job may be waking the zone at this moment, and the two must not add up.
	m, err := w.managerIn(zone)
	if err != nil {
		return err
	}
	return w.ask(ctx, m, "resize", token, func(id string) (*compute.Operation, error) {
		return w.api.Resize(ctx, zone, m.Name, id, size+count)
	})
}

// forgo lowers the size by members that have no VM. Setting it would let the group choose, and it may choose one that serves.
func (w *writer) forgo(ctx context.Context, count int) error {
	for _, m := range w.pool.managers {
		var urls []string
		for _, member := range m.members {
			if unmade(member) && len(urls) < count {
				urls = append(urls, member.Instance)
			}
		}
		if len(urls) == 0 {
			continue
		}
		count -= len(urls)
		if err := w.deleteMembers(ctx, m, fmt.Sprint(urls, w.at.UnixNano()), urls); err != nil {
			return err
		}
	}
	if count > 0 {
		return op.Stale("node pool %s has launched its machines after all", w.pool.Name)
	}
	return nil
}

func (w *writer) deleteMembers(ctx context.Context, m *manager, words string, urls []string) error {
	return w.ask(ctx, m, "deleteInstances", words, func(id string) (*compute.Operation, error) {
		return w.api.DeleteInstances(ctx, m.zone, m.Name, id, urls)
	})
}

// terminate goes by the VM's ID as well as its name, which a successor may have by now.
func (w *writer) terminate(ctx context.Context, o op.Terminate) error {
	for _, m := range w.pool.managers {
		at := slices.IndexFunc(m.members, func(member *compute.ManagedInstance) bool { return w.pool.vm(m, member).ID(member.Id) == o.Instance })
		if at < 0 || !live(m.members[at]) {
			continue
		}
		if m.members[at].CurrentAction == "RECREATING" && !o.Shrink {
			return op.Defer(errors.New("its instance group is recreating it"))
		}
		urls := []string{m.members[at].Instance}
		if !o.Shrink {
			return w.ask(ctx, m, "recreateInstances", o.Instance, func(id string) (*compute.Operation, error) {
				return w.api.RecreateInstances(ctx, m.zone, m.Name, id, urls)
			})
		}
		if err := w.checkSize(o.Size); err != nil {
			return err
		}
		return w.deleteMembers(ctx, m, o.Instance, urls)
	}
	return op.Stale("instance %s is no longer in service in node pool %s", o.Instance, w.pool.Name)
}
