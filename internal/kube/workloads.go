package kube

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// versionedWorkload has what orders two sightings of a workload. Its generation would not, since that ignores the status.
type versionedWorkload struct {
	world.Workload
	version string
}

func (c *Cluster) workloadHandlers(into map[string]*versionedWorkload) (put, drop func(string, *versionedWorkload) bool) {
	_, dropKey := keyed(c.facts, into)
	put = func(_ string, workload *versionedWorkload) bool { return c.facts.putWorkload(into, workload) }
	drop = func(_ string, workload *versionedWorkload) bool { return dropKey(workload.Ref.String(), nil) }
	return put, drop
}

func (c *Cluster) watchWorkloads(ctx context.Context, w *watcher, into map[string]*versionedWorkload) error {
	put, drop := c.workloadHandlers(into)
	apps := c.api.AppsV1().RESTClient()
	return errors.Join(
		start(ctx, w, feed[*appsv1.Deployment, *versionedWorkload]{
			resource: "deployments", client: apps, example: &appsv1.Deployment{}, trim: trimDeployment, put: put, drop: drop,
		}),
		start(ctx, w, feed[*appsv1.StatefulSet, *versionedWorkload]{
			resource: "statefulsets", client: apps, example: &appsv1.StatefulSet{}, trim: trimStatefulSet, put: put, drop: drop,
		}),
	)
}

func (c *Cluster) watchCronJobs(ctx context.Context, w *watcher, into map[string]*versionedWorkload) error {
	put, drop := c.workloadHandlers(into)
	return start(ctx, w, feed[*batchv1.CronJob, *versionedWorkload]{
		resource: "cronjobs", client: c.api.BatchV1().RESTClient(), example: &batchv1.CronJob{}, trim: trimCronJob, put: put, drop: drop,
	})
}

// putWorkload takes a workload from the watch.
func (f *facts) putWorkload(into map[string]*versionedWorkload, workload *versionedWorkload) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := workload.Ref.String()
	if old := into[key]; old != nil && old.UID == workload.UID && older(workload.version, old.version) {
		return false
	}
	into[key] = workload
	return true
}

// wroteWorkload takes a workload from the reply to our own write, which the watch may trail or have overtaken.
func (f *facts) wroteWorkload(workload *versionedWorkload) {
	f.mu.Lock()
	defer f.mu.Unlock()
	watch, key := f.workloads, workload.Ref.String()
	if workload.Ref.Kind == "CronJob" {
		watch = f.cronJobs
	}
	if watch == nil {
		return
	}
	if old := watch.facts[key]; old != nil && old.UID == workload.UID && !older(workload.version, old.version) {
		watch.facts[key] = workload
	}
}

func trimDeployment(d *appsv1.Deployment) *versionedWorkload {
	workload := trimWorkload("apps/v1", "Deployment", &d.ObjectMeta, &d.Spec.Template, *d.Spec.Replicas, d.Status.ReadyReplicas)
	if rolling := d.Spec.Strategy.RollingUpdate; rolling != nil {
		surge, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, 1, true) // The API server has validated it.
		workload.Surges = surge > 0
	}
	return workload
}

func trimStatefulSet(s *appsv1.StatefulSet) *versionedWorkload {
	workload := trimWorkload("apps/v1", "StatefulSet", &s.ObjectMeta, &s.Spec.Template, *s.Spec.Replicas, s.Status.ReadyReplicas)
	if policy := s.Spec.PersistentVolumeClaimRetentionPolicy; policy != nil {
		workload.DeletesClaims = policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	}
	return workload
}

func trimCronJob(j *batchv1.CronJob) *versionedWorkload {
	var running int32 = 1
	if j.Spec.Suspend != nil && *j.Spec.Suspend {
		running = 0
	}
	return trimWorkload("batch/v1", "CronJob", &j.ObjectMeta, &j.Spec.JobTemplate.Spec.Template, running, 0)
}

func trimWorkload(version, kind string, meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec, replicas, ready int32) *versionedWorkload {
	return &versionedWorkload{version: meta.ResourceVersion, Workload: world.Workload{
		Ref: state.ObjectRef{APIVersion: version, Kind: kind, Namespace: meta.Namespace, Name: meta.Name},
		UID: string(meta.UID), Generation: meta.Generation, Labels: meta.Labels, PodLabels: template.Labels,
		Replicas: int(replicas), Ready: int(ready), Placement: placementOf(&template.Spec), ManagedBy: managerOf(meta),
		Operated: metav1.GetControllerOfNoCopy(meta) != nil, Original: state.OriginalOf(meta.Annotations),
	}}
}

// managerOf names what would put an edit to an object back.
func managerOf(meta *metav1.ObjectMeta) string {
	switch owner := metav1.GetControllerOfNoCopy(meta); {
	case meta.Labels["kustomize.toolkit.fluxcd.io/name"] != "", meta.Labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux"
	case meta.Annotations["argocd.argoproj.io/tracking-id"] != "", meta.Labels["argocd.argoproj.io/instance"] != "", slices.ContainsFunc(meta.ManagedFields, byArgoCD):
		return "Argo CD"
	case meta.Labels["addonmanager.kubernetes.io/mode"] == "Reconcile", meta.Annotations["components.gke.io/layer"] != "":
		return "the cluster's add-on manager"
	case owner != nil:
		return owner.Kind + " " + owner.Name
	}
	return ""
}

// byArgoCD finds Argo CD 2 too, which tracks by a label that Helm sets as well.
func byArgoCD(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == "argocd-controller" || entry.Manager == "argocd-application-controller"
}
