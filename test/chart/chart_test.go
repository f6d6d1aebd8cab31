package chart

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestThePlainManifestsAreTheChart(t *testing.T) {
	assert.Equal(t, render(t, least), read(t, "../../deploy/manifests/nodetide.yaml"), "run `make manifests`")
}

func TestTheChartPassesLint(t *testing.T) {
	for _, values := range []string{least, everything} {
		out, err := helm(t, "lint", "--strict", folder, values)
		assert.NoError(t, err, out)
	}
}

func TestTheProgramHasEveryFlagAndVariable(t *testing.T) {
	container := deployment(t, everything).Template.Spec.Containers[0]
	usage, err := help(container.Args...)
	require.NoError(t, err, usage)
	_, err = help(append(container.Args, "--no-such-flag")...)
	require.Error(t, err, "--help would hide an unknown flag")

	var flags []string
	for _, variable := range container.Env {
		if name, ours := strings.CutPrefix(variable.Name, "NODETIDE_"); ours {
			flags = append(flags, "--"+strings.ToLower(strings.ReplaceAll(name, "_", "-")))
		}
	}
	assert.ElementsMatch(t, []string{"--node-name", "--pod-namespace", "--pod-name"}, flags)
	assert.Subset(t, strings.Fields(usage), flags)
	assert.Subset(t, container.Args, []string{
		"--ref=1.10", "--github-app-id=12", "--github-app-installation-id=123456789", "--webhook-address=:8082", "--dry-run", "--cloud-poll=5s",
		"--bind", "--allow-mass-delete", "--allow-playbooks", "--allow-scripts", "--allow-kind=RollingUpgrade.upgrademgr.keikoproj.io",
		"--git-trusted-keys=/etc/nodetide/trusted-keys/ada", "--git-trusted-keys=/etc/nodetide/trusted-keys/bob.asc",
	})
}

