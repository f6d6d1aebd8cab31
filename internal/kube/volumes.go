package kube

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/world"
)

// storage is a PersistentVolume, keyed by its name, or a claim, keyed by "namespace/name".
type storage struct {
	// volume is nil for a claim, and for a volume that is not bound.
	volume             *world.Volume
	exclusive, discard bool
}

func (c *Cluster) watchVolumes(ctx context.Context, w *watcher, into map[string]storage) error {
	// Joining thousands of volumes to their claims is too much for every pass.
	outdating := func(handle func(string, storage) bool) func(string, storage) bool {
		return func(key string, fact storage) bool {
			handle(key, fact)
			c.facts.mu.Lock()
			defer c.facts.mu.Unlock()
			c.facts.joinedVolumes = nil
			return true
		}
	}
	put, drop := keyed(c.facts, into)
	put, drop = outdating(put), outdating(drop)
	core, shared := c.api.CoreV1().RESTClient(), placements{}
	return errors.Join(
		start(ctx, w, feed[*corev1.PersistentVolume, storage]{
			resource: "persistentvolumes", client: core, example: &corev1.PersistentVolume{}, trim: shared.trimVolume, put: put, drop: drop,
		}),
		start(ctx, w, feed[*corev1.PersistentVolumeClaim, storage]{
			resource: "persistentvolumeclaims", client: core, example: &corev1.PersistentVolumeClaim{}, trim: trimClaim, put: put, drop: drop,
		}),
	)
}

func trimClaim(claim *corev1.PersistentVolumeClaim) storage {
	owner, modes := metav1.GetControllerOfNoCopy(claim), claim.Spec.AccessModes
	return storage{
		exclusive: !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany),
		discard:   annotatedTrue(claim.Annotations, world.DiscardAnnotation) || (owner != nil && owner.Kind == "Pod"),
	}
}

func (p placements) trimVolume(pv *corev1.PersistentVolume) storage {
	// A released volume still names its claim, whose namesake may have another.
	if pv.Spec.ClaimRef == nil || pv.Status.Phase != corev1.VolumeBound {
		return storage{}
	}
	volume := &world.Volume{
		Name: pv.Name, Claim: world.ClaimRef{Namespace: pv.Spec.ClaimRef.Namespace, Name: pv.Spec.ClaimRef.Name},
		Local: pv.Spec.Local != nil || (pv.Spec.HostPath != nil && mayHoldData(pv.Spec.HostPath)),
	}
	if affinity := pv.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		terms, shared := affinity.Required.NodeSelectorTerms, p
		volume.Zonal = !volume.Local && !slices.ContainsFunc(terms, narrowerThanZone)
		if !volume.Zonal {
			// Few of these are alike, and the daemon would remember every one.
			shared = placements{}
			volume.HostKey, volume.Hosts = hostsOf(terms)
		}
		volume.Reach = shared.of(nil, affinity.Required, nil)
	}
	return storage{volume: volume}
}

// zonalKey goes by the last part of a label's name, since each storage driver has a prefix of its own.
func zonalKey(key string) bool {
	name := path.Base(key)
	return strings.HasSuffix(name, "zone") || slices.Contains([]string{"zone-id", "region", "os", "arch"}, name)
}

func narrowerThanZone(term corev1.NodeSelectorTerm) bool {
	return len(term.MatchFields) > 0 || slices.ContainsFunc(term.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool {
		return e.Operator != corev1.NodeSelectorOpNotIn && e.Operator != corev1.NodeSelectorOpDoesNotExist && !zonalKey(e.Key)
	})
}

func hostsOf(terms []corev1.NodeSelectorTerm) (key string, values []string) {
	if len(terms) != 1 {
		return "", nil
	}
	for _, e := range terms[0].MatchExpressions {
		if e.Operator == corev1.NodeSelectorOpIn && !zonalKey(e.Key) {
			return e.Key, e.Values
		}
	}
	return "", nil
}

// joinVolumes takes a claim that it has not seen for one that consents to nothing.
func joinVolumes(watch *optional[storage]) *world.Volumes {
	volumes := &world.Volumes{Read: watch.read, ByClaim: map[world.ClaimRef]*world.Volume{}}
	for _, fact := range watch.facts {
		if fact.volume == nil {
			continue
		}
		volume := *fact.volume
		claim, seen := watch.facts[volume.Claim.String()]
		volume.Exclusive, volume.Discard = claim.exclusive || !seen, claim.discard
		volumes.ByClaim[volume.Claim] = &volume
		if volume.Reach != nil {
			volumes.Confined = append(volumes.Confined, &volume)
		}
	}
	slices.SortFunc(volumes.Confined, func(a, b *world.Volume) int { return cmp.Compare(a.Name, b.Name) })
	return volumes
}
