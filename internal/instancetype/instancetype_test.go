package instancetype

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMIType(t *testing.T) {
	for _, c := range []struct{ system, types, want string }{
		{"AL2023", "m7i.large c7i-flex.large g4ad.xlarge u-6tb1.metal a2.large", "AL2023_x86_64_STANDARD"},
		{"AL2023", "a1.large", "AL2023_ARM_64_STANDARD"},
		{"AL2023", "is4gen.large", "AL2023_ARM_64_STANDARD"},
		{"AL2023", "m5.large g4dn.xlarge", "AL2023_x86_64_NVIDIA"},
		{"AL2023", "p6-b200.48xlarge", "AL2023_x86_64_NVIDIA"},
		{"AL2023", "g5g.xlarge", "AL2023_ARM_64_NVIDIA"},
		{"AL2023", "p6e-gb200.36xlarge", "AL2023_ARM_64_NVIDIA"},
		{"AL2023", "trn1.2xlarge", "AL2023_x86_64_NEURON"},
		{"AL2", "inf2.xlarge", "AL2_x86_64_GPU"},
		{"AL2", "t4g.small", "AL2_ARM_64"},
		{"BOTTLEROCKET", "inf2.xlarge", "BOTTLEROCKET_x86_64"},
		{"BOTTLEROCKET", "g5g.xlarge", "BOTTLEROCKET_ARM_64_NVIDIA"},
	} {
		assert.Equal(t, c.want, AMIType(c.system, strings.Fields(c.types)), c.types)
	}
}
