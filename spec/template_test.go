package spec

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatATemplateLeavesOutSuitsTheRest(t *testing.T) {
	load := func(body string) Template { return mustLoad(t, oneFile(group(body)), ".").NodeGroups[0].Spec.Template }
	types := func(body, list string) string { return strings.Replace(body, "t3.small", list, 1) }

	rocket := load(strings.Replace(withTemplate("volumes: [{sizeGiB: 200}]"), "ami-1", "'ssm:/aws/service/bottlerocket/aws-k8s-1.34/arm64/latest/image_id'", 1))
	assert.Equal(t, BootstrapBottlerocket, rocket.Bootstrap)
	assert.Equal(t, "/dev/xvdb", rocket.Volumes[0].Device)
	assert.Equal(t, "/dev/xvda", load(withTemplate("volumes: [{sizeGiB: 200}]")).Volumes[0].Device)
	assert.Equal(t, "/dev/xvda", load(withTemplate("bootstrap: bottlerocket, volumes: [{sizeGiB: 4}, {sizeGiB: 200, device: /dev/xvdb}]")).Volumes[0].Device)

	assert.Empty(t, load(managedTemplate("")).AMIType)
	assert.Empty(t, load(types(managedTemplate("image: ami-1"), "m7g.large")).AMIType)
	assert.Equal(t, "AL2023_ARM_64_STANDARD", load(types(managedTemplate(""), "m7g.large")).AMIType)
	assert.Equal(t, "AL2023_x86_64_NVIDIA", load(types(managedTemplate(""), "g5.xlarge")).AMIType)
	assert.Equal(t, "BOTTLEROCKET_x86_64", load(managedTemplate("bootstrap: bottlerocket")).AMIType)
}
