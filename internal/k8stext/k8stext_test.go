package k8stext

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/world"
)

func TestDeprecatedAPIsAreNamedAsKubectlWould(t *testing.T) {
	apis, err := DeprecatedAPIs([]string{
		DeprecatedMetric + `{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1`,
		DeprecatedMetric + `{group="flowcontrol.apiserver.k8s.io",removed_release="1.32",resource="flowschemas",subresource="status",version="v1beta3"} 1`,
	})
	require.NoError(t, err)
	assert.Equal(t, []world.DeprecatedAPI{{Name: "endpoints.v1"}, {Name: "flowschemas.v1beta3.flowcontrol.apiserver.k8s.io", RemovedIn: 32}}, apis)

	apis, err = DeprecatedAPIs(nil)
	require.NoError(t, err)
	assert.Empty(t, apis)
	_, err = DeprecatedAPIs([]string{DeprecatedMetric + `{group="cut sh`})
	assert.Error(t, err)
}

func TestKubeletSettingsLeaveOutWhatIsNotSet(t *testing.T) {
	settings, err := KubeletSettings("failSwapOn: false\nclusterDNS: [10.96.0.10]\nsyncFrequency: 0s\nmemorySwap: {}\nevictionHard:\n  nodefs.available: '5%'\nlogging: {verbosity: 0}\n")
	require.NoError(t, err)
	assert.Equal(t, world.KubeletSettings{"failSwapOn": "false", "clusterDNS.0": "10.96.0.10", "evictionHard.nodefs.available": "5%"}, settings)
}
