package kube

import (
	"context"
	"errors"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodetide/nodetide/internal/model/world"
)

// admission is either a configuration's webhooks or a Service's selector.
type admission struct {
	hooks    []world.Webhook
	selector map[string]string
}

func (c *Cluster) watchWebhooks(ctx context.Context, w *watcher, into map[string]admission) error {
	put, drop := keyed(c.facts, into)
	under := func(prefix string, to func(string, admission) bool) func(string, admission) bool {
		return func(key string, fact admission) bool { return to(prefix+key, fact) }
	}
	client := c.api.AdmissionregistrationV1().RESTClient()
	return errors.Join(
		start(ctx, w, feed[*corev1.Service, admission]{
			resource: "services", client: c.api.CoreV1().RESTClient(), example: &corev1.Service{}, put: put, drop: drop,
			trim: func(s *corev1.Service) admission { return admission{selector: s.Spec.Selector} },
		}),
		start(ctx, w, feed[*admissionv1.MutatingWebhookConfiguration, admission]{
			resource: "mutatingwebhookconfigurations", client: client, example: &admissionv1.MutatingWebhookConfiguration{},
			put: under("mutating:", put), drop: under("mutating:", drop),
			trim: func(configuration *admissionv1.MutatingWebhookConfiguration) (a admission) {
				for _, h := range configuration.Webhooks {
					a.note(h.Name, h.ClientConfig.Service, h.FailurePolicy, h.Rules, h.NamespaceSelector)
				}
				return a
			},
		}),
		start(ctx, w, feed[*admissionv1.ValidatingWebhookConfiguration, admission]{
			resource: "validatingwebhookconfigurations", client: client, example: &admissionv1.ValidatingWebhookConfiguration{},
			put: under("validating:", put), drop: under("validating:", drop),
			trim: func(configuration *admissionv1.ValidatingWebhookConfiguration) (a admission) {
				for _, h := range configuration.Webhooks {
					a.note(h.Name, h.ClientConfig.Service, h.FailurePolicy, h.Rules, h.NamespaceSelector)
				}
				return a
			},
		}),
	)
}

func (a *admission) note(name string, service *admissionv1.ServiceReference, policy *admissionv1.FailurePolicyType,
	rules []admissionv1.RuleWithOperations, namespaces *metav1.LabelSelector,
) {
	sees := func(resources ...string) bool {
		return slices.ContainsFunc(rules, func(rule admissionv1.RuleWithOperations) bool {
			return overlap(rule.APIGroups, "", "apps", "batch", "coordination.k8s.io", "*") && overlap(rule.Resources, append(resources, "*", "*/*")...)
		})
	}
	if service == nil || (policy != nil && *policy == admissionv1.Ignore) {
		return
	}
	// Only the name of a namespace is known here, which is what exemptions usually go by.
	covers := func(namespace string) bool {
		selector, err := metav1.LabelSelectorAsSelector(namespaces)
		return err != nil || namespaces == nil || selector.Matches(labels.Set{corev1.LabelMetadataName: namespace})
	}
	hook := world.Webhook{
		Name: name, Namespace: service.Namespace, Service: service.Name,
		GatesState:  sees("nodes") || (sees("configmaps", "leases") && covers(Namespace)),
		GatesItself: sees("pods") && covers(service.Namespace),
	}
	if hook.GatesState || sees("pods", "pods/eviction", "deployments", "replicasets", "statefulsets", "cronjobs", "jobs") {
		a.hooks = append(a.hooks, hook)
	}
}

func overlap(list []string, wanted ...string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return slices.Contains(wanted, item) })
}

func joinWebhooks(facts map[string]admission) (hooks []world.Webhook) {
	for _, key := range slices.Sorted(maps.Keys(facts)) {
		for _, hook := range facts[key].hooks {
			hook.Selector = facts[hook.Namespace+"/"+hook.Service].selector
			if len(hook.Selector) > 0 {
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}
