package aws

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

func TestTheLeaseIsANumberInANodeConfig(t *testing.T) {
	data, err := bootstrap{Template: spec.Template{Bootstrap: spec.BootstrapAL2023}, tuning: state.KubeletTuning{LeaseSeconds: "20"}, mergedByEKS: true}.userData()
	require.NoError(t, err)
	assert.Contains(t, string(data), "kubelet:\n    config:\n      nodeLeaseDurationSeconds: 20\n")
}
