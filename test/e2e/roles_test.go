package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

// account is a ServiceAccount that stands for one of those who run nodetide.
type account string

const (
	daemonAccount account = "nodetide"
	operator      account = "operator"
	maintainer    account = "maintainer"
	// planner has the rights of deploy/ci/rbac.yaml, and the others theirs from the chart.
	planner account = "planner"

	accountNamespace = "nodetide"
	chartFolder      = "../../deploy/chart"
)

func (a account) user() string { return "system:serviceaccount:" + accountNamespace + ":" + string(a) }

func (a account) subject() string {
	return fmt.Sprintf(`[{"kind": "ServiceAccount", "namespace": %q, "name": %q}]`, accountNamespace, a)
}

// accountFor returns the least of those that docs/access.md allows a command.
func (r *rig) accountFor(command string) account {
	switch command {
	case "run", "apply", "wake":
		return daemonAccount
	case "uninstall":
		return maintainer
	case "status", "nodes", "groups", "why", "wait", "abort", "pause", "resume", "retire", "reboot", "roll", "sleep":
		return operator
	}
	beyondPlanner := func(value string) bool {
		return strings.HasPrefix(value, "openshift") || strings.HasPrefix(value, "customResources")
	}
	if slices.ContainsFunc(r.granted, beyondPlanner) {
		return maintainer
	}
	return planner
}

// confine installs the shipped roles with every optional right off, and fails the test if nodetide asks for more.
func (r *rig) confine() {
	require.NoError(r.t, r.EnsureNamespace(r.ctx, accountNamespace))
	r.kubeconfigs = map[account]string{}
	for _, a := range []account{daemonAccount, operator, maintainer, planner} {
		_, err := r.Client.CoreV1().ServiceAccounts(accountNamespace).Create(r.ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: string(a)}}, metav1.CreateOptions{})
		require.NoError(r.t, err)
		r.kubeconfigs[a], err = r.ServiceAccountKubeconfig(r.ctx, accountNamespace, string(a))
		require.NoError(r.t, err)
	}
	r.grant()
	r.t.Cleanup(func() {
		forbidden, err := r.Forbidden("nodetide")
		assert.NoError(r.t, err)
		assert.Empty(r.t, slices.DeleteFunc(forbidden, func(request string) bool {
			return slices.ContainsFunc(r.refusals, func(start string) bool { return strings.HasPrefix(request, start) })
		}), "the shipped roles forbade these; mend the chart, or call grant or expectForbidden")
	})
}

// expectForbidden names requests by their beginning, such as "watch nodes".
func (r *rig) expectForbidden(requests ...string) { r.refusals = append(r.refusals, requests...) }

// grant sets values under the chart's rbac, such as "turndown=true", and returns once they are in force.
func (r *rig) grant(values ...string) {
	r.t.Helper()
	r.granted = append(r.granted, values...)
	helm, err := tools.Path(r.ctx, tools.Helm)
	require.NoError(r.t, err)
	// Go's test cache sees only the files that the test itself opens.
	for _, file := range []string{"values.yaml", "templates/rbac.yaml"} {
		require.FileExists(r.t, filepath.Join(chartFolder, file))
	}
	args := []string{
		"template", string(daemonAccount), chartFolder, "--namespace", accountNamespace, "--show-only", "templates/rbac.yaml",
		"--values", "../../deploy/manifests.values.yaml",
		"--set-json", "rbac.operators=" + operator.subject(), "--set-json", "rbac.maintainers=" + maintainer.subject(),
	}
	for _, value := range r.granted {
		args = append(args, "--set", "rbac."+value)
	}
	var complaints strings.Builder
	cmd := exec.Command(helm, args...)
	cmd.Env, cmd.Stderr = sandbox.CleanEnviron(), &complaints
	chart, err := cmd.Output()
	require.NoError(r.t, err, complaints.String())
	ci, err := os.ReadFile("../../deploy/ci/rbac.yaml")
	require.NoError(r.t, err)
	// The planner gets a copy under another name, since it cannot be in the group.
	copied := strings.NewReplacer("[{apiGroup: rbac.authorization.k8s.io, kind: Group, name: nodetide-plan}]", planner.subject(),
		"name: nodetide-plan", "name: planner").Replace(string(ci))

	file := filepath.Join(r.t.TempDir(), "roles.yaml")
	require.NoError(r.t, os.WriteFile(file, []byte(string(chart)+"\n---\n"+copied), 0o600))
	r.kubectl("apply", "--server-side", "--force-conflicts", "--validate=false", "-f", file)
	r.awaitRoles()
}

// awaitRoles returns once the authorizer knows of every earlier write. It follows each kind in order, so it
// is enough that it knows of one more of each.
func (r *rig) awaitRoles() {
	r.t.Helper()
	rbac, options := r.Client.RbacV1(), metav1.CreateOptions{}
	fresh := metav1.ObjectMeta{GenerateName: "marker-"}
	reading := func(resource string) []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{resource}, Verbs: []string{"get"}}}
	}
	wide, err := rbac.ClusterRoles().Create(r.ctx, &rbacv1.ClusterRole{ObjectMeta: fresh, Rules: reading("wide")}, options)
	require.NoError(r.t, err)
	narrow, err := rbac.Roles(accountNamespace).Create(r.ctx, &rbacv1.Role{ObjectMeta: fresh, Rules: reading("narrow")}, options)
	require.NoError(r.t, err)
	user := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: wide.Name}}
	_, err = rbac.ClusterRoleBindings().Create(r.ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: fresh, Subjects: user, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: wide.Name}}, options)
	require.NoError(r.t, err)
	_, err = rbac.RoleBindings(accountNamespace).Create(r.ctx, &rbacv1.RoleBinding{ObjectMeta: fresh, Subjects: user, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: narrow.Name}}, options)
	require.NoError(r.t, err)
	r.await("the roles to be in force", func(context.Context) error {
		for _, resource := range []string{"wide", "narrow"} {
			if !r.may(wide.Name, authorizationv1.ResourceAttributes{Verb: "get", Resource: resource, Namespace: accountNamespace}) {
				return fmt.Errorf("the %s marker is unknown", resource)
			}
		}
		return nil
	})
}

func (r *rig) may(user string, request authorizationv1.ResourceAttributes) bool {
	r.t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &request}}
	review, err := r.Client.AuthorizationV1().SubjectAccessReviews().Create(r.ctx, review, metav1.CreateOptions{})
	require.NoError(r.t, err)
	return review.Status.Allowed
}
