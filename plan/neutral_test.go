package plan

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// depguard keeps a cloud's packages out of the stages. This keeps its names out too.
func TestOnlyAProviderNamesItsCloud(t *testing.T) {
	cloud := regexp.MustCompile(`AWS|EKS|EC2|Fargate|Auto Scaling|AZRebalance|Route 53|NLB|\baws\w*\.|amazonaws`)
	for _, root := range []string{"internal", "../internal/model"} {
		require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "aws" {
				return fs.SkipDir
			}
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := os.ReadFile(path)
			assert.Empty(t, cloud.FindAllString(string(text), -1), path)
			return err
		}))
	}
}
