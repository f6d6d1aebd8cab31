// Package iam reads the IAM policies that nodetide ships, for the tests that hold them to its calls.
package iam

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Folder holds the policies, as seen from a package two levels down.
const Folder = "../../deploy/iam"

// Plan is the policy that only reads, and Others are all the rest.
const Plan = "plan"

// Others lists the policies that add to Plan.
func Others() []string { return []string{"apply", "balancers", "ssm", "upgrade"} }

// Statement is one of a policy. IAM takes a string or a list for most fields, so those stay as written.
type Statement struct {
	Sid, Effect           string
	Action                []string
	Resource, NotResource json.RawMessage
	Condition             map[string]map[string]json.RawMessage
}

// Text returns a policy as it is shipped.
func Text(t testing.TB, policy string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Folder, policy+".json"))
	require.NoError(t, err)
	return text
}

// Statements returns those of the policies.
func Statements(t testing.TB, policies ...string) (statements []Statement) {
	t.Helper()
	for _, policy := range policies {
		var document struct{ Statement []Statement }
		require.NoError(t, json.Unmarshal(Text(t, policy), &document), policy)
		statements = append(statements, document.Statement...)
	}
	return statements
}

// Actions returns, sorted, what the policies allow on any resource.
func Actions(t testing.TB, policies ...string) (actions []string) {
	t.Helper()
	for _, statement := range Statements(t, policies...) {
		actions = append(actions, statement.Action...)
	}
	slices.Sort(actions)
	return slices.Compact(actions)
}
