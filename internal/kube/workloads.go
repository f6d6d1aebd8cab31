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

func (c *Cluster) workloadHandlers(into map[string]*world.Workload) (put, drop func(string, *world.Workload) bool) {
	_, dropKey := keyed(c.facts, into)
	put = func(_ string, workload *world.Workload) bool { return c.putWorkload(into, workload) }
	drop = func(_ string, workload *world.Workload) bool { return dropKey(workload.Ref.String(), nil) }
	return put, drop
}

func (c *Cluster) watchWorkloads(ctx context.Context, w *watcher, into map[string]*world.Workload) error {
	put, drop := c.workloadHandlers(into)
	apps := c.api.AppsV1().RESTClient()
	return errors.Join(
		start(ctx, w, feed[*appsv1.Deployment, *world.Workload]{
			resource: "deployments", client: apps, example: &appsv1.Deployment{}, trim: trimDeployment, put: put, drop: drop,
		}),
		start(ctx, w, feed[*appsv1.StatefulSet, *world.Workload]{
			resource: "statefulsets", client: apps, example: &appsv1.StatefulSet{}, trim: trimStatefulSet, put: put, drop: drop,
		}),
	)
}

func (c *Cluster) watchCronJobs(ctx context.Context, w *watcher, into map[string]*world.Workload) error {
	put, drop := c.workloadHandlers(into)
	return start(ctx, w, feed[*batchv1.CronJob, *world.Workload]{
		resource: "cronjobs", client: c.api.BatchV1().RESTClient(), example: &batchv1.CronJob{}, trim: trimCronJob, put: put, drop: drop,
	})
}

// putWorkload ignores what a watch brings from before our own write.
func (c *Cluster) putWorkload(into map[string]*world.Workload, workload *world.Workload) bool {
	c.facts.mu.Lock()
	defer c.facts.mu.Unlock()
	key := workload.Ref.String()
	if old := into[key]; old != nil && old.UID == workload.UID && old.Generation > workload.Generation {
		return false
	}
	into[key] = workload
	return true
}

func (c *Cluster) wroteWorkload(workload *world.Workload) {
	c.facts.mu.Lock()
	watch := c.facts.workloads
	if workload.Ref.Kind == "CronJob" {
		watch = c.facts.cronJobs
	}
	c.facts.mu.Unlock()
	if watch != nil {
		c.putWorkload(watch.facts, workload)
	}
}

func trimDeployment(d *appsv1.Deployment) *world.Workload {
	workload := trimWorkload("apps/v1", "Deployment", &d.ObjectMeta, &d.Spec.Template, *d.Spec.Replicas, d.Status.ReadyReplicas)
	if rolling := d.Spec.Strategy.RollingUpdate; rolling != nil {
		surge, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, 1, true) // The API server has validated it.
		workload.Surges = surge > 0
	}
	return workload
}

func trimStatefulSet(s *appsv1.StatefulSet) *world.Workload {
	workload := trimWorkload("apps/v1", "StatefulSet", &s.ObjectMeta, &s.Spec.Template, *s.Spec.Replicas, s.Status.ReadyReplicas)
	if policy := s.Spec.PersistentVolumeClaimRetentionPolicy; policy != nil {
		workload.DeletesClaims = policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	}
	return workload
}

func trimCronJob(j *batchv1.CronJob) *world.Workload {
	var running int32 = 1
	if j.Spec.Suspend != nil && *j.Spec.Suspend {
		running = 0
	}
	return trimWorkload("batch/v1", "CronJob", &j.ObjectMeta, &j.Spec.JobTemplate.Spec.Template, running, 0)
}

func trimWorkload(version, kind string, meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec, replicas, ready int32) *world.Workload {
	return &world.Workload{
		Ref: state.ObjectRef{APIVersion: version, Kind: kind, Namespace: meta.Namespace, Name: meta.Name},
		UID: string(meta.UID), Generation: meta.Generation, Labels: meta.Labels, PodLabels: template.Labels,
		Replicas: int(replicas), Ready: int(ready), Placement: placementOf(&template.Spec), ManagedBy: managerOf(meta),
		Operated: metav1.GetControllerOfNoCopy(meta) != nil, Original: state.OriginalOf(meta.Annotations),
	}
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
