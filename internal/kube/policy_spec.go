package kube

import (
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// policySpec spells out what the server would default, so that it reads back equal. It is the same in v1beta1.
func policySpec(to state.Tolerations) admissionv1.MutatingAdmissionPolicySpec {
	pods := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}, Scope: new(admissionv1.AllScopes)},
	}
	return admissionv1.MutatingAdmissionPolicySpec{
		FailurePolicy: new(admissionv1.Ignore), ReinvocationPolicy: admissionv1.NeverReinvocationPolicy,
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{}, ObjectSelector: &metav1.LabelSelector{}, MatchPolicy: new(admissionv1.Equivalent),
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: pods}},
		},
		MatchConditions: []admissionv1.MatchCondition{{
			Name:       "not-opted-out",
			Expression: fmt.Sprintf("has(object.spec.tolerations) && !(has(object.metadata.annotations) && %q in object.metadata.annotations)", world.KeepTolerations),
		}},
		Mutations: []admissionv1.Mutation{replaceDefault(corev1.TaintNodeNotReady, to.NotReady), replaceDefault(corev1.TaintNodeUnreachable, to.Unreachable)},
	}
}

// replaceDefault edits in place: the API server has added its 300 seconds before any policy runs, and the first toleration wins.
func replaceDefault(taint string, to spec.Duration) admissionv1.Mutation {
	const expression = `object.spec.tolerations.transformList(i, t,
  has(t.key) && t.key == %q && has(t.tolerationSeconds) && t.tolerationSeconds == 300,
  JSONPatch{op: "replace", path: "/spec/tolerations/" + string(i) + "/tolerationSeconds", value: %d})`
	return admissionv1.Mutation{
		PatchType: admissionv1.PatchTypeJSONPatch,
		JSONPatch: &admissionv1.JSONPatch{Expression: fmt.Sprintf(expression, taint, int64(to.Std()/time.Second))},
	}
}

func bindingSpec() admissionv1.MutatingAdmissionPolicyBindingSpec {
	return admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: world.TolerationPolicyName}
}
