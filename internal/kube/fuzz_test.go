package kube

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
)

// FuzzLeanPod holds that the cuts change no fact of any pod that can be decoded whole.
func FuzzLeanPod(f *testing.F) {
	seed, err := (&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "a", ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "b"}}},
		Spec: corev1.PodSpec{
			NodeName: "c", Containers: []corev1.Container{{Name: "d", Args: []string{"e"}}},
			Volumes: []corev1.Volume{{Name: "f", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/g"}}}},
		},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{Name: "d"}}},
	}).Marshal()
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var whole, lean corev1.Pod
		rest, ok := podCuts.appendRest(nil, data)
		if !ok || whole.Unmarshal(data) != nil {
			return
		}
		require.NoError(t, lean.Unmarshal(rest))
		require.Equal(t, trimPod(&whole), trimPod(&lean))
		shared := placements{}
		require.Equal(t, shared.needsOf(&whole, false), shared.needsOf(&lean, false))
	})
}

// FuzzRoleMap holds that an edit of aws-auth is refused, or leaves everybody else's roles.
func FuzzRoleMap(f *testing.F) {
	f.Add("# Admins\n- rolearn: admin\n  groups: [system:masters]\n- {rolearn: ours, username: node}\n")
	f.Add("- &node\n  rolearn: ours\n  groups: [system:nodes]\n- <<: *node\n  rolearn: theirs\n")
	f.Add("- rolearn: ours\n  groups: &groups [system:nodes]\n- rolearn: theirs\n  groups: *groups\n")
	f.Add("")
	f.Fuzz(func(t *testing.T, text string) {
		_, before, err := parseRoles(text)
		if err != nil {
			return
		}
		want := append(slices.Clone(before), "ours")
		if at := slices.Index(before, "ours"); at >= 0 {
			want = slices.Delete(before, at, at+1)
		}
		if edited, err := editRoles(text, awsop.MapRole{Role: "ours", Present: len(want) > len(before)}); err == nil {
			_, after, err := parseRoles(edited)
			require.NoError(t, err, edited)
			require.True(t, slices.Equal(want, after), edited)
		}
	})
}
