package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/iam"
	"github.com/nodetide/nodetide/test/sandbox"
)

// withdraw takes a verb out of the daemon's ClusterRole, until the next grant.
func (r *rig) withdraw(verb, resource string) {
	r.expectForbidden(verb + " " + resource)
	roles := r.Client.RbacV1().ClusterRoles()
	role, err := roles.Get(r.ctx, string(daemonAccount), metav1.GetOptions{})
	require.NoError(r.t, err)
	at := slices.IndexFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) })
	role.Rules[at].Verbs = slices.DeleteFunc(role.Rules[at].Verbs, func(v string) bool { return v == verb })
	_, err = roles.Update(r.ctx, role, metav1.UpdateOptions{})
	require.NoError(r.t, err)
	r.awaitRoles()
}

// planConfined plans while AWS denies whatever deploy/iam/plan.json does not allow. No daemon may be running.
func (r *rig) planConfined() report.Report {
	r.t.Helper()
	for _, action := range iam.Actions(r.t, iam.Others()...) {
		r.AWS.Deny(action)
	}
	defer r.AWS.ClearFaults()
	before, allowed := len(r.AWS.Calls()), iam.Actions(r.t, iam.Plan)
	plan := r.plan()
	require.Greater(r.t, len(r.AWS.Calls()), before)
	for _, call := range r.AWS.Calls()[before:] {
		assert.Contains(r.t, allowed, string(call.Service)+":"+call.Operation)
	}
	return plan
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 1, Desired: 1})

	r.expectForbidden("list deployments", "watch deployments", "list statefulsets", "watch statefulsets", "list cronjobs", "watch cronjobs",
		"list services", "watch services", "list mutatingwebhook", "watch mutatingwebhook", "list validatingwebhook", "watch validatingwebhook")
	r.write(r.cluster(), existingGroup("workers", "autoScaling"), manifest("Turndown", "nights", "nodeGroups: all", "sleep: ["+farOff+"]"))
	assert.Regexp(t, `cannot sleep .* cannot list resource "(deployments|statefulsets|cronjobs)"`, r.nodetide("apply", "--yes").exits(0).stdout.String())

	r.write(r.cluster(), lifecycle("onNodeDelete: terminate"))
	r.withdraw("watch", "poddisruptionbudgets")
	assert.Contains(t, r.nodetide("run").exits(1).stderr.String(), `cannot watch resource "poddisruptionbudgets"`, "though it may list them")
	r.grant()

	r.withdraw("patch", "nodes")
	daemon := r.nodetide("run")
	r.awaitStatus("the write to be named", says(report.Blocked, `cannot patch resource "nodes"`))

	// An open watch outlives its permission, so it is broken. A starting server forbids anything for a moment.
	r.withdraw("watch", "volumeattachments")
	r.expectForbidden("")
	require.NoError(t, r.RestartAPIServer(r.ctx))
	r.until("the watch to be named", func() bool {
		return strings.Contains(daemon.stderr.String(), `cannot watch resource \"volumeattachments\"`)
	})
	r.grant()
	r.until("the same daemon to go on", func() bool { return len(r.nodes()[0].Finalizers) > 0 })
}

func TestReleasingPodsEditsOnlyTheirMetadata(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 1, Desired: 1})
	r.guarded("web", 1, 0)
	pod := strings.TrimSpace(r.kubectl("get", "pods", "--namespace=shop", "--output=name"))
	as := []string{"--namespace=shop", "--as=" + daemonAccount.user(), "--dry-run=server"}
	r.until("a new image to be refused", func() bool {
		_, err := r.Kubectl(append([]string{"set", "image", pod, "*=other"}, as...)...)
		return err != nil && strings.Contains(err.Error(), "only the metadata")
	})
	r.kubectl(append([]string{"label", pod, "a=b"}, as...)...)
}

func TestTheChartsRolesReachNoFurther(t *testing.T) {
	r := newRigWith(t, sandbox.Options{}, "releasePods=false")
	type request = authorizationv1.ResourceAttributes
	const system = "kube-system"
	optional := map[string][]request{
		"turndown":        {{Verb: "patch", Group: "apps", Resource: "deployments", Namespace: "shop", Name: "web"}},
		"awsAuth":         {{Verb: "update", Resource: "configmaps", Namespace: system, Name: "aws-auth"}},
		"patchPods":       {{Verb: "patch", Resource: "pods", Namespace: "shop", Name: "web"}},
		"admissionPolicy": {{Verb: "create", Group: "admissionregistration.k8s.io", Resource: "mutatingadmissionpolicies"}},
		"kubeadm": {
			{Verb: "update", Resource: "configmaps", Namespace: system, Name: "kubeadm-config"},
			{Verb: "update", Resource: "configmaps", Namespace: "kube-public", Name: "cluster-info"},
			{Verb: "patch", Group: "apps", Resource: "daemonsets", Namespace: system, Name: "kube-proxy"},
		},
	}
	var values []string
	for value, requests := range optional {
		values = append(values, value+"=true")
		for _, asked := range requests {
			assert.False(t, r.may(daemonAccount.user(), asked), "%+v without %s", asked, value)
		}
	}
	r.grant(values...)
	for value, requests := range optional {
		for _, asked := range requests {
			assert.True(t, r.may(daemonAccount.user(), asked), "%+v with %s", asked, value)
		}
	}
	for _, asked := range []request{
		{Verb: "list", Resource: "secrets", Namespace: system},
		{Verb: "get", Resource: "secrets", Namespace: system, Name: "bootstrap-token-abcdef"},
		{Verb: "get", Resource: "secrets", Namespace: accountNamespace, Name: "nodetide-source"},
		{Verb: "update", Resource: "configmaps", Namespace: system, Name: "coredns"},
		{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: system, Name: "kube-scheduler"},
		{Verb: "delete", Resource: "configmaps", Namespace: system, Name: "nodetide-state"},
		{Verb: "create", Resource: "pods", Namespace: system},
	} {
		assert.False(t, r.may(daemonAccount.user(), asked), "%+v", asked)
	}
	for _, reader := range []account{operator, planner} {
		assert.False(t, r.may(reader.user(), request{Verb: "get", Resource: "secrets", Namespace: system, Name: "nodetide-source"}), reader)
		assert.False(t, r.may(reader.user(), request{Verb: "update", Resource: "configmaps", Namespace: system, Name: "nodetide-state"}), reader)
	}

	config := rest.CopyConfig(r.Config)
	config.Impersonate.UserName = daemonAccount.user()
	daemon, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	create := func(name string, kind corev1.SecretType) error {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Type: kind}
		_, err := daemon.CoreV1().Secrets(system).Create(r.ctx, secret, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	r.until("the admission policy to be in force", func() bool { return create("other", "") != nil })
	assert.ErrorContains(t, create("other", ""), "only objects of its own")
	assert.ErrorContains(t, create("nodetide-source", corev1.SecretTypeBootstrapToken), "only an Opaque Secret")
	assert.NoError(t, create("nodetide-source", ""))
}
