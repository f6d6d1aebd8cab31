package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
)

func TestNoEditOfTheRolesDropsASecondDocument(t *testing.T) {
	const one, two = "---\n- rolearn: ours\n- rolearn: admin\n", "---\n- rolearn: theirs\n"
	for _, edit := range []awsop.MapRole{{Role: "ours"}, {Role: "new", Present: true}} {
		edited, err := editRoles(one, edit)
		require.NoError(t, err)
		assert.Contains(t, edited, "admin")
		_, err = editRoles(one+two, edit)
		require.ErrorContains(t, err, "more than one YAML document")
	}
}
