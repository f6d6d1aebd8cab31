package kube

import (
	"context"
	"fmt"
	"math"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/op"
)

// jobsKeptFor is how long a Job that has ended stays, for its logs and for a writer that restarts.
const jobsKeptFor = 15 * time.Minute

// startJob makes the CronJob no owner, since its controller would count the Job as its own.
func (c *Cluster) startJob(ctx context.Context, o op.StartJob) error {
	cronJob, err := c.api.BatchV1().CronJobs(o.Ref.Namespace).Get(ctx, o.CronJob, metav1.GetOptions{})
	if gone(err) {
		return op.Reject(fmt.Errorf("there is no CronJob %s/%s; create it, or correct job.fromCronJob", o.Ref.Namespace, o.CronJob))
	}
	if err != nil {
		return unwritten(err)
	}
	template := cronJob.Spec.JobTemplate
	job := &batchv1.Job{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: o.Ref.Name, Annotations: template.Annotations, Labels: op.MapEdit{managedByLabel: new(fieldManager)}.Apply(template.Labels),
	}}
	job.Spec.ActiveDeadlineSeconds, job.Spec.TTLSecondsAfterFinished = new(int64(math.Ceil(o.Timeout.Seconds()))), new(int32(jobsKeptFor.Seconds()))
	_, err = c.api.BatchV1().Jobs(o.Ref.Namespace).Create(ctx, job, metav1.CreateOptions{FieldManager: fieldManager})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return classify(err)
}