func TestNothingIsConsentedToOrOpenedUnasked(t *testing.T) {
	rendered := render(t, least)
	assert.NotRegexp(t, `--bind|--allow-|--webhook|--page-address|kind: Service\n`, rendered)
	assert.Contains(t, deployment(t, least).Template.Spec.Containers[0].Env, corev1.EnvVar{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"})
}

func TestAControllersRightsAreGrantedOnlyWhenAsked(t *testing.T) {
	for setting, resource := range map[string]string{"rbac.clusterAPINamespace=fleet": "machinedeployments", "rbac.karpenter=true": "nodeclaims"} {
		assert.NotContains(t, render(t, least), resource)
		assert.Contains(t, render(t, least, "--set", setting), resource)
	}
}

func TestEveryFileIsMountedSoThatItRotates(t *testing.T) {
	pod := deployment(t, everything).Template.Spec
	var mounted, named []string
	for _, mount := range pod.Containers[0].VolumeMounts {
		assert.Empty(t, mount.SubPath)
		at := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		require.GreaterOrEqual(t, at, 0, mount.Name)
		var items []corev1.KeyToPath
		if volume := pod.Volumes[at]; volume.Secret != nil {
			items = volume.Secret.Items
		} else if volume.ConfigMap != nil {
			items = volume.ConfigMap.Items
		}
		for _, item := range items {
			mounted = append(mounted, path.Join(mount.MountPath, item.Path))
		}
	}
	for _, arg := range pod.Containers[0].Args {
		if _, value, _ := strings.Cut(arg, "="); path.IsAbs(value) {
			named = append(named, value)
		}
	}
	assert.Len(t, named, 14)
	assert.ElementsMatch(t, named, mounted)
}

func TestThePodsCanSpendANightOnOneNode(t *testing.T) {
	spec := deployment(t, everything)
	assert.Equal(t, "nodetide", spec.Template.Labels["app.kubernetes.io/name"])
	for _, key := range []string{"CriticalAddonsOnly", "node-role.kubernetes.io/control-plane", "nodetide.dev/not-ready"} {
		assert.True(t, slices.ContainsFunc(spec.Template.Spec.Tolerations, func(given corev1.Toleration) bool {
			return given.Key == key && given.Operator == corev1.TolerationOpExists
		}), key)
	}
	assert.Empty(t, spec.Template.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	assert.NotContains(t, render(t, everything), "kind: PodDisruptionBudget")
}

func TestOptionalParts(t *testing.T) {
	rendered, pod := render(t, everything), deployment(t, everything).Template
	container := pod.Spec.Containers[0]
	assert.Regexp(t, `^registry.example.com/nodetide@sha256:\w{64}$`, container.Image)
	assert.Subset(t, container.Env, []corev1.EnvVar{{Name: "KUBERNETES_SERVICE_HOST", Value: "192.0.2.11"}, {Name: "KUBERNETES_SERVICE_PORT", Value: "6443"}})
	assert.Equal(t, "arn:aws:iam::123456789012:role/nodetide", object[corev1.ServiceAccount](t, rendered, "ServiceAccount").Annotations["eks.amazonaws.com/role-arn"])

	service := object[corev1.Service](t, rendered, "Service").Spec
	assert.Subset(t, pod.Labels, service.Selector)
	assert.Contains(t, container.Ports, corev1.ContainerPort{Name: service.Ports[0].TargetPort.StrVal, ContainerPort: 8082})

	assert.Equal(t, read(t, folder+"/files/dashboard.json"), object[corev1.ConfigMap](t, rendered, "ConfigMap").Data["nodetide.json"])
	rule := object[unstructured.Unstructured](t, rendered, "PrometheusRule")
	wrapped, err := yaml.Marshal(rule.Object["spec"])
	require.NoError(t, err)
	assert.YAMLEq(t, read(t, folder+"/files/alerts.yaml"), string(wrapped))
	assert.Equal(t, "prometheus", rule.GetLabels()["release"])
}

func TestOnGKE(t *testing.T) {
	const account = "nodetide@example-dev.iam.gserviceaccount.com"
	assert.NotContains(t, render(t, least), "ResourceQuota")
	assert.Contains(t, render(t, least, "--kube-version", "1.34.1-gke.1000"), "ResourceQuota")
	rendered := render(t, least, "--set", "gcp.serviceAccount="+account)
	assert.Equal(t, account, object[corev1.ServiceAccount](t, rendered, "ServiceAccount").Annotations["iam.gke.io/gcp-service-account"])
	assert.Equal(t, []string{deployment(t, least).Template.Spec.PriorityClassName}, object[corev1.ResourceQuota](t, rendered, "ResourceQuota").Spec.ScopeSelector.MatchExpressions[0].Values)
}

func TestAFaultyValueIsNamed(t *testing.T) {
	for setting, named := range map[string]string{
		"image.repository=":                          "image.repository is needed",
		"image.tag=":                                 "image.tag or image.digest is needed",
		"source.url=":                                "source.url is needed",
		"source.trustedKey.configMap=signers":        "trustedKey",
		"source.trustedKeys.keys=null":               "keys",
		"source.githubApp.id=12":                     "source.githubApp needs id, installationID and keySecret",
		"forge.kind=github":                          "forge needs kind, repository and tokenSecret",
		"consent.bind=no":                            "/consent/bind",
		"apiServer.host=https://192.0.2.11":          "/apiServer/host",
		"aws.roleARN=nodetide":                       "/aws/roleARN",
		"gcp.serviceAccount=nodetide":                "/gcp/serviceAccount",
		"serviceAccount.create=false":                "serviceAccount.name is needed",
		"source.url=https://bot:secret@example.com/": "source.url holds a password",
	} {
		out, err := helm(t, "template", folder, least, "--set", setting)
		assert.Error(t, err, setting)
		assert.Contains(t, out, named)
	}
}

func TestTheManualsValuesRender(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, "../../docs/install.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		file := path.Join(t.TempDir(), "values.yaml")
		require.NoError(t, os.WriteFile(file, []byte(block[1]), 0o600))
		usage, err := help(deployment(t, least, "--values", file).Template.Spec.Containers[0].Args...)
		assert.NoError(t, err, usage)
	}
}
