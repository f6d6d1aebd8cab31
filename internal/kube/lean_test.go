package kube

import (
	"bytes"
	"math/rand"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/equality"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestALeanPodLacksOnlyWhatNothingReads(t *testing.T) {
	codecs := scheme.Codecs.WithoutConversion()
	whole, _ := runtime.SerializerInfoForMediaType(codecs.SupportedMediaTypes(), runtime.ContentTypeProtobuf)
	lean, _ := runtime.SerializerInfoForMediaType(leanCodecs{codecs}.SupportedMediaTypes(), runtime.ContentTypeProtobuf)
	send := func(object runtime.Object, by runtime.SerializerInfo) runtime.Object {
		var wire bytes.Buffer
		require.NoError(t, codecs.EncoderForVersion(whole.Serializer, corev1.SchemeGroupVersion).Encode(object, &wire))
		_, _, err := by.Serializer.Decode(wire.Bytes()[:wire.Len()/2], nil, nil)
		require.Error(t, err, "half an object")
		received, _, err := by.Serializer.Decode(wire.Bytes(), nil, nil)
		require.NoError(t, err)
		return received
	}
	filler := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1), scheme.Codecs).NilChance(0.1).NumElements(1, 2)
	for range 50 {
		sent := &corev1.Pod{}
		filler.Fill(sent)
		sent.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubelet"}}
		want, got := send(sent, whole).(*corev1.Pod), send(sent, lean).(*corev1.Pod)
		shared := placements{}
		assert.Equal(t, trimPod(want), trimPod(got))
		assert.Equal(t, shared.needsOf(want.DeepCopy(), true), shared.needsOf(got.DeepCopy(), true))

		want.ManagedFields, want.Status.ContainerStatuses, want.Status.InitContainerStatuses = nil, nil, nil
		for i := range want.Spec.Volumes {
			want.Spec.Volumes[i].Projected = nil
		}
		for _, containers := range [][]corev1.Container{want.Spec.Containers, want.Spec.InitContainers} {
			for i := range containers {
				c := &containers[i]
				c.Command, c.Args, c.Env, c.EnvFrom, c.Lifecycle, c.SecurityContext = nil, nil, nil, nil, nil, nil
				c.LivenessProbe, c.ReadinessProbe, c.StartupProbe = nil, nil, nil
			}
		}
		require.True(t, equality.Semantic.DeepEqual(want, got))

		listed := send(&corev1.PodList{Items: []corev1.Pod{*sent, *sent}}, lean).(*corev1.PodList).Items
		want.TypeMeta = metav1.TypeMeta{}
		require.True(t, equality.Semantic.DeepEqual([]corev1.Pod{*want, *want}, listed))
	}
	status := &metav1.Status{Code: 410, Message: "too old"}
	assert.Equal(t, send(status, whole), send(status, lean))
}
