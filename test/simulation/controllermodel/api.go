// Package controllermodel stands in for Cluster API and Karpenter on a virtual clock: their objects behind an API, and
// what their controllers do about them. It plays what is awkward in each, as `make test-neighbours` shows it in the real ones.
package controllermodel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/test/invariant"
)

// object has the fields of every kind.
type object struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              objectSpec `json:"spec"`
	Status            struct {
		ObservedGeneration int64              `json:"observedGeneration,omitzero"`
		Phase              string             `json:"phase,omitzero"`
		NodeRef            named              `json:"nodeRef,omitzero"`
		ProviderID         string             `json:"providerID,omitzero"`
		NodeName           string             `json:"nodeName,omitzero"`
		Conditions         []metav1.Condition `json:"conditions,omitzero"`
	} `json:"status"`
	resource string
}

type objectSpec struct {
	Replicas   *int              `json:"replicas,omitzero"`
	Template   template          `json:"template,omitzero"`
	ProviderID string            `json:"providerID,omitzero"`
	Limits     map[string]string `json:"limits,omitzero"`
	Rollout    struct {
		Strategy struct {
			Type string `json:"type"`
		} `json:"strategy"`
	} `json:"rollout,omitzero"`
	Disruption struct {
		Budgets []budget `json:"budgets"`
	} `json:"disruption,omitzero"`
	Topology struct {
		Workers struct {
			MachineDeployments []topologyEntry `json:"machineDeployments"`
		} `json:"workers"`
	} `json:"topology,omitzero"`
}

type named struct {
	Name string `json:"name"`
}

type template struct {
	Spec struct {
		// InfrastructureRef is named after its image.
		InfrastructureRef named `json:"infrastructureRef,omitzero"`
		NodeClassRef      struct {
			Group string `json:"group"`
			Kind  string `json:"kind"`
			Name  string `json:"name"`
		} `json:"nodeClassRef,omitzero"`
	} `json:"spec"`
}

func (m *Model) list(resource string, match func(*object) bool) (found []*object) {
	for _, o := range m.objects {
		if o.resource == resource && (match == nil || match(o)) {
			found = append(found, o)
		}
	}
	return found
}

func (m *Model) find(resource, name string) *object {
	if found := m.list(resource, func(o *object) bool { return o.Name == name }); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (m *Model) owned(resource string, owner *object) []*object {
	return m.list(resource, func(o *object) bool { return len(o.OwnerReferences) > 0 && o.OwnerReferences[0].UID == owner.UID })
}

func (m *Model) add(resource string, o, owner *object) *object {
	m.touch(o)
	o.resource, o.Generation, o.UID, o.CreationTimestamp = resource, 1, types.UID(fmt.Sprintf("%08d", m.version)), metav1.NewTime(m.now().Truncate(time.Second))
	if owner != nil {
		o.OwnerReferences, o.Name = []metav1.OwnerReference{{UID: owner.UID}}, fmt.Sprint(owner.Name, "-", m.version)
	}
	m.objects = append(m.objects, o)
	return o
}

func (m *Model) touch(o *object) {
	m.version++
	o.ResourceVersion = strconv.Itoa(m.version)
	m.stir()
}

func (m *Model) scale(o *object, replicas int) {
	if *o.Spec.Replicas != replicas {
		o.Spec.Replicas = &replicas
		o.Generation++
		m.touch(o)
	}
}

func (m *Model) observe(o *object) {
	if o.Status.ObservedGeneration != o.Generation {
		o.Status.ObservedGeneration = o.Generation
		m.touch(o)
	}
}

func (m *Model) drop(o *object) {
	m.touch(o)
	m.objects = slices.DeleteFunc(m.objects, func(other *object) bool { return other == o })
}

// locate returns the resource that a path names, and the object's name if it has one.
func (m *Model) locate(path string) (resource, name string, err error) {
	path, _, _ = strings.Cut(path, "?")
	if m.ManagementDown && strings.Contains(path, "cluster.x-k8s.io") {
		return "", "", errors.New("connection refused")
	}
	parts := append(strings.Split(strings.Replace(path, "/namespaces/"+Namespace, "", 1), "/"), "", "", "")
	return parts[4], parts[5], nil
}

// Get is of controller.API.
func (m *Model) Get(_ context.Context, path string, into any) error {
	resource, name, err := m.locate(path)
	var reply any
	switch found := m.find(resource, name); {
	case err != nil:
		return err
	case resource == "":
		reply = metav1.APIGroup{PreferredVersion: metav1.GroupVersionForDiscovery{GroupVersion: classGroup + "/v1"}}
	case name == "":
		reply = map[string][]*object{"items": m.list(resource, nil)}
	case found == nil:
		return apierrors.NewNotFound(schema.GroupResource{Resource: resource}, name)
	default:
		reply = found
	}
	text, err := json.Marshal(reply)
	return errors.Join(err, json.Unmarshal(text, into))
}

// write makes an edit to the object at a path, which is nil if there is none.
func (m *Model) write(what, path string, edit func(resource string, o *object) error) error {
	resource, name, err := m.locate(path)
	if err == nil {
		err = edit(resource, m.find(resource, name))
	}
	if err != nil {
		return err
	}
	if m.OnWrite != nil {
		m.OnWrite(resource + "/" + name + ": " + what)
	}
	if m.LoseReply != nil && m.LoseReply() {
		return errors.New("the reply was lost")
	}
	return nil
}

// Create is of controller.API. Only a NodeClaim can be created.
func (m *Model) Create(_ context.Context, path string, text []byte) error {
	return m.write("create", path, func(resource string, _ *object) error {
		claim := &object{}
		err := json.Unmarshal(text, claim)
		if err == nil && m.find(resource, claim.Name) == nil {
			m.launchClaim(m.add(resource, claim, nil))
		}
		return err
	})
}

// Patch is of controller.API.
func (m *Model) Patch(_ context.Context, path string, patch []byte) error {
	return m.write(string(patch), path, func(resource string, o *object) error {
		if o == nil {
			return op.Stale("%s is gone", path)
		}
		before, _ := json.Marshal(o)
		after, err := jsonpatch.MergePatch(before, patch)
		edited := object{resource: resource}
		if err := errors.Join(err, json.Unmarshal(after, &edited)); err != nil {
			return op.Reject(err)
		}
		if edited.ResourceVersion != o.ResourceVersion {
			return op.Stale("%s has been modified", path)
		}
		if !reflect.DeepEqual(edited.Spec, o.Spec) {
			edited.Generation++
		}
		*o = edited
		m.touch(o)
		return nil
	})
}

// Delete is of controller.API.
func (m *Model) Delete(_ context.Context, path, uid string) error {
	return m.write("delete", path, func(_ string, o *object) error {
		if o != nil && string(o.UID) == uid {
			m.end(o, invariant.Terminated)
		}
		return nil
	})
}

// EditAsOthers applies a merge patch to the first object of a resource, as a person or another tool would.
func (m *Model) EditAsOthers(resource, patch string) error {
	o := m.list(resource, nil)[0]
	before, _ := json.Marshal(o)
	after, err := jsonpatch.MergePatch(before, []byte(patch))
	*o = object{resource: resource}
	err = errors.Join(err, json.Unmarshal(after, o))
	m.touch(o)
	return err
}
