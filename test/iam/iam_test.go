package iam

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/world"
)

// onOurBehalf are never called by nodetide: AWS checks the caller for them while it serves another call.
var onOurBehalf = []string{
	"ec2:RunInstances", "iam:PassRole", "iam:GetRole", "iam:ListAttachedRolePolicies", "iam:CreateServiceLinkedRole",
	"ec2:DescribeAccountAttributes", "ec2:DescribeInternetGateways", "ec2:GetSecurityGroupsForVpc",
}

func all() []string { return append(Others(), Plan) }

// calls finds the product's calls by their input types, which no call can do without.
func calls(t *testing.T) (actions []string) {
	for _, top := range []string{"apply", "cmd", "internal", "plan", "reconcile", "spec"} {
		require.NoError(t, filepath.WalkDir(filepath.Join("../..", top), func(path string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				actions = append(actions, callsIn(t, path)...)
			}
			return err
		}))
	}
	slices.Sort(actions)
	return slices.Compact(actions)
}

func callsIn(t *testing.T, path string) (actions []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	require.NoError(t, err)
	services := map[string]string{}
	for _, imported := range file.Imports {
		if name, ok := strings.CutPrefix(strings.Trim(imported.Path.Value, `"`), "github.com/aws/aws-sdk-go-v2/service/"); ok {
			service := strings.TrimSuffix(name, "v2")
			if imported.Name != nil {
				name = imported.Name.Name
			}
			services[name] = service
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			operation, isInput := strings.CutSuffix(selector.Sel.Name, "Input")
			if from, ok := selector.X.(*ast.Ident); ok && isInput && services[from.Name] != "" {
				actions = append(actions, services[from.Name]+":"+operation)
			}
		}
		// A method that is declared need not be called.
		_, declares := node.(*ast.InterfaceType)
		return !declares
	})
	return actions
}

func TestThePoliciesAllowExactlyWhatIsCalled(t *testing.T) {
	assert.ElementsMatch(t, append(calls(t), onOurBehalf...), Actions(t, all()...), "A is what nodetide needs, and B what deploy/iam allows")

	manual, err := os.ReadFile("../../docs/access.md")
	require.NoError(t, err)
	for _, action := range onOurBehalf {
		assert.True(t, bytes.Contains(manual, []byte(action)), "docs/access.md does not explain %s", action)
	}
}

func TestThePlanPolicyOnlyReads(t *testing.T) {
	for _, action := range Actions(t, Plan) {
		assert.Regexp(t, `:(Describe|Get|List)[A-Za-z]+$`, action)
		assert.NotContains(t, Actions(t, Others()...), action, "it is allowed twice")
	}
}

func TestEveryWriteIsConfined(t *testing.T) {
	for _, statement := range Statements(t, all()...) {
		assert.Equal(t, "Allow", statement.Effect)
		for _, action := range statement.Action {
			if string(statement.Resource) == `"*"` && len(statement.Condition) == 0 {
				assert.Regexp(t, `:(Describe|Get|List)`, action, "%s allows it on anything", statement.Sid)
			}
		}
		for key, value := range statement.Condition["StringEquals"] {
			if _, tag, ok := strings.Cut(key, "Tag/"); ok {
				assert.Equal(t, world.OwnerTag, tag, statement.Sid)
				assert.JSONEq(t, `"`+world.OwnerValue("CLUSTER_UID")+`"`, string(value), statement.Sid)
			}
		}
	}
}

func TestEachPolicyFitsAManagedPolicy(t *testing.T) {
	// IAM does not count white space. The room is for names longer than their placeholders.
	const limit, room = 6144, 1000
	files, err := filepath.Glob(filepath.Join(Folder, "*.json"))
	require.NoError(t, err)
	assert.Len(t, files, len(all()), "a policy is missing from Others")
	for _, policy := range all() {
		assert.LessOrEqual(t, len(bytes.Join(bytes.Fields(Text(t, policy)), nil)), limit-room, policy)
	}
}
